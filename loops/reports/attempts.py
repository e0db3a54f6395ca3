"""An item's attempts across runs."""

import json
from contextlib import suppress

from backlog.archive import find_item
from backlog.store import Store
from loops.records.runs import Attempt, Outcome, RunFiles, read_attempts, run_id_at, run_ids
from projects import clock
from projects.layout import Layout


def item_attempts(layout: Layout, item_id: str) -> list[Attempt]:
    """Oldest first, and without those of an earlier item that had the same id."""
    item = find_item(layout, item_id)
    cleared = clock.parse(str(Store(layout).read().stored.get("cycle")))
    first_run = run_id_at(clock.stamp(cleared)) if cleared else ""
    found: list[Attempt] = []
    for run_id in reversed(run_ids(layout)):
        if run_id < first_run:
            break
        for attempt in reversed(_attempts_in(layout, run_id, item_id)):
            # A backlog that was replaced by hand starts no cycle, but its ids start again.
            ours = attempt.title == item.title or (item.commit and attempt.commit == item.commit)
            if attempt.outcome == Outcome.LANDED and not ours:
                return found[::-1]
            found.append(attempt)
    return found[::-1]


def _attempts_in(layout: Layout, run_id: str, item_id: str) -> list[Attempt]:
    spellings = {json.dumps(item_id, ensure_ascii=escaped).encode() for escaped in (True, False)}
    with suppress(FileNotFoundError):
        # Most runs never had the item, and looking is far quicker than parsing.
        stored = RunFiles.of(layout, run_id).attempts.read_bytes()
        if any(spelling in stored for spelling in spellings):
            return [a for a in read_attempts(layout, run_id) if a.item_id == item_id]
    return []
