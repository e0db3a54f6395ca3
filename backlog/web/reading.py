"""A backlog as its pages read it."""

from collections import Counter
from collections.abc import Sequence

from backlog.document import Backlog
from backlog.items import Item


def matching(items: Sequence[Item], text: str, kind: str, priority: str) -> list[Item]:
    """An empty criterion matches every item."""
    found = [item for item in items if kind in ("", item.type)]
    if priority:
        found = [item for item in found if str(item.priority) == priority]
    if terms := text.casefold().split():
        found = [item for item in found if all(map(_words(item).__contains__, terms))]
    return found


def status_counts(items: Sequence[Item]) -> Counter[str]:
    return Counter(item.status for item in items)


def awaited(backlog: Backlog, item: Item) -> list[str]:
    """The item's dependencies that are in the backlog and not done."""
    present = (other for other in item.depends_on or () if other in backlog)
    return [other for other in present if backlog.get(other).status != "done"]


def _words(item: Item) -> str:
    return f"{item.id} {item.title} {item.description} {item.blocked_reason or ''}".casefold()
