"""An uninstall that also removes the worktrees of parallel runs, which nothing else could later."""

from pathlib import Path

from loops.housekeeping import remove_worktrees
from loops.workspaces.pool import existing_slots
from projects.install.changes import Action
from projects.install.uninstaller import Removal, uninstall
from projects.layout import Layout
from projects.marker import read_marker
from projects.text import listing


def uninstall_project(project: Path, **keep: bool) -> Removal:
    """`keep` has the choices of `uninstall`."""
    read_marker(project)
    layout = Layout.of(project)
    removed = remove_worktrees(layout)
    removal = uninstall(project, **keep)
    removal.actions += [
        Action(file=str(slot.top), action="removed", detail="a worktree") for slot in removed
    ]
    if layout.repository and (left := existing_slots(layout.repository)):
        removal.warnings.append(
            f"Worktrees that may hold work are kept: {listing([str(slot.top) for slot in left])}. "
            "`git worktree remove --force PATH` removes one."
        )
    return removal
