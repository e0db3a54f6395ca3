"""One git working tree: gather the work done in it, save that work, and put the tree back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from loops.workspaces import reflog
from loops.workspaces.git_locks import clear_stale_locks
from loops.workspaces.names import Names
from loops.workspaces.own_files import OwnFiles
from loops.workspaces.scan import Scan, scan_tree
from loops.workspaces.withheld import GENERATED, is_build_output, sort_new_files
from projects.errors import Code, RaufError
from projects.git import Git
from projects.layout import git_dir
from projects.text import listing

SAVED_REFS = "refs/rauf/saved"

# A post-checkout hook is for people, and may be slow or ask questions.
NO_HOOKS = ("-c", "core.hooksPath=/dev/null")

Warn = Callable[[str], None]


@dataclass(frozen=True)
class Work:
    """What the index holds on top of the commit `base`."""

    base: str
    tree: str
    paths: list[str] = field(default_factory=list)
    # Why it cannot land, though it can be saved.
    obstacle: RaufError | None = None


class Tree:
    def __init__(self, git: Git, own: OwnFiles, branch: str | None, warn: Warn) -> None:
        """`branch` is None for a worktree, which stays detached."""
        self.git = git
        self.names = Names(git)
        self.top = git.folder
        self.own = own
        self.branch = branch
        self.warn = warn
        self.base = ""
        # Untracked paths that are not the agent's: never committed and never removed.
        self.kept: set[str] = set()
        # What was ignored when the run began at `started`. An agent may have changed the rules.
        self.once_ignored: tuple[str, ...] = ()
        self.started = 0.0
        # Changes from before the run that `--force` gives to the first item.
        self.forced: set[str] = set()
        # Set for good once HEAD is on a history that is not the run's.
        self._strayed: RaufError | None = None
        self.last_scan = Scan()
        self._known_ignored: set[str] | None = None
        self._reported: set[str] = set()

    def scan(self) -> Scan:
        self.last_scan = scan_tree(self.git)
        return self.last_scan

    def keep_untracked(self, scan: Scan) -> None:
        found = (*scan.untracked, *scan.littered_submodules)
        self.kept.update(path for path in found if path not in self.own)
        self._known_ignored = set(scan.ignored)

    def without_own(self, paths: list[str]) -> list[str]:
        return [path for path in paths if path not in self.own]

    def has_drifted(self, scan: Scan) -> bool:
        """Whether the tracked files or HEAD have changed since the work was gathered."""
        moved = (scan.head, scan.branch) != (self.base, self.branch)
        return moved or bool(self.without_own(scan.modified + scan.deleted))

    def unlock_index(self) -> None:
        for warning in clear_stale_locks(self.top, [git_dir(self.top) / "index.lock"]):
            self.warn(warning)

    def refresh_index(self) -> None:
        """Or git takes a file that was only touched for one with edits that it must spare."""
        self.git.ask("update-index", "-q", "--refresh")

    def gather(self) -> Work:
        """Stage exactly the work, whatever the agent staged, committed or checked out."""
        self.unlock_index()
        scan = self.scan()
        if (scan.head, scan.branch) != (self.base, self.branch) or scan.staged:
            self._reclaim_head(scan)
            # Rebuilding the index drops files that were added by force.
            self.git("reset", "-q", self.base, "--")
            scan = self.scan()
        new = self._new_files(scan)
        self._report_new_ignored(scan)
        modified, deleted = self.without_own(scan.modified), self.without_own(scan.deleted)
        if deleted:
            self.git("update-index", "--force-remove", "-z", "--stdin", paths=deleted)
        if modified or new:
            flags = ("--add", "--remove", "--replace", "-z", "--stdin")
            self.git("update-index", *flags, paths=modified + new)
        obstacle = self._strayed or self._submodule_obstacle(scan)
        return Work(self.base, self.git("write-tree"), modified + new + deleted, obstacle)

    def snapshot(self, work: Work, message: str) -> str:
        """A commit of the work that is on no branch. No hook or signer can stand in its way."""
        return self.git("commit-tree", "--no-gpg-sign", "-p", work.base, work.tree, text=message)

    def save(self, work: Work, name: str, message: str) -> str:
        ref = f"{SAVED_REFS}/{name}"
        self.git("update-ref", ref, self.snapshot(work, message))
        return ref

    def restore(self, work: Work) -> None:
        """Take the work out again. Git refuses if that would overwrite a newer edit."""
        if self._strayed and not reflog.agent_switched(self.git):
            return  # the user has taken the tree over, and the edits in it may be theirs
        if work.paths:
            self.refresh_index()
            self.git("read-tree", "-m", "-u", work.tree, self.base)
        if self._strayed and self.branch:
            self.git.ask(*NO_HOOKS, "checkout", "-q", self.branch, "--")

    def remove_untracked(self) -> None:
        """For a worktree only. Ignored files, dependencies and caches stay."""
        scan = self.scan()
        self._known_ignored = set(scan.ignored)
        strays = [path for path in scan.untracked if path not in self.kept]
        removable, _ = sort_new_files(self.top, strays)
        self.kept.update(set(strays) - set(removable))
        for path in removable:
            (self.top / path).unlink()

    def carry(self, work: Work, commit: str) -> bool:
        """Move a detached tree to `commit` with the staged work, if they share no file."""

        def files() -> list[bool]:
            return [(self.top / p).is_symlink() or (self.top / p).is_file() for p in work.paths]

        before = files()
        moved = self.git.ask(*NO_HOOKS, "checkout", "-q", "--detach", commit) is not None
        # Where a file meets a directory of the same name, git drops the staged one in silence.
        return moved and files() == before

    def apply(self, snapshot: str) -> bool:
        """Put saved work on top of the base. On a conflict, change nothing and return False."""
        self.unlock_index()
        picking = ("-c", "rerere.enabled=false", "cherry-pick", "--no-commit", snapshot)
        applied = self.git.ask(*picking) is not None
        if not applied:
            self.git("reset", "-q", "--merge")
        # Or the user's next commit would start from the snapshot's message.
        (git_dir(self.top) / "MERGE_MSG").unlink(missing_ok=True)
        return applied

    def _reclaim_head(self, scan: Scan) -> None:
        """Choose the base so that the agent's commits are folded in and the user's are not."""
        if scan.branch not in (self.branch, None) or (self.branch and scan.branch is None):
            if self._strayed or not reflog.agent_branched_off(self.git, self.base):
                self.base = scan.head or self.base
                self._strayed = _switched(self.top, scan.branch)
                return
            self.warn(f"The agent switched to {scan.branch or 'a detached HEAD'}; that is undone.")
            if self.branch:
                self.git("symbolic-ref", "HEAD", f"refs/heads/{self.branch}")
            else:
                self.git("update-ref", "--no-deref", "HEAD", "HEAD")
        if self.branch and scan.head != self.base:
            self.base = reflog.last_outside_commit(self.git, self.branch, self.base)

    def _new_files(self, scan: Scan) -> list[str]:
        candidates = [
            path
            for path in self.without_own(scan.untracked)
            if path not in self.kept and not self._was_ignored(path)
        ]
        wanted, withheld = sort_new_files(self.top, candidates)
        for path, reason in withheld.items():
            if reason != GENERATED or not path.endswith(("__pycache__", ".DS_Store")):
                self._report(path, f"{self.top / path} {reason}, so it is not committed.")
        return wanted

    def _report_new_ignored(self, scan: Scan) -> None:
        """The checks could pass on source that a broad rule, such as `lib/`, keeps out of git."""
        if self._known_ignored is None:
            return
        new = [p for p in self.without_own(scan.ignored) if p not in self._known_ignored]
        _, withheld = sort_new_files(self.top, (path.rstrip("/") for path in new))
        for path in new:
            if path.rstrip("/") not in withheld and not is_build_output(path):
                self._report(path, f"{path} is new but ignored by git, so it is not committed.")

    def _was_ignored(self, path: str) -> bool:
        if not path.startswith(self.once_ignored):
            return False
        return path in self.once_ignored or (self.top / path).lstat().st_mtime < self.started

    def _report(self, path: str, warning: str) -> None:
        if path not in self._reported:
            self._reported.add(path)
            self.warn(warning)

    def _submodule_obstacle(self, scan: Scan) -> RaufError | None:
        littered = (path for path in scan.littered_submodules if path not in self.kept)
        moved = [path for path in scan.modified if self._has_unpublished_commit(path)]
        paths = sorted({*scan.edited_submodules, *littered, *moved})
        if not paths:
            return None
        return RaufError(
            Code.GIT_ERROR,
            f"There is work inside the submodule {listing([str(self.top / p) for p in paths])}, "
            "which rauf cannot commit. It is still there.",
            "Commit and push it there, or undo it, then run `rauf resume`.",
        )

    def _has_unpublished_commit(self, path: str) -> bool:
        """A pointer to a commit that no remote has would be broken in every other clone."""
        folder: Path = self.top / path
        if not (folder / ".git").exists():
            return False
        return bool(self.git.ask("-C", path, "rev-list", "-1", "HEAD", "--not", "--remotes"))


def _switched(top: Path, branch: str | None) -> RaufError:
    return RaufError(
        Code.GIT_ERROR,
        f"{top} was switched to {branch or 'a detached HEAD'} during the run.",
        "See that the run's branch is checked out, then run `rauf resume`.",
    )
