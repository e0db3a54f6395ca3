"""What is known of the items that have left backlog.json.

Done items lie in `archive/YYYY-MM.json`. Three top-level keys of backlog.json hold the rest:

- `cycle`: when the backlog was last cleared. An archived item carries the value of its day.
- `forgotten`: the done items that were purged or deleted, as id to origin ("" if none).
- `lastId`: the highest number of an item that was deleted.
"""

import re
from collections.abc import Iterable, Iterator
from itertools import count
from pathlib import Path
from typing import Any

from backlog.document import Backlog
from projects.errors import Code, RaufError
from projects.files import read_json
from projects.layout import Layout
from projects.schema import Record
from projects.text import one_line

MONTH = re.compile(r"[0-9]{4}-[0-9]{2}")


class _Archived(Record):
    id: str
    origin: str | None = None


class _MonthFile(Record):
    items: list[_Archived]


def months(layout: Layout) -> list[str]:
    names = (path.stem for path in layout.archive_dir.glob("????-??.json"))
    return sorted(filter(MONTH.fullmatch, names))


def month_path(layout: Layout, month: str) -> Path:
    if not MONTH.fullmatch(month):
        raise RaufError(
            Code.VALIDATION_ERROR,
            f"'{one_line(month, 40)}' is not a month.",
            "Write it as YYYY-MM; `rauf backlog archive list` shows the months.",
        )
    return layout.archive_dir / f"{month}.json"


def stored_month(layout: Layout, month: str) -> dict[str, Any]:
    """A month's file as it is, unknown keys included; an empty one if there is none."""
    path = month_path(layout, month)
    if not path.exists():
        return {"month": month, "items": []}
    stored: dict[str, Any] = read_json(path)
    _MonthFile.checked(stored, path)
    return stored


def archived_in_cycle(
    layout: Layout, backlog: Backlog, chosen_months: Iterable[str]
) -> Iterator[dict[str, Any]]:
    for month in chosen_months:
        for stored in stored_month(layout, month)["items"]:
            if stored.get("cycle") == backlog.stored.get("cycle"):
                yield stored


def finished_origins(layout: Layout, backlog: Backlog) -> dict[str, str]:
    """The done items of this cycle that are no longer in the file, as id to origin."""
    archived = archived_in_cycle(layout, backlog, months(layout))
    origins = backlog.stored.get("forgotten", {}) | _origins(archived)
    # The item in the file counts: a namesake in the archive says nothing of its state.
    return {item_id: origin for item_id, origin in origins.items() if item_id not in backlog}


def remember_finished(backlog: Backlog, stored_items: Iterable[dict[str, Any]]) -> None:
    """Keep what dependants, new ids and imports need of done items that are being removed."""
    backlog.set_key(
        "forgotten", backlog.stored.get("forgotten", {}) | _origins(stored_items) or None
    )


def reserve_ids(backlog: Backlog, item_ids: Iterable[str]) -> None:
    """See to it that no new item gets one of these ids."""
    highest = _highest(item_ids)
    if highest > backlog.stored.get("lastId", 0):
        backlog.set_key("lastId", highest)


def carry_over(replaced: Backlog, restored: Backlog) -> None:
    """Going back to an older file brings back no purged month, and frees no id."""
    if replaced.stored.get("cycle") != restored.stored.get("cycle"):
        return
    reserve_ids(restored, [item.id for item in replaced.items if item.id not in restored])
    forgotten = replaced.stored.get("forgotten", {}).items()
    remember_finished(
        restored,
        [{"id": key, "origin": origin} for key, origin in forgotten if key not in restored],
    )


def start_cycle(backlog: Backlog, name: str) -> None:
    backlog.set_key("cycle", name)
    backlog.set_key("forgotten", None)
    backlog.set_key("lastId", None)


def unused_ids(backlog: Backlog, finished: Iterable[str]) -> Iterator[str]:
    used = [*(item.id for item in backlog.items), *finished]
    highest = max(_highest(used), backlog.stored.get("lastId", 0))
    return (f"{number:03}" for number in count(highest + 1))


def _origins(stored_items: Iterable[dict[str, Any]]) -> dict[str, str]:
    return {stored["id"]: stored.get("origin") or "" for stored in stored_items}


def _highest(item_ids: Iterable[str]) -> int:
    return max((int(item_id) for item_id in item_ids if item_id.isdecimal()), default=0)
