"""A worktree as a workspace. Work is committed in the merge queue first, and checked there."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from pathlib import Path

from loops.records.runs import Outcome
from loops.verdict import Verdict
from loops.workspaces import provision
from loops.workspaces.branch import Branch, BranchMovedError
from loops.workspaces.hooked import HookedGit, Hooks, StoppedError
from loops.workspaces.journal import Journal
from loops.workspaces.merge_queue import MergeQueue, Ticket
from loops.workspaces.notes import added_lines, read_if_there
from loops.workspaces.pool import Provisioning, Slot
from loops.workspaces.tree import NO_HOOKS, Tree, Work
from loops.workspaces.workspace import Landing, Workspace
from projects import guard
from projects.errors import Code, RaufError
from projects.files import write_atomic
from projects.layout import Layout
from projects.text import one_line

HELD_BRANCHES = "refs/heads/rauf-held"


@dataclass(frozen=True)
class Shared:
    """What the worktrees of a run have in common."""

    branch: Branch
    queue: MergeQueue
    hooks: Hooks
    setup_command: str | None
    copy_files: list[str]
    # Runs the set-up command in a workspace. Returns the failure, if any.
    run_setup: Callable[[Workspace, str], Verdict | None]


class Worktree(Workspace):
    def __init__(
        self,
        worker: int,
        layout: Layout,
        tree: Tree,
        hooked: HookedGit,
        journal: Journal,
        env: dict[str, str],
        shared: Shared,
    ) -> None:
        super().__init__(worker, layout, tree, hooked, journal, env)
        self._shared = shared
        self._slot = Slot(tree.top)
        self._provisioning: Provisioning | None = None
        self._is_untouched = False
        # Nothing has run here since the untracked files were cleared away.
        self._is_swept = False
        self._held_ticket: Ticket | None = None
        self._before: dict[Path, bytes] = {}
        self._notes_given = b""

    def prepare(self) -> None:
        tip = self._shared.branch.tip()
        if self._is_untouched and tip == self.tree.base:
            return
        if self._provisioning is None:
            self._slot.ensure(self._shared.branch.checkout.git, tip)
        self._move_to(tip)
        self._require_setup()
        self._is_untouched = True

    def note(self, *, sync: bool = False, **changes: object) -> None:
        self._is_untouched = False  # all work on an item is noted
        super().note(sync=sync, **changes)

    def before_session(self, notes: bytes) -> None:
        super().before_session(notes)
        self._is_untouched = False
        progress, backlog = self._own_paths()
        self._before = {path: read_if_there(path) for path in (progress, backlog)}
        self._notes_given = notes
        if notes != self._before[progress]:
            write_atomic(progress, notes, sync=False)

    def after_session(self) -> bytes:
        super().after_session()
        progress, backlog = self._own_paths()
        notes = read_if_there(progress)
        if notes != self._before[progress]:
            write_atomic(progress, self._before[progress], sync=False)
        if (found := read_if_there(backlog)) != self._before[backlog]:
            write_atomic(backlog, self._before[backlog], sync=False)
            self.tree.warn(guard.undone(self.layout, backlog, found or None))
        return added_lines(self._notes_given, notes)

    def gather(self) -> Work:
        work = super().gather()
        if work.obstacle:
            self._slot.write(Provisioning(retired=True))
        return work

    def land(self, work: Work, landing: Landing) -> Verdict:
        self.note(sync=True, in_flux=(work.base, work.tree))
        verdict = self._go_through_queue(work, landing, may_redo=True)
        if isinstance(verdict, Work):
            work = verdict
            self.note(sync=True, in_flux=(work.base, work.tree))
            verdict = self._go_through_queue(work, landing, may_redo=False)
        assert isinstance(verdict, Verdict)
        if verdict.outcome in (Outcome.LANDED, Outcome.HELD):
            return verdict
        if verdict.outcome == Outcome.CHECKS_FAILED and self.tree.base != work.base:
            self._move_to(self.tree.snapshot(work, landing.message))
            if not (self._set_up() or landing.check(lambda: False)):
                reason = f"It passes alone, but not with what landed first. {verdict.reason}"
                verdict = replace(verdict, outcome=Outcome.CONFLICT, reason=reason)
        return self._ready_for_retry(work, verdict, landing)

    def set_aside(self, name: str, message: str) -> str | None:
        work = self.work_in_flux()
        if work is None and not (work := self.gather()).paths:
            return None
        return self.tree.save(work, name, message)

    def tidy(self, name: str) -> None:
        self._is_untouched = False  # nobody else works here, so the next `prepare` can wipe it

    def step_back(self) -> None:
        if self._held_ticket:
            self._shared.queue.leave(self._held_ticket)
            self._held_ticket = None

    def _go_through_queue(self, work: Work, landing: Landing, may_redo: bool) -> Verdict | Work:
        """With `may_redo`, work that the checks have reformatted is returned, to go in anew."""
        queue = self._shared.queue
        # Until the first try the tree is as it was gathered: the work, staged, and no litter.
        is_first_try = True
        while not self.hooked.must_stop():
            ticket, self._held_ticket = self._held_ticket or queue.join(landing.item_id), None
            try:
                landing.enter_phase("queued")
                parent = queue.commit_ahead(ticket) or self._shared.branch.tip()
                if ticket.is_dropped():
                    continue
                conflict = self._stack(work, parent, is_first_try)
                is_first_try = False
                verdict = conflict or self._try_on(parent, ticket, landing, may_redo)
            except BranchMovedError:
                continue
            finally:
                queue.leave(ticket)
            # A failure counts only if what it was built on turns out to land.
            if verdict and queue.footing_holds(ticket):
                return verdict
        raise StoppedError

    def _stack(self, work: Work, parent: str, is_first_try: bool) -> Verdict | None:
        tree = self.tree
        if is_first_try and parent == work.base:
            return None
        if is_first_try and tree.carry(work, parent):
            tree.base = parent
            self._update_submodules()
            return None
        self._move_to(parent)
        if tree.apply(tree.snapshot(work, "Restacked")):
            return None
        return Verdict(Outcome.CONFLICT, "It conflicts with what landed first.")

    def _try_on(
        self, parent: str, ticket: Ticket, landing: Landing, may_redo: bool
    ) -> Verdict | Work | None:
        """Commit on `parent`, check and land. None if the ticket was dropped meanwhile."""
        queue = self._shared.queue
        if failure := self._set_up() or self._commit(landing):
            return failure
        commit = self.tree.objects.resolve("HEAD") or ""
        queue.publish(ticket, commit)
        if self._shared.hooks.exist():
            # The checks must see the commit, without whatever a hook changed and did not stage.
            self.tree.git("reset", "-q", "--hard")
        landing.enter_phase("checks")
        failure = landing.check(ticket.is_dropped)
        if ticket.is_dropped():
            return None
        if failure:
            return failure
        scan = self.tree.scan()
        if may_redo and self.tree.without_own(scan.modified + scan.deleted):
            self.tree.untracked.keep_by_products(scan)
            return self.tree.gather()
        self.tree.untracked.sweep(scan, self._provisioning.files if self._provisioning else ())
        self._is_swept = True
        landing.enter_phase("queued")
        if not queue.footing_holds(ticket):
            return None
        self.note(passed_commit=commit)
        if complaint := self._shared.branch.advance(parent, commit, self.hooked):
            return self._hold(commit, complaint, landing)
        queue.landed(ticket)
        return Verdict(Outcome.LANDED, commit=commit)

    def _commit(self, landing: Landing) -> Verdict | None:
        landing.enter_phase("commit")
        said = self.hooked.commit(landing.message)
        if said:
            # Once more, for a hook that reformats files and then fails.
            self.tree.untracked.keep_by_products(self.tree.scan())
            self.tree.gather()
            said = self.hooked.commit(landing.message)
        return self.hook_refusal(landing, said) if said else None

    def _hold(self, commit: str, complaint: str, landing: Landing) -> Verdict:
        ref = f"{HELD_BRANCHES}/{landing.name.replace('/', '-')}"
        self.tree.git("update-ref", ref, commit)
        reason = (
            f"It passed, but your checkout is in the way ({one_line(complaint, 300)}). The work "
            f"waits on the branch {ref.removeprefix('refs/heads/')}. Commit or undo your edit, "
            f"then run `rauf backlog unblock {landing.item_id}`."
        )
        return Verdict(Outcome.HELD, reason, saved_work=ref)

    def _ready_for_retry(self, work: Work, verdict: Verdict, landing: Landing) -> Verdict:
        queue = self._shared.queue
        while landing.starving and verdict.outcome == Outcome.CONFLICT and not self._held_ticket:
            ticket = queue.join(landing.item_id)
            self._held_ticket = ticket if queue.footing_holds(ticket) else None
        self.prepare()
        if not self.tree.apply(self.tree.snapshot(work, landing.message)):
            ref = self.tree.save(work, landing.name, f"Lost a race: {landing.message}")
            verdict = replace(verdict, saved_work=ref)
        self.note(sync=True, in_flux=None, passed_commit=None)
        return verdict

    def _move_to(self, commit: str) -> None:
        tree = self.tree
        is_first_use = self._provisioning is None
        self._provisioning = self._provisioning or self._slot.read()
        tree.unlock_index()
        tree.git(*NO_HOOKS, "checkout", "-q", "-f", "--detach", commit)
        tree.base = commit
        self._update_submodules()
        if not self._is_swept:
            tree.untracked.sweep(tree.scan(), self._provisioning.files)
        self._is_swept = False
        if is_first_use and self._shared.copy_files:
            provision.copy_files(self._shared.copy_files, self.layout.project, self.folder)
            self._record_provisioning(self._provisioning.fingerprint)

    def _update_submodules(self) -> None:
        if (self.tree.top / ".gitmodules").exists():
            checkout = self._shared.branch.checkout.top
            settings = provision.local_submodule_settings(self.tree.git, checkout)
            update = ("submodule", "update", "--init", "--recursive", "--force")
            code, output = replace(self.hooked, settings=settings).run(*update)
            if code:
                raise RaufError(
                    Code.GIT_ERROR,
                    f"The submodules of {self.tree.top} could not be set up: {output}",
                    "Run `git submodule update --init` in your checkout, then `rauf resume`.",
                )

    def _require_setup(self) -> None:
        if failure := self._set_up():
            raise RaufError(
                Code.GIT_ERROR,
                f"A worktree could not be set up. {failure.reason}",
                "Put the command right with `rauf profile set setup COMMAND`, then `rauf resume`.",
            )

    def _set_up(self) -> Verdict | None:
        """Run the set-up command if the worktree is new or what it reads has changed."""
        command = self._shared.setup_command
        if not command or not self._provisioning:
            return None
        fingerprint = provision.setup_fingerprint(command, self.tree.git)
        if fingerprint == self._provisioning.fingerprint:
            return None
        self._record_provisioning("")
        failure = self._shared.run_setup(self, command)
        self.tree.git("checkout-index", "-a", "-f", "-u")  # it may have touched a lock file
        self._record_provisioning("" if failure else fingerprint)
        return failure

    def _record_provisioning(self, fingerprint: str) -> None:
        untracked = self.tree.untracked
        untracked.keep_by_products(self.tree.scan())
        self._provisioning = Provisioning(fingerprint=fingerprint, files=sorted(untracked.kept))
        self._slot.write(self._provisioning)

    def _own_paths(self) -> tuple[Path, Path]:
        return self.tree.top / self.tree.own.progress, self.tree.top / self.tree.own.backlog
