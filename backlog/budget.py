"""An iteration cap that fits the work that is waiting."""

import math
from collections.abc import Iterable

from backlog.items import Item
from projects.schema import Record
from projects.text import count

_SAFETY_FACTOR = 1.5
_RETRY_HEADROOM = 5
_SMALLEST_CAP = 20


class Estimate(Record):
    cap: int
    pending: int
    avg_iters: float
    needed: int

    def describe(self) -> str:
        if not self.pending:
            return "no iterations (nothing is pending)"
        floor = f", raised to {self.cap}" if self.cap > self.needed else ""
        return (
            f"{count(self.cap, 'iteration')} ({self.pending:,} pending x {self.avg_iters:.3g} each"
            f" x {_SAFETY_FACTOR} + {_RETRY_HEADROOM} = {self.needed:,}{floor})"
        )


def estimate_iterations(items: Iterable[Item]) -> Estimate:
    estimates = [item.estimated_iterations or 1 for item in items if item.status == "pending"]
    if not estimates:
        return Estimate(cap=0, pending=0, avg_iters=0, needed=0)
    needed = math.ceil(sum(estimates) * _SAFETY_FACTOR) + _RETRY_HEADROOM
    return Estimate(
        cap=max(needed, _SMALLEST_CAP),
        pending=len(estimates),
        avg_iters=sum(estimates) / len(estimates),
        needed=needed,
    )
