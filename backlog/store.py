"""The only reader and writer of backlog.json.

While a run is live, or after it crashed, a guard copy in the git directory holds what rauf last
accepted. Every edit first settles the file against that copy.
"""

import threading
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from backlog.document import Backlog
from backlog.guard import accept_edits
from backlog.history import finished_origins
from projects.errors import Code, RaufError
from projects.files import read_bytes, write_atomic
from projects.guard import undone
from projects.layout import Layout
from projects.locks import locked


class Store:
    """Keep one for many reads: it parses the file again only when its bytes have changed."""

    def __init__(self, layout: Layout) -> None:
        self.layout = layout
        self.guard = layout.private_dir / "backlog.json"
        self._first = layout.private_dir / "backlog-first.json"
        self._warnings = layout.private_dir / "backlog-warnings.txt"
        self._cache: tuple[bytes, Backlog] | None = None
        # Between the two writes of an edit, a reader would take the file for a direct edit.
        self._writing = threading.Lock()

    def read(self) -> Backlog:
        """The backlog as rauf accepts it. Writes nothing, and must not be changed."""
        with self._writing:
            return self._load()[0]

    @contextmanager
    def edit(self, *, passing: bool = False) -> Iterator[Backlog]:
        """Yield the backlog under its lock, and store it if it was changed. Not re-entrant.

        A `passing` change, which a run will soon replace, is synced to the guard copy alone and
        makes no backup.
        """
        with self.lock():
            current, found, refusal = self._load()
            backlog = current.copy()
            yield backlog
            if refusal:
                self._warn(undone(self.layout, self.layout.backlog, found, refusal))
            if backlog.changed or refusal:
                self._write(backlog, None if passing or refusal else found, sync=not passing)
            elif found and self.guard.exists() and self.guard.read_bytes() != found:
                write_atomic(self.guard, found)

    @contextmanager
    def lock(self) -> Iterator[None]:
        with locked(self.layout.private_dir / "backlog.lock"):
            yield

    def protect(self) -> None:
        """Start guarding the file."""
        with self.lock():
            if not self.guard.exists():
                data = read_bytes(self.layout.backlog)
                write_atomic(self._first, data, sync=False)
                write_atomic(self.guard, data)

    def settle(self) -> list[str]:
        """Undo the direct edits that may not stand. Returns the warnings since the last call."""
        with self.edit():
            pass
        if not self._warnings.exists():
            return []
        with self.lock():
            warnings = self._warnings.read_text().splitlines()
            self._warnings.unlink()
        return warnings

    def release(self) -> list[str]:
        """Settle the file and stop guarding it."""
        warnings = self.settle()
        with self.lock():
            self.guard.unlink(missing_ok=True)
            self._first.unlink(missing_ok=True)
        return warnings

    def _load(self) -> tuple[Backlog, bytes | None, str]:
        """The accepted backlog, the file's bytes, and how the file went wrong, if it did."""
        try:
            trusted = self.guard.read_bytes()
        except FileNotFoundError:
            found = self._read_file()
            return self._parse(found), found, ""
        accepted = self._parse(trusted)
        try:
            found = self._read_file()
        except RaufError:
            return accepted, None, "deleted"
        if found == trusted:
            return accepted, found, ""
        with suppress(FileNotFoundError):
            # As after `git checkout .`: its old wording and deleted items are no new edits.
            if found == self._first.read_bytes():
                return accepted, found, "reverted"
        try:
            edited = Backlog.parse(found, self.layout.backlog)
            has_new = any(item.id not in accepted for item in edited.items)
            archived = finished_origins(self.layout, accepted) if has_new else {}
            accepted, refusal = accept_edits(accepted, edited, archived)
        except RaufError:
            refusal = "made unreadable"
        return accepted, found, refusal

    def _read_file(self) -> bytes:
        if not self.layout.backlog.exists():
            raise RaufError(
                Code.FILE_NOT_FOUND,
                f"{self.layout.backlog} does not exist.",
                "Bring it back with `rauf backlog restore`, or start anew with `rauf install`.",
            )
        return read_bytes(self.layout.backlog)

    def _parse(self, data: bytes) -> Backlog:
        cache = self._cache
        if cache is None or cache[0] != data:
            cache = self._cache = data, Backlog.parse(data, self.layout.backlog)
        return cache[1]

    def _write(self, backlog: Backlog, previous: bytes | None, *, sync: bool) -> None:
        data = backlog.dump()
        if previous is not None:
            write_atomic(self.layout.backlog_backup, previous, sync=False)
        with self._writing:
            # The copy goes first: after a crash between the two, it is the one that is believed.
            if self.guard.exists():
                write_atomic(self.guard, data)
            write_atomic(self.layout.backlog, data, sync=sync)
            self._cache = data, backlog

    def _warn(self, warning: str) -> None:
        # Left for the runner to report, since any process that edits may be the one to notice.
        with self._warnings.open("a") as file:
            file.write(warning + "\n")
