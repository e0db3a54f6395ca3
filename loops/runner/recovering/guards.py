"""All that keeps rauf's files and the user's untracked ones safe while a run lasts."""

import math
from dataclasses import dataclass

from backlog.store import Store
from loops.workspaces.notes import Notes
from loops.workspaces.shelter import Shelter
from projects import guard
from projects.layout import Layout


@dataclass(frozen=True)
class Guards:
    layout: Layout
    store: Store
    notes: Notes
    shelter: Shelter

    @classmethod
    def of(cls, layout: Layout) -> "Guards":
        """They take up whatever a dead run has left."""
        return cls(layout, Store(layout), Notes(layout), Shelter(layout))

    def protect(self, in_checkout: bool, untracked: list[str]) -> None:
        self.store.protect()
        self.notes.protect()
        # When agents work elsewhere, an edit in the checkout is the user's.
        if in_checkout:
            instructions = [self.layout.instructions(name) for name in ("RAUF.md", "REVIEW.md")]
            guard.protect(self.layout, [self.layout.marker, *instructions])
            self.shelter.take_in(untracked)

    def settle(self, spare_after: float = math.inf) -> list[str]:
        """Undo what may not stand, and return the warnings. Later edits are the user's."""
        warnings = [*guard.undo_edits(self.layout, spare_after), *self.store.settle()]
        self.notes.settle()
        return warnings + self.shelter.inspect()

    def release(self) -> list[str]:
        warnings = self.store.release()
        guard.release(self.layout)
        self.notes.release()
        self.shelter.close()
        return warnings
