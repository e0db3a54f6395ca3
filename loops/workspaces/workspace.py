"""Where a worker's attempts take place: the user's checkout or a worktree."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass

from loops.records.appending import OutputLog
from loops.records.runs import Outcome
from loops.records.state import Phase
from loops.verdict import Verdict
from loops.workspaces.hooked import HookedGit
from loops.workspaces.journal import Journal
from loops.workspaces.tree import Tree, Work
from projects.layout import Layout


@dataclass(frozen=True)
class Landing:
    """What a workspace needs to prove an attempt's work and commit it."""

    item_id: str
    # For refs that hold the work.
    name: str
    message: str
    # Runs the checks in the workspace until the given function says that they no longer matter.
    check: Callable[[Callable[[], bool]], Verdict | None]
    log: OutputLog
    enter_phase: Callable[[Phase], None]
    # The item has lost races before: if it loses this one, hold the queue for its next attempt.
    starving: bool = False


class Workspace(ABC):
    def __init__(
        self,
        worker: int,
        layout: Layout,
        tree: Tree,
        hooked: HookedGit,
        journal: Journal,
        env: dict[str, str],
    ) -> None:
        self.worker = worker
        self.layout = layout
        self.tree = tree
        self.hooked = hooked
        self.journal = journal
        self.supervisor = hooked.supervisor
        self.folder = tree.top / tree.own.project
        self.env = env

    @abstractmethod
    def prepare(self) -> None:
        """Have a clean tree at the tip of the branch."""

    @abstractmethod
    def land(self, work: Work, landing: Landing) -> Verdict:
        """Put the work on the branch if it passes. If not, leave it ready for another attempt."""

    @abstractmethod
    def set_aside(self, name: str, message: str) -> str | None:
        """Save the work under a ref, if there is any, and be rid of it."""

    @abstractmethod
    def tidy(self, name: str) -> None:
        """Deal with what checks or hooks changed in tracked files, outside any item's work."""

    def before_session(self, notes: bytes) -> None:
        self.tree.untracked.before_session()

    def after_session(self) -> bytes:
        """Returns the agent's notes, if they are not in the project's own file already."""
        self.tree.untracked.after_session()
        self.note()
        return b""

    def claim(self, item_id: str, attempt: str) -> None:
        """From here on a crash leaves the tree's changes to this item."""
        self.tree.untracked.left_out.clear()
        worktree = None if self.tree.branch else str(self.tree.top)
        self.note(sync=True, item_id=item_id, attempt=attempt, worktree=worktree)

    def release(self) -> None:
        self.journal.close_entry(self.worker)

    def step_back(self) -> None:
        """Stop holding up other workers."""
        return

    def gather(self) -> Work:
        work = self.tree.gather()
        self.note()
        return work

    def bring_back(self, snapshot: str) -> bool:
        """Put saved work into the clean tree. False if it no longer applies."""
        if self.tree.forced:
            return False  # undoing a conflict would take the user's staged edits with it
        in_flux = tuple(self.tree.objects.resolve(snapshot + part) for part in ("^", "^{tree}"))
        self.note(sync=True, in_flux=in_flux)
        self.tree.refresh_index()
        applied = self.tree.apply(snapshot)
        self.note(sync=True, in_flux=None)
        return applied

    def work_in_flux(self) -> Work | None:
        """The work, if the files cannot be trusted to hold exactly that."""
        in_flux = self.journal.entry(self.worker).in_flux
        return in_flux and Work(*in_flux)

    @contextmanager
    def checking(self) -> Iterator[None]:
        """Files that appear meanwhile are not the agent's."""
        self.note(checking=True)
        yield
        self.end_checking()

    def end_checking(self) -> None:
        if self.journal.entry(self.worker).checking:
            self.tree.untracked.keep_by_products(self.tree.scan())
            self.note(checking=False)

    def note(self, *, sync: bool = False, **changes: object) -> None:
        tree = self.tree
        self.journal.update(
            self.worker, sync=sync, base=tree.base, kept=sorted(tree.untracked.kept), **changes
        )

    def hook_refusal(self, landing: Landing, said: str) -> Verdict:
        landing.log.write(f"$ git commit\n{said}\n".encode())
        return Verdict(Outcome.HOOK_FAILED, "A commit hook refused the commit.", said)
