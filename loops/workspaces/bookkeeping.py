"""Commits rauf's own files and blocks, apart from the items."""

from contextlib import suppress
from pathlib import Path

from backlog.document import Backlog
from loops.workspaces.hooked import HookedGit
from loops.workspaces.own_files import OwnFiles, is_runtime
from loops.workspaces.scan import Scan
from loops.workspaces.withheld import sort_new_files
from projects.errors import RaufError
from projects.files import read_bytes
from projects.git import Git, split_paths
from projects.install.blocks import without_managed_text

_FILES_WITH_BLOCKS = ("CLAUDE.md", "AGENTS.md", ".gitignore")


def own_changes(git: Git, own: OwnFiles, scan: Scan) -> list[str]:
    """The paths where nothing has changed but what is rauf's."""

    def is_own(path: str) -> bool:
        if path in own:
            return not is_runtime(path)
        name = path.rpartition("/")[2]
        if name in _FILES_WITH_BLOCKS:
            return _only_block_changed(git, path, name)
        return name == "backlog.json" and _is_backlog(git.folder / path)

    new, _ = sort_new_files(git.folder, filter(is_own, scan.untracked))
    return [*filter(is_own, scan.changed), *new]


def commit_own(hooked: HookedGit, paths: list[str], subject: str) -> str | None:
    """Commit only `paths`, whatever else is staged. Returns what a hook said if it refused."""
    git = hooked.git
    refusal = None
    try:
        # Twice, for a hook that reformats the files and then fails.
        for _ in range(2):
            git("update-index", "--add", "--remove", "-z", "--stdin", paths=paths)
            known = split_paths(git("diff", "--cached", "--name-only", "-z", "--", *paths))
            literal = (f":(literal){path}" for path in known)
            refusal = hooked.commit(subject, "--only", "--", *literal) if known else None
            if refusal is None:
                break
    finally:
        git.ask("reset", "-q", "--", *paths)
    return refusal


def restore_deleted(git: Git, own: OwnFiles) -> bool:
    """Bring back rauf's tracked files, such as the archive. Returns whether any were missing."""
    missing = split_paths(git("ls-tree", "-r", "-z", "--name-only", "HEAD", "--", *own.folders))
    missing = [path for path in missing if not (git.folder / path).exists()]
    if missing:
        git("reset", "-q", "--", *missing)
        git("checkout-index", "-z", "--stdin", paths=missing)
    return bool(missing)


def _only_block_changed(git: Git, path: str, name: str) -> bool:
    file = git.folder / path
    if file.is_symlink() or not file.is_file():
        return False
    committed = git.blob(f"HEAD:{path}") or b""
    current = read_bytes(file)
    users = without_managed_text(name, current)
    return users != current and users == without_managed_text(name, committed)


def _is_backlog(path: Path) -> bool:
    with suppress(RaufError):
        return "project" in Backlog.parse(read_bytes(path), path).stored
    return False
