"""Turns the ids and paths that the server is sent into directories inside the root."""

import os
from pathlib import Path

from projects.errors import Code, RaufError
from projects.files import confined
from projects.layout import MARKER_NAME, Layout
from projects.marker import read_marker
from projects.text import one_line

_MAX_NAME_BYTES = 255
_MAX_PATH_BYTES = 1000
_WRITTEN = (MARKER_NAME, "backlog.json", "backlog.json.bak")


def project_by_id(root: Path, project_id: str) -> Path:
    """The root's child of this name, or the root itself. rauf need not be installed in it."""
    if project_id in ("", ".", "..") or "/" in project_id or not _is_path(project_id):
        raise RaufError(
            Code.INVALID_ID,
            f"{one_line(project_id, 60)!r} is not a project's id.",
            "Give the name of a directory in the root.",
        )
    child = root / project_id
    is_root = project_id == root.name and not os.path.lexists(child / MARKER_NAME)
    if is_root and (os.path.lexists(root / MARKER_NAME) or not child.is_dir()):
        return target_in_root(root, str(root))
    if not child.is_dir():
        raise RaufError(
            Code.NOT_FOUND, f"There is no project {project_id} in {root}.", "Check the name."
        )
    return target_in_root(root, str(child))


def layout_by_id(root: Path, project_id: str, backlog: str | None = None) -> Layout:
    """A backlog of a project where rauf is installed."""
    project = project_by_id(root, project_id)
    if not (project / MARKER_NAME).exists():
        read_marker(project)  # raises the error that says why
    if not backlog:
        return Layout.of(project)
    return _with_files_inside(Layout.of(project, checked_path(backlog)), root)


def target_in_root(root: Path, path: str) -> Path:
    """A directory to install in or to create, given in full or relative to the root."""
    project = confined(checked_path(os.path.expanduser(path)), root)  # noqa: PTH111 - never raises
    return _with_files_inside(Layout.of(project), root).project


def _with_files_inside(layout: Layout, root: Path) -> Layout:
    """rauf writes through symlinks, and a cloned repository can bring its own."""
    for folder in dict.fromkeys((layout.project, layout.backlog_root, layout.state_dir)):
        confined(folder, root)
        for entry in os.scandir(folder) if folder.is_dir() else ():
            if entry.is_symlink() and (folder == layout.state_dir or entry.name in _WRITTEN):
                confined(Path(entry.path), root)
    return layout


def checked_path(text: str) -> Path:
    if not _is_path(text):
        raise RaufError(
            Code.VALIDATION_ERROR, f"{one_line(text, 60)!r} cannot be a path.", "Check it."
        )
    return Path(text)


def _is_path(text: str) -> bool:
    encoded = text.encode(errors="replace")
    longest = max(map(len, encoded.split(b"/")))
    fits = len(encoded) <= _MAX_PATH_BYTES and longest <= _MAX_NAME_BYTES
    return fits and "\0" not in text and encoded.decode() == text
