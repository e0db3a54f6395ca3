"""Moves the run's branch forward under a user who may be working in the checkout."""

import os
import time
from dataclasses import dataclass, replace

from loops.workspaces.hooked import HookedGit, StoppedError
from loops.workspaces.tree import Tree
from projects.errors import Code, RaufError
from projects.layout import git_dir

_FAST_FORWARD = (
    "merge",
    "-q",
    "--ff-only",
    "--no-squash",
    "--no-autostash",
    "--no-overwrite-ignore",
    "--no-verify-signatures",
)
# An editor's own git calls take the index's lock for an instant.
_TRIES = 3
_PAUSE_SECONDS = 0.1


class BranchMovedError(Exception):
    """Someone else has committed since the commit was built."""


@dataclass(frozen=True)
class Branch:
    name: str
    checkout: Tree

    def tip(self) -> str:
        tip = self.checkout.objects.resolve(f"refs/heads/{self.name}")
        if tip is None:
            raise RaufError(
                Code.GIT_ERROR,
                f"The branch {self.name} was deleted or renamed during the run.",
                "Check out the branch to work on, then run `rauf resume`.",
            )
        return tip

    def advance(self, parent: str, commit: str, hooked: HookedGit) -> str | None:
        """Returns git's complaint if the user's uncommitted work is in the way."""
        try:
            return self._advance(
                parent, commit, replace(hooked, git=self.checkout.git, settings=())
            )
        except (StoppedError, RaufError):
            # A post-merge hook that is cut short runs when the branch has already moved.
            if self.tip() == commit:
                return None
            raise

    def _advance(self, parent: str, commit: str, hooked: HookedGit) -> str | None:
        complaint = ""
        for tries in range(_TRIES):
            time.sleep(_PAUSE_SECONDS * tries)
            self.checkout.unlock_index()
            tip = self.tip()
            if tip == commit:
                return None
            if tip != parent:
                raise BranchMovedError
            if self._is_checked_out():
                code, complaint = hooked.run(*_FAST_FORWARD, commit)
            else:
                # Unlike update-ref, this refuses a branch that is being rebased or used elsewhere.
                code, complaint = hooked.run("fetch", "-q", ".", f"{commit}:refs/heads/{self.name}")
            if code == 0:
                return None
        return complaint

    def _is_checked_out(self) -> bool:
        # Landings take turns, so a saved process counts. With reftable, only git knows.
        head = os.fsdecode((git_dir(self.checkout.top) / "HEAD").read_bytes())
        return head == f"ref: refs/heads/{self.name}\n" or self.checkout.git.branch() == self.name
