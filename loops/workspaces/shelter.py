"""Second names for the user's untracked files, so that an agent's `git clean` loses nothing."""

import os
import shutil
from collections.abc import Iterable
from contextlib import suppress
from itertools import islice
from pathlib import Path

from projects.text import listing

# Each is looked at after every attempt.
_MAX_FILES = 2000


class Shelter:
    def __init__(self, top: Path, folder: Path) -> None:
        self._top, self._folder = top, folder
        self._modified_at = {
            path.relative_to(folder).as_posix(): path.lstat().st_mtime_ns
            for path in folder.rglob("*")
            if not path.is_dir()
        }
        self._reported: set[str] = set()

    def take_in(self, paths: Iterable[str]) -> None:
        for path in islice(paths, _MAX_FILES):
            # Hard links cost no space, but not every file system has them.
            with suppress(OSError):
                _link(self._top / path, self._folder / path)
                self._modified_at[path] = (self._folder / path).lstat().st_mtime_ns

    def inspect(self, *, edits: bool = True) -> list[str]:
        """Put back the files that have gone. Returns warnings about those and the edited ones."""
        returned, edited = [], []
        for path, modified_at in self._modified_at.items():
            try:
                if (self._top / path).lstat().st_mtime_ns != modified_at:
                    edited.append(path)
            except OSError:
                with suppress(OSError):
                    _link(self._folder / path, self._top / path)
                    returned.append(path)
        edited = [path for path in edited if edits and path not in self._reported]
        self._reported.update(edited)
        warnings = [
            returned and f"Untracked files were deleted and are put back: {listing(returned)}.",
            edited and f"Untracked files were edited, and stay uncommitted: {listing(edited)}.",
        ]
        return [warning for warning in warnings if isinstance(warning, str)]

    def close(self) -> None:
        shutil.rmtree(self._folder, ignore_errors=True)


def _link(existing: Path, new: Path) -> None:
    new.parent.mkdir(parents=True, exist_ok=True)
    os.link(existing, new, follow_symlinks=False)
