"""Turns a source's entries into items, leaving out those that the backlog has already."""

from collections import Counter
from typing import Any

from backlog import history
from backlog.changes import NewItem, default_criteria
from backlog.cycles import find_cycles, spell
from backlog.document import Backlog
from backlog.importing.source import (
    RAUF_FORMAT,
    Entry,
    Source,
    check_size,
    key_by_title,
    name_of,
    paragraphs,
)
from backlog.importing.words import state_of
from backlog.items import Item, as_prose
from backlog.store import Store
from projects import clock
from projects.errors import Code, RaufError
from projects.layout import Layout
from projects.run_lock import live_holder
from projects.schema import Record
from projects.text import head, listing, one_line

# A title becomes a commit's subject. The whole of a longer one opens the description.
_TITLE_LENGTH = 120


class Skipped(Record):
    entry: str
    reason: str


class Imported(Record):
    format: str
    dry_run: bool
    items: list[Item]
    skipped: list[Skipped]
    warnings: list[str]


def import_items(
    layout: Layout, source: Source, dry_run: bool = False, keep_commands: bool = False
) -> Imported:
    """Add the new entries in one write.

    `keep_commands` leaves `$ ` criteria runnable. It is for a person's own seed file, and has an
    effect on rauf's own JSON only.
    """
    key_by_title(source.entries)
    _check(source.entries)
    store = Store(layout)
    if dry_run:
        return _add(layout, store.read().copy(), source, dry_run, keep_commands)
    with store.edit() as backlog:
        return _add(layout, backlog, source, dry_run, keep_commands)


def _check(entries: list[Entry]) -> None:
    check_size(len(entries), sum(len(entry.depends_on) for entry in entries))
    if repeated := [key for key, n in Counter(entry.key for entry in entries).items() if n > 1]:
        raise RaufError(
            Code.VALIDATION_ERROR,
            f"More than one task has the id {listing(repeated)}.",
            "Give each its own, and import again.",
        )
    wanted = {entry.key: entry for entry in entries if not _unwanted(entry)}
    for cycle in find_cycles({key: entry.depends_on for key, entry in wanted.items()}):
        names = [one_line(name_of(wanted[key]), 60) for key in cycle]
        raise RaufError(
            Code.VALIDATION_ERROR,
            f"These tasks wait for each other: {spell(names)}.",
            "Remove one of the dependencies, and import again.",
        )


def _add(
    layout: Layout, backlog: Backlog, source: Source, dry_run: bool, keep_commands: bool
) -> Imported:
    finished = history.finished_origins(layout, backlog)
    known = {origin: item_id for item_id, origin in finished.items()}
    known |= {item.origin: item.id for item in backlog.items if item.origin}
    fresh, skipped = _sort_out(source, backlog, known, live=live_holder(layout) is not None)
    for entry, item_id in zip(fresh, history.unused_ids(backlog, finished), strict=False):
        known[source.origin(entry.key)] = item_id
    # A cancelled task holds nothing back; one that could not be read may.
    settled = {entry.key for entry in source.entries if entry.title}
    criteria = default_criteria(layout)
    items, warnings = [], list(source.warnings)
    for entry in fresh:
        awaited = {key: known.get(source.origin(key)) for key in entry.depends_on}
        missing = [key for key, other in awaited.items() if not other and key not in settled]
        new = _new_item(entry, list(filter(None, awaited.values())))
        if not (keep_commands and source.format == RAUF_FORMAT):
            new.acceptance_criteria = [as_prose(text) for text in new.acceptance_criteria]
        origin = source.origin(entry.key)
        stored = new.stored(known[origin], criteria) | _state(entry, missing) | {"origin": origin}
        items.append(
            backlog.add(stored | ({"issueUrl": entry.issue_url} if entry.issue_url else {}))
        )
        if items[-1].status == "blocked":
            warnings.append(f"Item {items[-1].id} is blocked: {items[-1].blocked_reason}")
        if entry.completed_at and items[-1].completed_at and not clock.parse(entry.completed_at):
            typed = one_line(entry.completed_at, 40)
            warnings.append(f'Item {items[-1].id} is dated today: "{typed}" is not an ISO date.')
    return Imported(
        format=source.format,
        dry_run=dry_run,
        items=items,
        skipped=skipped,
        warnings=warnings,
    )


def _sort_out(
    source: Source, backlog: Backlog, known: dict[str, str], live: bool
) -> tuple[list[Entry], list[Skipped]]:
    """The entries to add, in the order of their ids, and the others. Adds twins to `known`."""
    fresh, skipped = [], []
    for entry in source.entries:
        origin = source.origin(entry.key)
        if entry.key in backlog and backlog.get(entry.key).title == entry.title:
            known.setdefault(origin, entry.key)
        reason = _already_there(entry, backlog, known.get(origin)) or _unwanted(entry)
        if not reason and live and state_of(entry.status) == "done":
            reason = "it is done, and while a run is live only the run marks items so"
        if reason:
            key = "" if entry.key.startswith("~") else entry.key
            skipped.append(Skipped(entry=one_line(f"{key} {entry.title}", 100), reason=reason))
        else:
            fresh.append(entry)
    # A finer scale than rauf's is squeezed into 1 to 4, so the ids have to keep its order.
    if any(not 1 <= entry.priority <= 4 for entry in fresh):
        fresh.sort(key=lambda entry: entry.priority)
    return fresh, skipped


def _already_there(entry: Entry, backlog: Backlog, item_id: str | None) -> str:
    if item_id is None:
        return ""
    renamed = item_id in backlog and backlog.get(item_id).title != _title(entry)
    return f"already imported as {item_id}{', under another title' if renamed else ''}"


def _unwanted(entry: Entry) -> str:
    if state_of(entry.status) == "dropped":
        return f"its status is {entry.status}"
    return entry.skip or ("" if _title(entry) else "it has no title")


def _title(entry: Entry) -> str:
    return one_line(entry.title, _TITLE_LENGTH)


def _new_item(entry: Entry, depends_on: list[str]) -> NewItem:
    title = _title(entry)
    is_cut = title != entry.title and title.endswith("…")
    fields = {
        "type": entry.type,
        "priority": min(max(entry.priority, 1), 4),
        "title": title,
        "description": paragraphs(entry.title if is_cut else "", entry.description),
        "acceptance_criteria": entry.criteria,
        "depends_on": depends_on,
        "notes": entry.notes,
    }
    return NewItem.checked(fields | entry.extra, f'The task "{title}"')


def _state(entry: Entry, missing: list[str]) -> dict[str, Any]:
    state = state_of(entry.status)
    if state == "done":
        completed = clock.stamp(clock.parse(entry.completed_at))
        return {"status": "done", "completedAt": completed, "unverified": True}
    if state == "blocked":
        reason = entry.blocked_reason or f"Its status in the source is {head(entry.status, 60)}."
    elif missing:
        reason = f"It waits for {listing(missing)}, which the import did not have."
    else:
        return {}
    return {"status": "blocked", "blockedReason": reason}
