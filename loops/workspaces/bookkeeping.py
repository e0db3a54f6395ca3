"""Commits rauf's own files and blocks, apart from the items."""

from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from backlog.document import Backlog
from loops.workspaces.hooked import HookedGit
from loops.workspaces.own_files import OwnFiles, is_runtime
from loops.workspaces.scan import Scan
from loops.workspaces.withheld import sort_new_files
from projects.errors import RaufError
from projects.files import read_bytes
from projects.git import Git, split_paths
from projects.install.blocks import without_managed_text
from projects.text import listing

_FILES_WITH_BLOCKS = ("CLAUDE.md", "AGENTS.md", ".gitignore")


def own_changes(git: Git, own: OwnFiles, scan: Scan) -> list[str]:
    """The paths where nothing has changed but what is rauf's."""
    links = (git.folder / own.project / name for name in _FILES_WITH_BLOCKS)
    linked_as = {link.resolve(): link.name for link in links if link.is_symlink()}

    def is_own(path: str) -> bool:
        if path in own:
            return not is_runtime(path)
        name = linked_as.get(git.folder / path) or path.rpartition("/")[2]
        if name in _FILES_WITH_BLOCKS:
            return _only_block_changed(git, path, name)
        return name == "backlog.json" and _is_backlog(git.folder / path)

    new, _ = sort_new_files(git.folder, filter(is_own, scan.untracked))
    return [*filter(is_own, scan.changed), *new]


def commit_own(hooked: HookedGit, paths: list[str], subject: str) -> str | None:
    """Commit only `paths`, whatever else is staged. Returns what a hook said if it refused."""
    git = hooked.git
    before, refusal = git.commit_of("HEAD"), None
    try:
        # Twice, for a hook that reformats the files and then fails.
        for _ in range(2):
            git("update-index", "--add", "--remove", "-z", "--stdin", paths=paths)
            known = split_paths(git("diff", "--cached", "--name-only", "-z", "--", *paths))
            literal = (f":(literal){path}" for path in known)
            refusal = hooked.commit(subject, "--only", "--", *literal) if known else None
            if refusal is None:
                return _take_back_if_more(git, before, paths) if known else None
    finally:
        git.ask("reset", "-q", "--", *paths)
    return refusal


def commit_elsewhere(hooked: HookedGit, branch: str, paths: list[str], subject: str) -> bool:
    """Commit files of the checkout to a branch that is not checked out. No hook can run there."""
    git, ref = hooked.git, f"refs/heads/{branch}"
    if (tip := git.commit_of(ref)) is None:
        return False
    with TemporaryDirectory() as folder:
        apart = Git(git.folder, git.env | {"GIT_INDEX_FILE": f"{folder}/index"})
        apart("read-tree", tip)
        apart("update-index", "--add", "--remove", "-z", "--stdin", paths=paths)
        tree = apart("write-tree")
    signing = ["-S"] if git.signs_commits() else []
    code, output = hooked.run("commit-tree", *signing, "-p", tip, "-m", subject, tree)
    return code == 0 and hooked.run("fetch", "-q", ".", f"{output.split()[-1]}:{ref}")[0] == 0


def _take_back_if_more(git: Git, before: str | None, paths: list[str]) -> str | None:
    """A hook's `git add -u` would commit the user's unfinished edits."""
    listed = git("diff-tree", "-r", "-z", "--root", "--name-only", "--no-commit-id", "HEAD")
    if not (more := sorted(set(split_paths(listed)) - set(paths))):
        return None
    git("update-ref", *(("HEAD", before) if before else ("-d", "HEAD")))
    return f"it adds {listing(more)} to the commit"


def restore_deleted(git: Git, own: OwnFiles) -> None:
    """Bring back rauf's tracked files, such as the archive."""
    missing = split_paths(git("ls-tree", "-r", "-z", "--name-only", "HEAD", "--", *own.folders))
    missing = [path for path in missing if not (git.folder / path).exists()]
    if missing:
        git("reset", "-q", "--", *missing)
        git("checkout-index", "-z", "--stdin", paths=missing)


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
