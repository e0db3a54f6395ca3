"""Reads rauf.log from its end, so that its size does not matter."""

import os
from contextlib import suppress
from pathlib import Path

MAX_TAIL_LINES = 10_000
_FIRST_BYTES = 2**14
_MAX_TAIL_BYTES = 2**24
_MAX_READ_BYTES = 2**20


def log_tail(path: Path, lines: int) -> list[str]:
    return LogReader(path).tail(lines)


class LogReader:
    """Call `tail` for the last lines, then `read` for those that follow."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._inode: int | None = None
        self._offset = 0

    def tail(self, lines: int) -> list[str]:
        lines = min(lines, MAX_TAIL_LINES)
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            details = os.fstat(file.fileno())
            self._inode, self._offset = details.st_ino, details.st_size
            data, size = b"", _FIRST_BYTES
            while data.count(b"\n") <= lines and size <= _MAX_TAIL_BYTES:
                start = file.seek(max(0, details.st_size - size))
                data, size = file.read(details.st_size - start), size * 4
            return _lines(data)[-lines:] if lines else []
        return []

    def read(self) -> list[str]:
        """The next whole lines. A log that was replaced or cut is read from its start."""
        with suppress(FileNotFoundError), self._path.open("rb") as file:
            details = os.fstat(file.fileno())
            if details.st_ino != self._inode or details.st_size < self._offset:
                self._inode, self._offset = details.st_ino, 0
            file.seek(self._offset)
            data = file.read(_MAX_READ_BYTES)
            if b"\n" in data or len(data) < _MAX_READ_BYTES:
                data = data[: data.rfind(b"\n") + 1]
            self._offset += len(data)
            return _lines(data)
        return []


def _lines(data: bytes) -> list[str]:
    return [line.decode("utf-8-sig", "replace") for line in data.splitlines()]
