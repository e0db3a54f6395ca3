"""Refs that hold an item's work between its attempts, and what the next agent is told of it."""

from dataclasses import dataclass

from backlog.items import Item
from loops.records.runs import Outcome
from loops.runner.attempts.decide import FAILURES
from loops.verdict import Verdict
from loops.workspaces.tree import SAVED_REFS
from loops.workspaces.worktree import HELD_BRANCHES
from projects.git import Git
from projects.text import one_line, printable

_FAILED = "The last attempt failed: "


@dataclass(frozen=True)
class SavedWork:
    ref: str
    commit: str

    @classmethod
    def find(cls, git: Git, ref: str | None) -> "SavedWork | None":
        # The name comes from a file that anyone can edit, and the ref is deleted in the end.
        if not ref or not ref.startswith((f"{SAVED_REFS}/", f"{HELD_BRANCHES}/")):
            return None
        commit = git.commit_of(ref)
        return cls(ref, commit) if commit else None

    def failure(self, git: Git) -> Verdict | None:
        _, _, body = git("log", "-1", "--format=%B", self.commit, "--").partition("\n\n")
        reason, _, output = body.removeprefix(_FAILED).partition("\n\n")
        return Verdict(Outcome.CHECKS_FAILED, reason, output) if body.startswith(_FAILED) else None

    def diff(self, git: Git) -> str:
        return git("diff-tree", "-p", "-M", f"{self.commit}^", self.commit)

    def delete(self, git: Git) -> None:
        if not self.ref.startswith(HELD_BRANCHES):
            git.ask("update-ref", "-d", self.ref, self.commit)
        elif git.commit_of(self.ref) == self.commit:
            git.ask("branch", "-D", self.ref.removeprefix("refs/heads/"))


def snapshot_message(item: Item, failure: Verdict | None) -> str:
    """Carries the failure to a later run, which has no other memory of it."""
    subject = f"Unfinished work on {one_line(item.id)}: {one_line(item.title)}"
    if failure is None or failure.outcome not in (*FAILURES, Outcome.TIMEOUT):
        return subject
    return printable(f"{subject}\n\n{_FAILED}{one_line(failure.reason, 1000)}\n\n{failure.output}")


def commit_subject(item: Item) -> str:
    return f"[rauf] {one_line(item.id)}: {one_line(item.title, 1000)}"
