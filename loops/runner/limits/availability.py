"""When an agent that has failed may be tried again. Pure: the time is passed in."""

from dataclasses import dataclass
from datetime import datetime, timedelta
from typing import Literal

from loops.agents.protocol import Fault, FaultKind, Window

RESET_MARGIN = timedelta(seconds=60)

_WINDOWS: dict[Window, timedelta] = {"5h": timedelta(hours=5), "7d": timedelta(days=7)}
# A run that would sleep longer than a night pauses instead, and frees the tree.
_LONGEST_SLEEP = timedelta(hours=12)
# Waits in a row, in minutes. Those for a limit with no usable time outlast a 5-hour window.
_LIMIT_BACK_OFF = (1, 2, 5, 10, 20, *[30] * 10)
_OUTAGE_BACK_OFF = (0.5, 1, 2, 5, 10, 15, 15, 15)

_HINTS = {
    FaultKind.LOGIN: "Log the agent in, then run `rauf resume`.",
    FaultKind.CREDIT: "Add credit, then run `rauf resume`.",
    FaultKind.MODEL: "Run `rauf resume --model MODEL` with one that exists.",
}
_HINT = "Put that right, then run `rauf resume`."


@dataclass(frozen=True)
class Absence:
    """Why an agent cannot be used. With `until` and `worth_waiting`, the run may sleep."""

    kind: Literal["limit", "outage", "broken"]
    reason: str
    until: datetime | None = None
    worth_waiting: bool = False
    window: Window = "5h"
    hint: str = _HINT

    def is_over(self, now: datetime) -> bool:
        return self.until is not None and now >= self.until


def absence_after(fault: Fault, name: str, strikes: int, now: datetime) -> Absence:
    """`strikes` counts the faults in a row before this one."""
    reason = f"{name}: {fault.message}"
    if fault.kind == FaultKind.USAGE_LIMIT:
        return _limited(fault, reason, strikes, now)
    if fault.kind != FaultKind.OUTAGE:
        return Absence("broken", reason, hint=_HINTS.get(fault.kind, _HINT))
    if strikes >= len(_OUTAGE_BACK_OFF):
        return Absence("broken", f"{name} has been down for an hour: {fault.message}")
    return Absence("outage", reason, now + timedelta(minutes=_OUTAGE_BACK_OFF[strikes]), True)


def _limited(fault: Fault, reason: str, strikes: int, now: datetime) -> Absence:
    if strikes >= len(_LIMIT_BACK_OFF):
        return Absence("limit", reason, window=fault.window)
    until = now + timedelta(minutes=_LIMIT_BACK_OFF[strikes])
    if fault.resets_at:
        # A time beyond the window's length has been read in the wrong zone.
        announced = min(fault.resets_at, now + _WINDOWS[fault.window]) + RESET_MARGIN
        until = announced if announced > (until if strikes else now) else until
    return Absence("limit", reason, until, until - now <= _LONGEST_SLEEP, fault.window)
