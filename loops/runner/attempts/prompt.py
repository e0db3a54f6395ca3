"""The prompt for one attempt. Its size depends on the item, never on the backlog."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from backlog.document import Backlog
from backlog.items import Item
from loops.verdict import Verdict
from projects.files import read_tail, read_text
from projects.layout import Layout
from projects.text import head, one_line, printable, tail

_PROGRESS_BYTES = 3000
_OUTPUT_CHARACTERS = 4000
_DIFF_CHARACTERS = 20_000
_NEIGHBOURS = 8
_TITLE_CHARACTERS = 80

_REMINDER = (
    "Work on this item only. Run commands in the foreground, do not commit, and end your final "
    "message with one signal on a line by itself: `RAUF_DONE`, `RAUF_BLOCKED:reason` or "
    "`RAUF_NEEDS_HUMAN:question`."
)


@dataclass(frozen=True)
class Situation:
    """What the agent walks into."""

    last_failure: Verdict | None = None
    red_baseline: Verdict | None = None
    has_earlier_edits: bool = False
    # Earlier work that no longer applies to the tree.
    earlier_diff: str = ""


def item_prompt(
    layout: Layout, backlog: Backlog, item: Item, checks: Sequence[str], situation: Situation
) -> str:
    notes = read_tail(layout.progress, _PROGRESS_BYTES)
    sections = [
        read_text(layout.instructions("RAUF.md")),
        f"# Your item: {item.id}\n\n{describe_item(item)}",
        _answer(item),
        _delegation(item),
        _checks(checks),
        *_situation(situation),
        f"# The backlog\n\n{_digest(backlog, item)}\n"
        f"All of it is in {_shown(layout, layout.backlog)}; do not edit that file.",
        f"# Progress notes\n\nThe progress file is {_shown(layout, layout.progress)}."
        + (f" It ends:\n\n{fenced(notes)}" if notes.strip() else ""),
        _REMINDER,
    ]
    return printable("\n\n".join(section.strip() for section in sections if section.strip())) + "\n"


def describe_item(item: Item) -> str:
    parts = [f"Title: {item.title}\nType: {item.type}", item.description]
    if item.acceptance_criteria:
        parts.append(f"Acceptance criteria:\n{_bullets(item.acceptance_criteria)}")
    if item.spec_references:
        parts.append(f"Read first:\n{_bullets(item.spec_references)}")
    if item.notes:
        parts.append(f"Notes: {item.notes}")
    return "\n\n".join(part for part in parts if part)


def fenced(text: str) -> str:
    """In a fence that nothing in the text can close."""
    longest = max(map(len, re.findall(r"`+", text)), default=0)
    fence = "`" * max(3, longest + 1)
    return f"{fence}\n{text.strip(chr(10))}\n{fence}"


def _answer(item: Item) -> str:
    if not item.human_answer:
        return ""
    asked = f"You asked: {item.human_question}\n\n" if item.human_question else ""
    return f"# A person has answered\n\n{asked}The answer: {item.human_answer}"


def _delegation(item: Item) -> str:
    hints = item.agent_delegation
    if hints is None:
        return ""
    at_once = hints.recommended_concurrency
    parts = [
        "# Splitting the work\n",
        "If you can use subagents, you may" + (f", up to {at_once} at once." if at_once else "."),
        hints.strategy,
        _bullets(hints.subtasks or []),
    ]
    return "\n".join(part for part in parts if part)


def _checks(checks: Sequence[str]) -> str:
    if not checks:
        return ""
    commands = fenced("\n".join(checks))
    return f"# Checks\n\nrauf commits your work only if each of these exits with 0:\n\n{commands}"


def _situation(situation: Situation) -> list[str]:
    sections = []
    if red := situation.red_baseline:
        # After a failed attempt, that attempt's output is the newer one.
        shown = _failure(red) if not situation.last_failure else red.reason
        sections.append(
            "# The checks failed before any work\n\n"
            f"Your item may be the fix. It can land only once they pass. {shown}"
        )
    if failure := situation.last_failure:
        sections.append(f"# The last attempt failed\n\n{_failure(failure)}")
    if situation.has_earlier_edits:
        sections.append(
            "# Earlier work\n\nThe edits of earlier attempts at this item are in the working "
            "tree (`git diff HEAD`). Carry on from them."
        )
    if situation.earlier_diff:
        sections.append(
            "# Earlier work that no longer applies\n\nThe code has changed since this was "
            "written. Make the change again on top of what is here now, and keep what others "
            f"added.\n\n{fenced(head(situation.earlier_diff, _DIFF_CHARACTERS))}"
        )
    return sections


def _failure(verdict: Verdict) -> str:
    output = tail(verdict.output, _OUTPUT_CHARACTERS)
    return verdict.reason + (f" The output ended:\n\n{fenced(output)}" if output.strip() else "")


def _digest(backlog: Backlog, item: Item) -> str:
    counts = Counter(other.status for other in backlog.items)
    lines = [f"{counts['done']} done, {counts['pending']} pending, {counts['blocked']} blocked."]
    finished = (backlog.get(other) for other in item.depends_on or () if other in backlog)
    waiting = (o for o in backlog.items if o.status != "done" and o.id != item.id)
    for heading, items in (("Yours builds on", finished), ("Left for other agents", waiting)):
        titles = [
            one_line(f"{other.id} {other.title}", _TITLE_CHARACTERS)
            for other in islice(items, _NEIGHBOURS)
        ]
        if titles:
            lines.append(f"{heading}:\n{_bullets(titles)}")
    return "\n".join(lines)


def _bullets(entries: Sequence[str]) -> str:
    return "\n".join(f"- {entry}" for entry in entries)


def _shown(layout: Layout, path: Path) -> str:
    """Relative, so that it is also right in a worktree."""
    return path.relative_to(layout.project).as_posix()
