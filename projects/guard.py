"""Copies of the files that steer a run, kept while it lasts so that an agent's edits can be undone.

The backlog has a finer guard of its own, because people add to it during a run.
"""

import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from urllib.parse import quote, unquote

from projects import clock
from projects.environment import inside_attempt
from projects.files import write_atomic
from projects.layout import Layout
from projects.locks import locked


def protect(layout: Layout, paths: Iterable[Path]) -> None:
    for path in paths:
        if path.is_file():
            write_atomic(_copy_of(layout, path), path.read_bytes())


def release(layout: Layout) -> None:
    shutil.rmtree(_folder(layout), ignore_errors=True)


def undo_edits(layout: Layout, spare_after: float) -> list[str]:
    """Put back each file that was changed before that time. Returns a warning for each."""
    warnings = []
    folder = _folder(layout)
    with locked(layout.tree_dir / "guard.lock"):
        for copy in folder.glob("*.copy"):
            path = layout.top / _relative_path(copy)
            wanted = copy.read_bytes()
            found = path.read_bytes() if path.is_file() else None
            if found != wanted and (found is None or path.stat().st_ctime <= spare_after):
                warnings.append(undone(layout, path, found))
                write_atomic(path, wanted)
    return warnings


def undone(layout: Layout, path: Path, found: bytes | None, how: str = "changed") -> str:
    """Keep the rejected content of a file, and say where."""
    if found is None:
        return f"{path.name} was deleted during the run and has been put back."
    kept = keeping_place(layout, path.name)
    write_atomic(kept, found)
    return f"{path.name} was {how} during the run; that is undone. The edited file is at {kept}."


def keeping_place(layout: Layout, name: str) -> Path:
    """A new path for something that had to make way, and that the user may want."""
    return layout.private_dir / "undone" / f"{clock.now():%Y%m%d-%H%M%S-%f}-{name}"


@contextmanager
def own_change(layout: Layout, path: Path) -> Iterator[None]:
    """Wrap a write that the user asked rauf for, so that a live run does not undo it."""
    copy = _copy_of(layout, path)
    if not copy.exists() or inside_attempt():
        yield
        return
    with locked(layout.tree_dir / "guard.lock"):
        yield
        write_atomic(copy, path.read_bytes())


def _folder(layout: Layout) -> Path:
    return layout.tree_dir / "guard"


def _copy_of(layout: Layout, path: Path) -> Path:
    relative = path.relative_to(layout.top)
    return _folder(layout) / f"{quote(bytes(relative), safe='')}.copy"


def _relative_path(copy: Path) -> str:
    return unquote(copy.stem, errors="surrogateescape")
