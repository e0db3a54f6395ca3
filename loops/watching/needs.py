"""What is left in a backlog, and which of it waits for the user."""

from collections import Counter
from dataclasses import dataclass, field
from typing import Literal

from backlog.archive import archived_ids
from backlog.document import Backlog
from backlog.items import Item
from backlog.selection import unreachable_items
from backlog.store import Store
from loops.watching.commands import Commands
from projects.errors import RaufError, explain_failure
from projects.layout import Layout
from projects.schema import Record
from projects.text import count, listing

NeedKind = Literal[
    "error", "question", "blocked", "deferred", "unreachable", "review", "flagged", "unverified"
]


class Need(Record):
    """Something that only the user can move on."""

    kind: NeedKind
    item_id: str | None = None
    title: str
    detail: str = ""
    next_step: str = ""


class BacklogSummary(Record):
    """`needs_human` and `deferred` are parts of `blocked`, and `unreachable` of `pending`."""

    pending: int = 0
    in_progress: int = 0
    blocked: int = 0
    needs_human: int = 0
    deferred: int = 0
    unreachable: int = 0
    done: int = 0
    total: int = 0

    @property
    def workable(self) -> int:
        """The items that a run could take up without help."""
        return self.pending - self.unreachable + self.in_progress


@dataclass(frozen=True)
class Survey:
    summary: BacklogSummary
    needs: list[Need] = field(default_factory=list)
    error: str | None = None


def survey(layout: Layout, commands: Commands, *, live: bool) -> Survey:
    try:
        backlog = Store(layout).read()
        items, stranded = backlog.items, _unreachable(layout, backlog)
    except (RaufError, OSError) as failure:
        return Survey(BacklogSummary(), error=str(explain_failure(failure)))
    needs = [_need(item, commands, live) for item in items if item.status == "blocked"]
    needs.sort(key=lambda need: ("question", "blocked", "deferred").index(need.kind))
    statuses = Counter(item.status for item in items)
    kinds = Counter(need.kind for need in needs)
    summary = BacklogSummary(
        pending=statuses["pending"],
        in_progress=statuses["in_progress"],
        blocked=statuses["blocked"],
        needs_human=kinds["question"],
        deferred=kinds["deferred"],
        unreachable=len(stranded),
        done=statuses["done"],
        total=len(items),
    )
    if stranded:
        needs.append(_stranded(stranded, commands, behind_a_block=bool(needs)))
    return Survey(summary, needs)


def _unreachable(layout: Layout, backlog: Backlog) -> list[Item]:
    waiting = (item for item in backlog.items if item.status == "pending")
    absent = any(name not in backlog for item in waiting for name in item.depends_on or ())
    # The archive can be large, and most backlogs need nothing from it.
    return unreachable_items(backlog.items, archived_ids(layout, backlog) if absent else ())


def _need(item: Item, commands: Commands, live: bool) -> Need:
    kind: NeedKind
    unblock = commands("backlog unblock", item.id)
    if item.needs_human:
        kind = "question"
        name, flags = ("backlog answer", ()) if live else ("resume", ("--answer",))
        step = f"Answer item {item.id} with {commands(name, *flags, item.id, 'your answer')}."
    elif item.deferred:
        kind = "deferred"
        step = f"Try item {item.id} again with {unblock if live else commands('resume')}."
    else:
        kind = "blocked"
        step = f"See why with {commands('backlog show', item.id)}; retry with {unblock}."
    detail = (item.blocked_reason or "").strip()
    return Need(kind=kind, item_id=item.id, title=item.title, detail=detail, next_step=step)


def _stranded(items: list[Item], commands: Commands, *, behind_a_block: bool) -> Need:
    cause = "a blocked item" if behind_a_block else "a missing item or a cycle"
    return Need(
        kind="unreachable",
        title=f"{count(len(items), 'item')} cannot start",
        detail=f"Waiting for {cause}: {listing([item.id for item in items])}",
        next_step="" if behind_a_block else f"Find the cause with {commands('backlog validate')}.",
    )
