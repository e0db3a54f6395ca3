"""The user's own checkout as a workspace. Work is checked first, and only then committed."""

import time
from dataclasses import replace

from loops.records.runs import Outcome
from loops.verdict import Verdict
from loops.workspaces.hooked import Hooks
from loops.workspaces.scan import Scan
from loops.workspaces.tree import Work
from loops.workspaces.workspace import Landing, Workspace
from projects.errors import Code, RaufError
from projects.git import split_paths
from projects.text import listing

# A scan this young is as good as a new one, since the agent starts later than either.
_FRESH_SECONDS = 0.1


class Checkout(Workspace):
    _last_scan: tuple[float, Scan] | None = None
    _hooks: Hooks | None = None

    def prepare(self) -> None:
        tree = self.tree
        scan = self._recent_scan()
        if scan.branch != tree.branch:
            raise RaufError(
                Code.GIT_ERROR,
                f"{tree.top} is no longer on {tree.branch}.",
                "Switch back, then run `rauf resume`.",
            )
        if changed := set(tree.without_own(scan.changed)) - tree.forced:
            raise RaufError(
                Code.GIT_ERROR,
                f"Files were edited between two items: {listing(sorted(changed))}.",
                "Commit them, then run `rauf resume`. With --isolate you can edit during a run.",
            )
        tree.base = scan.head or ""
        tree.untracked.start_from(scan)

    def land(self, work: Work, landing: Landing) -> Verdict:
        """A check or a hook may reformat files. Each gets one more round to settle."""
        verdict: Verdict | None = None
        for may_repeat in (True, False):
            proven = self._prove(work, landing)
            if isinstance(proven, Verdict):
                return proven
            verdict, files_changed = self._commit(proven, landing)
            if verdict.outcome == Outcome.LANDED or not (files_changed and may_repeat):
                break
            work = self._gather_again()
        assert verdict
        return verdict

    def set_aside(self, name: str, message: str) -> str | None:
        tree = self.tree
        self.end_checking()
        earlier = self.work_in_flux()
        work = self.gather()
        ref = None
        if earlier:
            # A crash came while this was going into the tree or out of it.
            ref = tree.save(earlier, name, message)
            if work.paths and work.tree != earlier.tree:
                later = tree.save(work, f"{name}-later", message)
                tree.warn(f"Changes to {listing(work.paths)} were moved to {later}.")
        elif work.paths:
            ref = tree.save(work, name, message)
            self.note(sync=True, in_flux=(work.base, work.tree))
        tree.restore(work)
        tree.forced.clear()
        return ref

    def landed_commit(self, base: str, passed_tree: str) -> str | None:
        """The commit on the branch that follows `base` and has the files that passed."""
        git = self.tree.git
        since = f"{base}..refs/heads/{self.tree.branch}"
        history = git.ask("rev-list", "--first-parent", "--parents", since, "--") or ""
        for commit, *parents in map(str.split, history.splitlines()):
            if parents == [base] and not self._differences(passed_tree, commit):
                return commit
        return None

    def _prove(self, work: Work, landing: Landing) -> Work | Verdict:
        """The work that passed, or the failure."""
        for round_number in range(3):
            landing.enter_phase("checks")
            with self.checking():
                failure = landing.check(lambda: False)
            scan = self.tree.last_scan
            if failure:
                return failure
            moved = (scan.head, scan.branch) != (self.tree.base, self.tree.branch)
            # A check that rewrites a file every time would never settle.
            if not moved and (round_number or not self.tree.has_drifted(scan)):
                return work
            work = self._gather_again()
        return Verdict(Outcome.CHECKS_FAILED, "The branch kept moving while the checks ran.")

    def _commit(self, work: Work, landing: Landing) -> tuple[Verdict, bool]:
        """The verdict, and whether a hook changed files."""
        tree, git = self.tree, self.tree.git
        landing.enter_phase("commit")
        tree.unlock_index()
        self.note(passed_tree=work.tree, checking=True)
        said = self.hooked.commit(landing.message)
        scan = self._scan_after_commit()
        if scan.branch != tree.branch:
            self.note(in_flux=(work.base, work.tree))
            self._gather_again()  # raises, unless the switch can be undone
            self.note(in_flux=None)
            return self.hook_refusal(landing, "The hook switches to another branch."), False
        if scan.head == tree.base:
            changed = tree.has_drifted(scan) or git("write-tree") != work.tree
            return self.hook_refusal(landing, said or ""), changed
        is_same = tree.objects.resolve(f"{scan.head}^{{tree}}") == work.tree
        differences = [] if is_same else self._differences(work.tree, scan.head or "")
        if differences or tree.objects.resolve(f"{scan.head}^") != tree.base:
            # What the hook committed is not what passed. `gather` takes the commit back.
            self.gather()
            said = f"The hook changes what is committed every time: {listing(differences)}"
            return self.hook_refusal(landing, said), True
        self._last_scan = time.monotonic(), scan
        tree.forced.clear()
        return Verdict(Outcome.LANDED, commit=scan.head), False

    def _scan_after_commit(self) -> Scan:
        """Without hooks a commit changes no file, and a scan is dear in a large repository."""
        tree = self.tree
        self._hooks = self._hooks or Hooks.of(tree.git)
        head = tree.objects.resolve(f"refs/heads/{tree.branch}")
        if self._hooks.exist() or head == tree.base:
            self.end_checking()
            return tree.last_scan
        self.note(checking=False)
        return replace(tree.last_scan, head=head, staged=[])

    def tidy(self, name: str) -> None:
        tree = self.tree
        scan = self._recent_scan()
        tree.untracked.keep_by_products(scan)
        if tree.forced or not (changed := tree.without_own(scan.changed)):
            self._last_scan = time.monotonic(), scan
            return
        tree.base = scan.head or ""
        ref = self.set_aside(name, "Changed by a check or a hook")
        self.release()
        tree.warn(f"{listing(changed)} changed outside any item; the changes were moved to {ref}.")

    def _gather_again(self) -> Work:
        work = self.gather()
        if work.obstacle:
            raise work.obstacle
        return work

    def _differences(self, passed: str, committed: str) -> list[str]:
        """A hook's `git add -u` takes in the backlog, which no check depends on."""
        names = self.tree.git("diff-tree", "-r", "-z", "--name-only", passed, committed)
        return self.tree.without_own(split_paths(names))

    def _recent_scan(self) -> Scan:
        last, self._last_scan = self._last_scan, None
        if last and time.monotonic() - last[0] < _FRESH_SECONDS:
            return last[1]
        return self.tree.scan()
