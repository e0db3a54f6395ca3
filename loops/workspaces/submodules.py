"""Work inside a submodule, which no commit of the project can hold."""

from collections.abc import Container

from loops.workspaces.scan import Scan
from projects.errors import Code, RaufError
from projects.git import Git
from projects.text import listing


def submodule_obstacle(git: Git, scan: Scan, kept: Container[str]) -> RaufError | None:
    littered = (path for path in scan.littered_submodules if path not in kept)
    moved = [path for path in scan.modified if _has_unpublished_commit(git, path)]
    paths = sorted({*scan.edited_submodules, *littered, *moved})
    if not paths:
        return None
    return RaufError(
        Code.GIT_ERROR,
        f"There is work inside the submodule {listing([str(git.folder / p) for p in paths])}, "
        "which rauf cannot commit. It is still there.",
        "Commit and push it there, or undo it, then run `rauf resume`.",
    )


def _has_unpublished_commit(git: Git, path: str) -> bool:
    """A pointer to a commit that no remote has would be broken in every other clone."""
    if not (git.folder / path / ".git").exists():
        return False
    return bool(git.ask("-C", path, "rev-list", "-1", "HEAD", "--not", "--remotes"))
