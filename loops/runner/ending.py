"""How a run ends: its state and exit code, which must agree with what happened."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime

from backlog.items import Item
from loops.records.state import RawStatus
from loops.runner.limits.availability import Absence
from loops.runner.stopping import Stop
from projects.errors import Exit
from projects.text import listing


@dataclass(frozen=True)
class Ending:
    status: RawStatus
    exit_code: Exit
    reason: str | None = None
    resets_at: datetime | None = None


def budget_spent(reason: str) -> Ending:
    return Ending("iterations_complete", Exit.LIMIT, reason)


def without_an_agent(absences: Sequence[Absence]) -> Ending:
    """For when no agent is worth waiting for. A limit lifts by itself, so it comes first."""
    limits = [absence for absence in absences if absence.kind == "limit"]
    if not limits:
        return Ending("error", Exit.ERROR, f"{absences[0].reason.rstrip('.')}. {absences[0].hint}")
    first = min(limits, key=lambda limit: limit.until.timestamp() if limit.until else float("inf"))
    return Ending(limit_status(first, "paused_usage_limit"), Exit.LIMIT, first.reason, first.until)


def limit_status(absence: Absence, otherwise: RawStatus) -> RawStatus:
    return "weekly_limit" if absence.kind == "limit" and absence.window == "7d" else otherwise


def told_to_end(stop: Stop) -> Ending | None:
    if stop.error:
        return Ending("error", Exit.ERROR, str(stop.error))
    if stop.signal:
        return Ending("paused", Exit.SUCCESS, f"Interrupted by {stop.signal}.")
    if stop.question:
        return Ending("paused_human", Exit.NEEDS_HUMAN)
    return Ending("paused", Exit.SUCCESS, "Stopped on request.") if stop.asked else None


def out_of_work(
    items: Sequence[Item], unreachable: Sequence[Item], overruns: Sequence[str], review_failed: bool
) -> Ending:
    blocked = [item for item in items if item.status == "blocked"]
    if any(item.needs_human for item in blocked):
        return Ending("paused_human", Exit.NEEDS_HUMAN)
    if over := [item.id for item in blocked if item.id in overruns]:
        return budget_spent(f"Item cost budget reached (item {listing(over)})")
    if review_failed:
        return Ending("complete", Exit.ERROR)
    return Ending("complete", Exit.BLOCKED if blocked or unreachable else Exit.SUCCESS)
