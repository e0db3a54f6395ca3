"""progress.md, to which agents append what they have learnt."""

import threading
from collections import Counter
from pathlib import Path

from projects.files import read_bytes, write_atomic

_appending = threading.Lock()


def read_notes(path: Path) -> bytes:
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


def append_notes(path: Path, notes: bytes) -> None:
    if notes.strip():
        with _appending:
            existing = read_notes(path)
            gap = b"\n" if existing and not existing.endswith(b"\n") else b""
            write_atomic(path, existing + gap + notes)
