"""One git working tree: gather the work done in it, save that work, and put the tree back."""

from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from loops.workspaces import reflog
from loops.workspaces.git_locks import clear_stale_locks
from loops.workspaces.objects import Objects
from loops.workspaces.own_files import OwnFiles
from loops.workspaces.scan import Scan, scan_tree
from loops.workspaces.submodules import submodule_obstacle
from loops.workspaces.untracked import Untracked
from projects.errors import Code, RaufError
from projects.git import Git, split_paths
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
        self.objects = Objects(git)
        self.top = git.folder
        self.own = own
        self.branch = branch
        self.warn = warn
        self.base = ""
        self.untracked = Untracked(self.top, own, warn)
        # Changes from before the run that `--force` gives to the first item.
        self.forced: set[str] = set()
        # Set for good once HEAD is on a history that is not the run's.
        self._strayed: RaufError | None = None
        self.last_scan = Scan()

    def scan(self) -> Scan:
        self.last_scan = scan_tree(self.git)
        return self.last_scan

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
        untracked_on_purpose = []
        if (scan.head, scan.branch) != (self.base, self.branch) or scan.staged:
            self._reclaim_head(scan)
            untracked_on_purpose = self._newly_ignored()
            # Rebuilding the index drops files that were added by force.
            self.git("reset", "-q", self.base, "--")
            scan = self.scan()
        new = self.untracked.work(scan)
        deleted = self.without_own([*scan.deleted, *untracked_on_purpose])
        modified = [
            path for path in self.without_own(scan.modified) if path not in untracked_on_purpose
        ]
        if deleted:
            self.git("update-index", "--force-remove", "-z", "--stdin", paths=deleted)
        if modified or new:
            flags = ("--add", "--remove", "--replace", "-z", "--stdin")
            self.git("update-index", *flags, paths=modified + new)
        obstacle = self._strayed or submodule_obstacle(self.git, scan, self.untracked.kept)
        tree = self.git("write-tree")
        # With converted line endings, `git status` lists files whose content is the same.
        is_empty = tree == self.objects.resolve(f"{self.base}^{{tree}}")
        return Work(self.base, tree, [] if is_empty else modified + new + deleted, obstacle)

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
            self._clear_way(work)
            self.refresh_index()
            self.git("read-tree", "-m", "-u", work.tree, self.base)
        if self._strayed and self.branch:
            self.git.ask(*NO_HOOKS, "checkout", "-q", self.branch, "--")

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
            self.base, buried = reflog.last_outside_commit(self.git, self.branch, self.base)
            if buried:
                self.warn(
                    f"The agent's commit {buried[:7]} lies under a commit of yours, so it stays "
                    "on the branch as it is, unchecked."
                )
        if scan.head and scan.head != self.base:
            self._undo_rewinding(scan)

    def _undo_rewinding(self, scan: Scan) -> None:
        """After the agent's `git reset --hard HEAD~1`, earlier items would seem to be deleted."""
        older = self.git.ask("merge-base", self.base, scan.head or "")
        if older in (None, self.base):
            return
        edited = {*self._changed(older), *scan.untracked}
        if lost := self.without_own(
            [p for p in self._changed(older, self.base) if p not in edited]
        ):
            from_stdin = ("--pathspec-from-file=-", "--pathspec-file-nul")
            self.git(
                "restore",
                f"--source={self.base}",
                "--staged",
                "--worktree",
                *from_stdin,
                paths=lost,
            )
            self.warn(f"The agent rewound the branch; that is undone for {listing(lost)}.")

    def _newly_ignored(self) -> list[str]:
        """Files taken out of git with `git rm --cached` and an ignore rule, which is work."""
        removed = self._changed("--cached", "--diff-filter=D", self.base)
        ignored = ("ls-files", "-z", "--others", "--ignored", "--exclude-standard", "--")
        on_disk = [path for path in removed if (self.top / path).exists()]
        return sorted(set(on_disk) & set(split_paths(self.git(*ignored)))) if on_disk else []

    def _changed(self, *between: str) -> list[str]:
        return split_paths(self.git("diff", "-z", "--name-only", "--no-renames", *between, "--"))

    def _clear_way(self, work: Work) -> None:
        """Where the work made a file a folder, what the checks left in it would stop git."""
        for path in work.paths:
            folder = self.top / path
            if folder.is_dir() and not (folder.is_symlink() or (folder / ".git").exists()):
                self.git("clean", "-fdxq", "--", path)


def _switched(top: Path, branch: str | None) -> RaufError:
    return RaufError(
        Code.GIT_ERROR,
        f"{top} was switched to {branch or 'a detached HEAD'} during the run.",
        "See that the run's branch is checked out, then run `rauf resume`.",
    )
