"""The end of a run's events, as a timeline and as what each worker is doing."""

from collections import deque
from dataclasses import dataclass, field

from loops.records.state import Lane
from loops.records.wording import Event, describe
from loops.watching.events import EventReader
from loops.watching.status import Status
from projects.layout import Layout
from projects.text import tail

_EVENTS_READ = 1000
_ENTRIES_SHOWN = 100
_LINES_PER_LANE = 40
_LINE_CHARACTERS = 1500
_LANE_KINDS = {
    "llm_text": "said",
    "check_output": "output",
    "llm_tool_activity": "tool",
    "check_started": "tool",
    "llm_spawned": "muted",
    "llm_retry": "warning",
    "llm_stuck_warning": "warning",
}


@dataclass(frozen=True)
class Entry:
    seq: int
    text: str
    # A tone, or in a lane also "said", "output" or "tool".
    look: str
    at: str = ""
    item_id: str = ""


@dataclass(frozen=True)
class Worker:
    number: int
    lane: Lane | None = None
    lines: list[Entry] = field(default_factory=list)


def recent_events(layout: Layout) -> list[Event]:
    with EventReader(layout.events) as reader:
        end = reader.end_seq()
        reader.seek(end - _EVENTS_READ)
        events: deque[Event] = deque(maxlen=_EVENTS_READ)
        # A busy run never comes to an end, so stop at where it was.
        while batch := reader.read():
            events += batch
            if batch[-1]["seq"] >= end - 1:
                break
    return list(events)


def timeline_entries(events: list[Event], detail: bool) -> list[Entry]:
    """Newest first."""
    entries: list[Entry] = []
    for event in reversed(events):
        if (wording := describe(event)) and (detail or not wording.routine):
            about = (str(event.get(key) or "") for key in ("timestamp", "itemId"))
            entries.append(Entry(event["seq"], wording.text, wording.tone, *about))
            if len(entries) == _ENTRIES_SHOWN:
                break
    return entries


def workers(status: Status, events: list[Event]) -> list[Worker]:
    busy = {lane.worker: lane for lane in status.lanes}
    numbers = sorted({*range(1, (status.workers or 0) + 1), *busy})
    return [
        Worker(number, lane, _lines(lane, events)) if (lane := busy.get(number)) else Worker(number)
        for number in numbers
    ]


def _lines(lane: Lane, events: list[Event]) -> list[Entry]:
    """Oldest first."""
    lines: list[Entry] = []
    for event in reversed(events):
        if len(lines) == _LINES_PER_LANE or str(event.get("timestamp")) < lane.started_at:
            break
        if _belongs(event, lane) and (line := _line(event)):
            lines.append(line)
    return lines[::-1]


def _belongs(event: Event, lane: Lane) -> bool:
    """Set-ups have no item, and run side by side."""
    if event.get("itemId") or lane.item_id:
        return event.get("itemId") == lane.item_id
    return bool(event.get("worker", lane.worker) == lane.worker)


def _line(event: Event) -> Entry | None:
    wording, kind = describe(event), _LANE_KINDS.get(event["type"])
    if wording is None:
        return None
    if kind in ("said", "output"):
        return Entry(event["seq"], tail(str(event["text"]).strip("\n"), _LINE_CHARACTERS), kind)
    # The lane says whose line it is.
    text = wording.text.removeprefix(f"Item {event.get('itemId')}: ")
    if event["type"] == "check_finished" or event.get("failed"):
        return Entry(event["seq"], text, "success" if event.get("passed") else "danger")
    return Entry(event["seq"], text, kind) if kind and event.get("phase") != "end" else None
