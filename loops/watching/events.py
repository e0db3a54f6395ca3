"""Reads events.ndjson piece by piece while a runner appends to it."""

import json
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import BinaryIO, Self

from loops.records.wording import Event

# The most that one `read` takes from the file. A longer line is skipped.
BATCH_BYTES = 2**18
_PROBE_BYTES = 2**12


class EventReader:
    """Starts at the current run's first event, and goes on into later runs.

    It keeps the file open, so that it can finish a run whose file has been moved away. Close it.
    """

    def __init__(self, path: Path) -> None:
        # The run of the last batch; before the first, the file's. None while there is no event.
        self.run_id: str | None = None
        self._path = path
        self._file: BinaryIO | None = None
        self._first: Event | None = None
        self._offset = 0
        self._open()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if self._file:
            self._file.close()
            self._file = None

    def read(self) -> list[Event]:
        """The next events, all of one run. Empty only when there is none for now."""
        # Asked first, because a file may still grow just before it is moved.
        moved = self._was_moved()
        if self._first and self._first_event() == self._first:
            events = self._batch()
            if events or not moved:
                return events
        return self._batch() if self._open() else []

    def seek(self, seq: int) -> None:
        """Go on from this run's first event whose seq is at least `seq`, or from its end."""
        low, high = 0, self._size()
        while high - low > _PROBE_BYTES:
            middle = (low + high) // 2
            # This starts within a line, whose remainder is skipped as invalid.
            event, end = next(self._events_at(middle), (None, 0))
            if event and event["seq"] < seq:
                low = end
            else:
                high = middle
        self._offset = low
        for event, end in self._events_at(low):
            if event["seq"] >= seq:
                break
            self._offset = end

    def end_seq(self) -> int:
        """The seq that this run's next event will have."""
        start, size = self._size(), _PROBE_BYTES
        while start:
            start, size = max(0, start - size), size * 4
            if seqs := [event["seq"] for event, _ in self._events_at(start)]:
                return int(seqs[-1]) + 1
        return 0

    def _open(self) -> bool:
        """Turn to the file that the path names now. False if that holds no event yet."""
        self.close()
        with suppress(FileNotFoundError, NotADirectoryError):
            self._file = self._path.open("rb", buffering=0)
        first = self._first_event()
        # With the same first event it is a copy, which the runner makes when the file is deleted.
        if first and first != self._first:
            self._first, self._offset = first, 0
            self.run_id = str(first.get("runId") or first.get("timestamp"))
        return first is not None

    def _was_moved(self) -> bool:
        with suppress(FileNotFoundError, NotADirectoryError):
            named = self._path.stat()
            return not (self._file and os.path.samestat(named, os.fstat(self._file.fileno())))
        return False

    def _size(self) -> int:
        return os.fstat(self._file.fileno()).st_size if self._file else 0

    def _first_event(self) -> Event | None:
        return next((event for event, _ in self._events_at(0)), None)

    def _batch(self) -> list[Event]:
        events: list[Event] = []
        while not events and (lines := self._lines_at(self._offset, BATCH_BYTES)):
            events = [event for line in lines if (event := _parse(line))]
            self._offset += sum(map(len, lines))
        return events

    def _events_at(self, offset: int) -> Iterator[tuple[Event, int]]:
        """Each event from `offset` on, with the offset of the line after it."""
        while lines := self._lines_at(offset, _PROBE_BYTES) or self._lines_at(offset, BATCH_BYTES):
            for line in lines:
                offset += len(line)
                if event := _parse(line):
                    yield event, offset

    def _lines_at(self, offset: int, size: int) -> list[bytes]:
        """Whole lines only: the last may still be being written."""
        data = os.pread(self._file.fileno(), size, offset) if self._file else b""
        whole = data[: data.rfind(b"\n") + 1]
        return [data] if len(data) == BATCH_BYTES and not whole else whole.splitlines(True)


def _parse(line: bytes) -> Event | None:
    with suppress(ValueError, RecursionError):
        match event := json.loads(line):
            case {"type": str(), "seq": int()}:
                return dict(event)
    return None
