from typing import Any

from django import forms

from backlog.changes import ItemChanges, NewItem
from backlog.items import DEFAULT_PRIORITY, ITEM_TYPES, STATUSES, TRANSITIONS, Item
from projects.web.forms import Form, Paragraphs, text, words

PRIORITIES = ((1, "P1 · urgent"), (2, "P2 · normal"), (3, "P3 · low"), (4, "P4 · some day"))


class ItemForm(Form):
    title = text("Title", required=True, widget=forms.TextInput({"autofocus": True}))
    type = forms.ChoiceField(choices=[(kind, kind) for kind in ITEM_TYPES], initial="feature")
    priority = forms.TypedChoiceField(choices=PRIORITIES, coerce=int, initial=DEFAULT_PRIORITY)
    description = Paragraphs("Description", "What to build and why, in Markdown.", rows=6)
    acceptance_criteria = Paragraphs(
        "Acceptance criteria",
        "One a line. A line that starts with `$ ` is a command that must exit 0.",
        placeholder="Expired links are refused\n$ pytest tests/test_links.py",
    )
    depends_on = text("Depends on", "Ids, separated by commas.", "001, 004")
    notes = Paragraphs("Notes", "Passed on to the agent.", rows=2)
    provider = text("Agent", placeholder="the run's")
    model = text("Model", placeholder="the run's")
    estimated_iterations = forms.IntegerField(label="Estimated attempts", required=False)

    def new_item(self) -> NewItem:
        return NewItem.checked(self.values(), "The item")

    def values(self) -> dict[str, Any]:
        typed = self.cleaned_data
        # An indented line goes on with the criterion above it.
        criteria = typed["acceptance_criteria"].replace("\n  ", "\0").split("\n")
        return typed | {
            "acceptance_criteria": [line.replace("\0", "\n").strip() for line in criteria],
            "depends_on": words(typed["depends_on"]),
        }


class EditForm(ItemForm):
    status = forms.ChoiceField(choices=[(status, status) for status in STATUSES])
    blocked_reason = Paragraphs("Blocked because", rows=2)
    revision = forms.CharField(widget=forms.HiddenInput)

    def __init__(self, item: Item, revision: str, **sent: Any) -> None:
        criteria = (criterion.replace("\n", "\n  ") for criterion in item.acceptance_criteria)
        typed = {
            "acceptance_criteria": "\n".join(criteria),
            "depends_on": ", ".join(item.depends_on or ()),
        }
        super().__init__(**sent, initial=dict(item) | typed | {"revision": revision})
        offered = (item.status, *TRANSITIONS[item.status])
        self.fields["status"].widget.choices = [(s, s.replace("_", " ")) for s in offered]

    def changes(self) -> ItemChanges:
        """Only what was edited, so that the rest keeps its exact text."""
        edited = {name: value for name, value in self.values().items() if name in self.changed_data}
        edited.pop("revision", None)
        return ItemChanges.checked(edited, "The item")


class ImportForm(Form):
    file = forms.FileField(
        required=False,
        help_text="A Markdown checklist, CSV, prd.json or backlog.json, or a file of ralphy, "
        "Task Master, beads or spec-kit.",
        widget=forms.FileInput({"hx-preserve": True}),
    )
    github = forms.BooleanField(label="Import open GitHub issues instead", required=False)
    repository = text("Repository", placeholder="this project's")
    labels = text("Labels", "Only issues with all of these.", "ready, agent")

    def clean(self) -> None:
        if not self.errors and bool(self.cleaned_data["file"]) == self.cleaned_data["github"]:
            self.add_error("file", "Choose either a file or GitHub issues.")
