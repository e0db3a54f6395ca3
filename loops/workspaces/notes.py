"""progress.md, to which agents append what they have learnt.

It is committed only when a run ends, so until then a `git stash` or `git checkout .` would take
the new notes away. A copy in the git directory brings them back.
"""

import threading
from collections import Counter
from pathlib import Path

from projects.files import read_bytes, write_atomic
from projects.layout import Layout


class Notes:
    def __init__(self, layout: Layout) -> None:
        self._path = layout.progress
        self._first = layout.private_dir / "progress-first.md"
        self._latest = layout.private_dir / "progress-latest.md"
        self._lock = threading.Lock()

    def protect(self) -> None:
        for copy in (self._first, self._latest):
            write_atomic(copy, read_if_there(self._path), sync=False)

    def settle(self, addition: bytes = b"") -> bytes:
        """Bring back notes that were reverted, append `addition`, and return the whole."""
        with self._lock:
            notes = found = read_if_there(self._path)
            latest = read_if_there(self._latest)
            is_an_edit = notes and not notes.startswith(read_if_there(self._first))
            if not (notes.startswith(latest) or is_an_edit):
                notes = _joined(latest, added_lines(latest, notes))
            notes = _joined(notes, addition)
            if notes != latest:
                write_atomic(self._latest, notes, sync=False)
            if notes != found:
                write_atomic(self._path, notes)
            return notes

    def release(self) -> None:
        for copy in (self._first, self._latest):
            copy.unlink(missing_ok=True)


def read_if_there(path: Path) -> bytes:
    return read_bytes(path) if path.is_file() else b""


def added_lines(before: bytes, after: bytes) -> bytes:
    if after.startswith(before):
        return after[len(before) :]
    old = Counter(before.splitlines())
    added = []
    for line in after.splitlines():
        old[line] -= 1
        if old[line] < 0:
            added.append(line + b"\n")
    return b"".join(added)


def _joined(notes: bytes, addition: bytes) -> bytes:
    if not addition.strip():
        return notes
    return notes + (b"\n" if notes and not notes.endswith(b"\n") else b"") + addition
