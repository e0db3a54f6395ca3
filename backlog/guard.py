"""Decides which direct edits of backlog.json stand while a run is live."""

from collections.abc import Container
from typing import Any

from pydantic.alias_generators import to_snake

from backlog.document import Backlog
from backlog.items import Item
from projects.text import listing

# Only rauf sets these.
_OUTCOME_KEYS = (
    "status",
    "completedAt",
    "blockedReason",
    "needsHuman",
    "deferred",
    "humanAnswer",
    "humanQuestion",
    "commit",
    "unverified",
    "savedWork",
)
# An item is read in either spelling.
_GUARDED = {*_OUTCOME_KEYS, *map(to_snake, _OUTCOME_KEYS)}


def accept_edits(
    trusted: Backlog, edited: Backlog, archived: Container[str] = ()
) -> tuple[Backlog, str]:
    """Keep new items and new wording for waiting ones.

    Returns the backlog to go on with, and what was refused (empty if nothing was).
    """
    refused = [item.id for item in trusted.items if item.id not in edited]
    result = trusted.copy()
    seen: set[str] = set()
    for item, stored in zip(edited.items, edited.stored["items"], strict=True):
        # An archived item comes back with an older file; as a new one it would be worked again.
        if item.id in seen or (item.id in archived and item.id not in trusted):
            refused.append(item.id)
            continue
        seen.add(item.id)
        if item.id not in trusted:
            kept = result.add(_as_new(item, stored))
        elif trusted.get(item.id).is_waiting:
            kept = result.replace(item.id, _reworded(trusted.stored_item(item.id), stored))
        else:
            kept = trusted.get(item.id)
        if kept != item:
            refused.append(item.id)
    if not refused:
        return edited, ""
    return result, f"changed in a way that only rauf may (item {listing(refused)})"


def _as_new(item: Item, stored: dict[str, Any]) -> dict[str, Any]:
    """A new item is pending or blocked, and has no answer or work behind it."""
    start: dict[str, Any] = {"status": "pending", "completedAt": None}
    if item.status == "blocked":
        start |= {key: stored[key] for key in ("blockedReason", "needsHuman") if key in stored}
        start["status"] = "blocked"
    return _reworded(start, stored)


def _reworded(trusted: dict[str, Any], edited: dict[str, Any]) -> dict[str, Any]:
    outcome = {key: value for key, value in trusted.items() if key in _GUARDED}
    kept = {k: v for k, v in edited.items() if k in outcome or k not in _GUARDED}
    return kept | outcome
