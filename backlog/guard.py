"""Decides which direct edits of backlog.json stand while a run is live."""

from typing import Any

from backlog.document import Backlog
from projects.text import listing

# Only rauf sets these.
_OUTCOME_KEYS = (
    "status",
    "completedAt",
    "blockedReason",
    "needsHuman",
    "deferred",
    "humanAnswer",
    "commit",
    "unverified",
    "savedWork",
)


def accept_edits(trusted: Backlog, edited: Backlog) -> tuple[Backlog, str]:
    """Keep new items and new wording for waiting ones.

    Returns the backlog to go on with, and what was refused (empty if nothing was).
    """
    refused = [item.id for item in trusted.items if item.id not in edited]
    result = trusted.copy()
    seen: set[str] = set()
    for item, stored in zip(edited.items, edited.stored["items"], strict=True):
        if item.id in seen:
            refused.append(item.id)
            continue
        seen.add(item.id)
        if item.id not in trusted:
            kept = result.add(_as_new(stored) if item.status == "done" else stored)
            if kept.status == "in_progress":
                kept = result.change(item.id, status="pending")
        elif trusted.get(item.id).status in ("pending", "blocked"):
            kept = result.replace(item.id, _reworded(trusted.stored_item(item.id), stored))
        else:
            kept = trusted.get(item.id)
        if kept != item:
            refused.append(item.id)
    if not refused:
        return edited, ""
    return result, f"changed in a way that only rauf may (item {listing(refused)})"


def _as_new(stored: dict[str, Any]) -> dict[str, Any]:
    return _reworded({"status": "pending"}, stored)


def _reworded(trusted: dict[str, Any], edited: dict[str, Any]) -> dict[str, Any]:
    outcome = {key: trusted[key] for key in _OUTCOME_KEYS if key in trusted}
    kept = {k: v for k, v in edited.items() if k in outcome or k not in _OUTCOME_KEYS}
    return kept | outcome
