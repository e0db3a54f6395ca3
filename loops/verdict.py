"""What came of an attempt."""

from dataclasses import dataclass

from loops.records.runs import Outcome


@dataclass(frozen=True)
class Verdict:
    outcome: Outcome
    # One sentence, for people and for the next attempt.
    reason: str = ""
    # The end of the output that shows why.
    output: str = ""
    commit: str | None = None
    # A ref with the attempt's work, when that is no longer in the tree.
    saved_work: str | None = None
