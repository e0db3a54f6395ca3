"""What each worker is in the middle of, written ahead so that a crash can be undone or finished.

It lives in the git directory, and exists only while a run is live or after one has died.
"""

import json
import os
import threading
import time
from contextlib import suppress
from pathlib import Path
from typing import Any

from pydantic import Field

from loops.records.appending import AppendFile
from projects.layout import Layout
from projects.schema import Record

# Recovery takes files written after the journal's time for the user's. The runner keeps that time
# a little ahead, and a keeper that outlives it sets the true time of death.
_HEARTBEAT_LEAD_SECONDS = 3


class Entry(Record):
    item_id: str | None = Field(None, description="Empty for the review.")
    attempt: str = ""
    worktree: str | None = Field(None, description="None for the checkout.")
    base: str = ""
    kept: list[str] = Field(default_factory=list, description="Untracked files to leave alone.")
    checking: bool = Field(False, description="New files are the checks', not the agent's.")
    in_flux: tuple[str, str] | None = Field(
        None, description="The work's base and tree, while the files are being moved about."
    )
    passed_tree: str | None = None
    passed_commit: str | None = None


class Header(Record):
    run_id: str
    tag: str
    project: str = Field(description="Relative to the repository.")
    backlog: str | None = None
    branch: str
    started: float
    ignored: list[str] = Field(default_factory=list)
    uncommitted_own: dict[str, str] = Field(default_factory=dict)


def journal_path(layout: Layout) -> Path:
    return layout.tree_dir / "journal.json"


class Journal:
    """One JSON object to a line, each with the fields of the header or an entry that changed."""

    def __init__(self, path: Path, header: Header) -> None:
        self.path = path
        self.header = header
        self.entries: dict[int, Entry] = {}
        self._file = AppendFile(path)
        self._lock = threading.Lock()

    @classmethod
    def create(cls, layout: Layout, header: Header) -> "Journal":
        journal = cls(journal_path(layout), header)
        journal._append(0, header.model_dump(), sync=True)
        return journal

    @classmethod
    def left_behind(cls, layout: Layout) -> "Journal | None":
        path = journal_path(layout)
        if not path.exists():
            return None
        fields: dict[int, dict[str, Any]] = {}
        for line in path.read_bytes().split(b"\n"):
            with suppress(ValueError, TypeError):  # torn by the crash
                worker, changes = json.loads(line)
                fields.setdefault(worker, {}).update(changes)
        if 0 not in fields:
            path.unlink()
            return None
        journal = cls(path, Header.checked(fields.pop(0), path))
        journal.entries = {worker: Entry.checked(entry, path) for worker, entry in fields.items()}
        return journal

    def entry(self, worker: int) -> Entry:
        return self.entries.get(worker) or Entry()

    def update(self, worker: int, *, sync: bool = False, **changes: Any) -> None:
        """`sync` is for what a power cut must not lose; the rest only saves work."""
        entry = self.entry(worker)
        changes = {name: value for name, value in changes.items() if getattr(entry, name) != value}
        if changes:
            self._append(worker, changes, sync)
            self.entries[worker] = entry.model_copy(update=changes)

    def update_header(self, **changes: Any) -> None:
        self._append(0, changes, sync=False)
        self.header = self.header.model_copy(update=changes)

    def close_entry(self, worker: int) -> None:
        self.update(
            worker,
            item_id=None,
            checking=False,
            in_flux=None,
            passed_tree=None,
            passed_commit=None,
        )

    @property
    def open_entries(self) -> dict[int, Entry]:
        return {
            worker: entry for worker, entry in self.entries.items() if entry.item_id is not None
        }

    def beat(self) -> None:
        ahead = time.time() + _HEARTBEAT_LEAD_SECONDS
        os.utime(self.path, (ahead, ahead))

    def remove(self) -> None:
        self._file.close()
        self.path.unlink(missing_ok=True)

    def _append(self, worker: int, changes: dict[str, Any], sync: bool) -> None:
        with self._lock:
            # The newline comes first, so that it also ends a line that a full disk cut short.
            self._file.write(b"\n" + json.dumps([worker, changes]).encode())
            self.beat()
        if sync:
            self._file.sync()
