"""How items look in a terminal."""

from collections.abc import Iterable

from backlog.items import Item, Status
from projects.cli.output import Output, Span, Tone
from projects.text import count, listing, one_line

_TONES: dict[Status, Tone] = {
    "pending": "neutral",
    "in_progress": "info",
    "done": "success",
    "blocked": "danger",
}


def status_span(item: Item) -> Span:
    doubtful = item.unverified if item.status == "done" else item.needs_human or item.deferred
    return item.status_label, "warning" if doubtful else _TONES[item.status]


def item_table(out: Output, items: Iterable[Item]) -> None:
    rows = (
        (item.id, status_span(item), str(item.priority), item.type, _title_and_waits(item))
        for item in items
    )
    out.table(("ID", "STATUS", "PRI", "TYPE", "TITLE"), rows)


def render_item(out: Output, item: Item) -> None:
    out.line((f"{one_line(item.id)}: {one_line(item.title, 1000)}", "strong"))
    estimate = item.estimated_iterations
    facts: dict[str, Span | None] = {
        "Status": status_span(item),
        "Type": item.type,
        "Priority": str(item.priority),
        "Depends on": listing(item.depends_on or ()),
        "Estimate": count(estimate, "iteration") if estimate else None,
        "Agent": item.provider,
        "Model": item.model,
        "Specs": ", ".join(item.spec_references or ()),
        "Source": item.issue_url or item.source,
        "Completed": item.completed_at,
        "Commit": item.commit,
        "Saved work": item.saved_work,
    }
    out.table(("", ""), [((name, "muted"), value) for name, value in facts.items() if value])
    passages = {
        "Question" if item.needs_human else "Blocked because": item.blocked_reason,
        "Description": item.description,
        "Acceptance criteria": "\n".join(f"- {text}" for text in item.acceptance_criteria),
        "Notes": item.notes,
        "Asked": item.human_question,
        "Answer": item.human_answer,
    }
    for heading, text in passages.items():
        if text and text.strip():
            out.line()
            out.line((heading, "muted"))
            out.line("\n".join(f"  {line}".rstrip() for line in text.strip().splitlines()))


def _title_and_waits(item: Item) -> str:
    if item.status == "done" or not item.depends_on:
        return item.title
    return f"{item.title} (after {listing(item.depends_on, 3)})"
