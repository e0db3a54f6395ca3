"""Feeds a backlog's events to any number of clients, each at its own pace.

One tailer reads and encodes the newest events for all. A client that is behind reads the files
itself, one batch at a time, so it costs one batch of memory however far behind it is.
"""

import asyncio
import json
from collections.abc import AsyncGenerator, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from loops.records.runs import RunFiles, run_ids
from loops.records.wording import Event
from loops.watching.events import EventReader
from projects.layout import Layout

_POLL_SECONDS = 0.04
_SHARED_FRAMES = 16


@dataclass(frozen=True)
class Cursor:
    """The next event that a client is owed."""

    run_id: str | None
    seq: int


@dataclass(frozen=True)
class _Frame:
    text: str
    after: Cursor

    @classmethod
    def of(cls, run_id: str | None, events: list[Event]) -> "_Frame":
        text = json.dumps({"events": events, "runId": run_id}, separators=(",", ":"))
        return cls(text, Cursor(run_id, events[-1]["seq"] + 1))


class _Tailer:
    def __init__(self, path: Path) -> None:
        self._reader = EventReader(path)
        self.end = Cursor(self._reader.run_id, self._reader.end_seq())
        self._reader.seek(self.end.seq)
        # The newest frames, each under the cursor that it follows.
        self.frames: dict[Cursor, _Frame] = {}
        self.moved = asyncio.Event()
        self.clients = 0
        self._task = asyncio.create_task(self._follow())

    def close(self) -> None:
        self._task.cancel()
        self._reader.close()

    def _new_events(self) -> list[Event]:
        with suppress(OSError):  # the file may be readable again at the next look
            return self._reader.read()
        return []

    async def _follow(self) -> None:
        while True:
            await asyncio.sleep(_POLL_SECONDS)
            if events := self._new_events():
                frame = _Frame.of(self._reader.run_id, events)
                if frame.after.run_id == self.end.run_id:
                    self.frames[self.end] = frame
                if len(self.frames) > _SHARED_FRAMES:
                    del self.frames[next(iter(self.frames))]
                self.end = frame.after
                self.moved.set()
                self.moved = asyncio.Event()


_tailers: dict[Path, _Tailer] = {}


async def event_frames(layout: Layout, since: int, run_id: str | None) -> AsyncGenerator[str, None]:
    """From `since` of that run, or else of the latest, through every later run. It never ends."""
    with _tailer(layout.events) as tailer:
        cursor = _first_cursor(layout, since, run_id)
        while True:
            moved = tailer.moved
            frame = tailer.frames.get(cursor)
            if frame is None and cursor != tailer.end:
                frame = _read_after(layout, cursor)
            if frame:
                yield frame.text
                cursor = frame.after
                # A long replay takes turns with everybody else.
                if cursor != tailer.end:
                    await asyncio.sleep(0)
            else:
                await moved.wait()


@contextmanager
def _tailer(path: Path) -> Iterator[_Tailer]:
    if path not in _tailers:
        _tailers[path] = _Tailer(path)
    tailer = _tailers[path]
    tailer.clients += 1
    try:
        yield tailer
    finally:
        tailer.clients -= 1
        if not tailer.clients:
            _tailers.pop(path).close()


def _first_cursor(layout: Layout, since: int, run_id: str | None) -> Cursor:
    if run_id:
        return Cursor(run_id, since)
    with EventReader(layout.events) as reader:
        # A seq that the latest run has not reached was an earlier run's.
        return Cursor(reader.run_id, since if since <= reader.end_seq() else 0)


def _read_after(layout: Layout, cursor: Cursor) -> _Frame | None:
    with EventReader(layout.events) as latest:
        if latest.run_id == cursor.run_id:
            return _read_from(latest, cursor.seq)
        # The runs in between have kept copies of their events.
        kept = run_ids(layout)
        for run_id in kept[kept.index(cursor.run_id) :] if cursor.run_id in kept else []:
            with EventReader(RunFiles.of(layout, run_id).events) as reader:
                if frame := _read_from(reader, cursor.seq if run_id == cursor.run_id else 0):
                    return frame
        is_newer = latest.run_id not in kept or cursor.run_id not in kept
        return _read_from(latest, 0) if is_newer else None


def _read_from(reader: EventReader, seq: int) -> _Frame | None:
    run_id = reader.run_id
    reader.seek(seq)
    events = reader.read()
    # If the file has just been replaced, the tailer will say so, and the copies come first.
    return _Frame.of(run_id, events) if events and reader.run_id == run_id else None
