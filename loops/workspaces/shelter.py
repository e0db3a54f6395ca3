"""Copies of the user's files that git does not hold, so that an agent cannot lose them."""

import filecmp
import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from projects.guard import keeping_place
from projects.layout import Layout
from projects.text import listing

# Each is looked at after every attempt.
_MAX_FILES = 2000
_MAX_COPIED_BYTES = 2**18


class Shelter:
    def __init__(self, layout: Layout) -> None:
        self._layout = layout
        self._top, self._folder = layout.top, layout.tree_dir / "untracked"
        self._modified_at = {
            path.relative_to(self._folder).as_posix(): path.lstat().st_mtime_ns
            for path in self._folder.rglob("*")
            if not path.is_dir()
        }
        self.edited: set[str] = set()

    def take_in(self, paths: Iterable[str]) -> None:
        for path in islice(paths, _MAX_FILES):
            with suppress(OSError):
                _duplicate(self._top / path, self._folder / path)
                self._modified_at[path] = (self._folder / path).lstat().st_mtime_ns

    def inspect(self) -> list[str]:
        """Put back the files that have gone, and keep what the edited ones held. Warns of both."""
        missing, touched = self._sort_out()
        returned = []
        for path in missing:
            with suppress(OSError):
                _duplicate(self._folder / path, self._top / path)
                returned.append(path)
        warnings = [f"Untracked files were deleted and are put back: {listing(returned)}."]
        return warnings * bool(returned) + self._keep_originals(touched)

    def excuse_edits(self) -> None:
        """After the first checks: what they rewrite is their own output, from an earlier run."""
        self.edited.update(self._sort_out()[1])

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)

    def _sort_out(self) -> tuple[list[str], list[str]]:
        """The files that are missing, and those that have been written."""
        missing, touched = [], []
        for path, modified_at in self._modified_at.items():
            try:
                if (self._top / path).lstat().st_mtime_ns != modified_at:
                    touched.append(path)
            except OSError:
                missing.append(path)
        return missing, touched

    def _keep_originals(self, touched: list[str]) -> list[str]:
        edited = [path for path in touched if path not in self.edited and self._differs(path)]
        if not edited:
            return []
        self.edited.update(edited)
        place = keeping_place(self._layout, "originals")
        for path in edited:
            _duplicate(self._folder / path, place / path)
        return [
            f"Files that git does not track were edited, and stay uncommitted: {listing(edited)}. "
            f"What they held before is in {place}."
        ]

    def _differs(self, path: str) -> bool:
        ours, theirs = self._folder / path, self._top / path
        with suppress(OSError):
            return ours.samefile(theirs) or not filecmp.cmp(ours, theirs, shallow=False)
        return False


def _duplicate(existing: Path, new: Path) -> None:
    """A large file gets a second name, which is free but guards only against its removal."""
    new.parent.mkdir(parents=True, exist_ok=True)
    if existing.lstat().st_size <= _MAX_COPIED_BYTES:
        shutil.copy2(existing, new, follow_symlinks=False)
    else:
        os.link(existing, new, follow_symlinks=False)
