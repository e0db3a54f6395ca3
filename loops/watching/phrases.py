"""How figures read, in the terminal, in reports and on the dashboard."""

from loops.records.state import Lane, Spending
from loops.records.wording import local_time
from loops.watching.needs import BacklogSummary
from projects import clock
from projects.text import duration


def cost(spending: Spending | None) -> str:
    if spending is None or spending.cost_usd is None:
        return "unknown"
    amount = spending.cost_usd
    # A few tenths of a cent must not read as nothing.
    figure = f"${amount:.4f}" if 0 < amount < 0.01 else f"${amount:,.2f}"
    return f"at least {figure}" if spending.partial else figure


def tokens(spending: Spending | None) -> str:
    if spending is None or (spending.input_tokens is None and spending.output_tokens is None):
        return "unknown"
    figures = f"{_short(spending.input_tokens)} in, {_short(spending.output_tokens)} out"
    return f"at least {figures}" if spending.partial else figures


def spent(spending: Spending | None) -> str:
    return f"tokens {tokens(spending)} · cost {cost(spending)}"


def backlog_counts(summary: BacklogSummary) -> str:
    parts = {
        "in progress": summary.in_progress,
        "pending": summary.pending - summary.unreachable,
        "waiting for an answer": summary.needs_human,
        "blocked": summary.blocked - summary.needs_human - summary.deferred,
        "deferred": summary.deferred,
        "unreachable": summary.unreachable,
    }
    rest = "".join(f", {number:,} {name}" for name, number in parts.items() if number)
    return f"{summary.done:,} of {summary.total:,} done{rest}"


def lane_subject(lane: Lane) -> str:
    retry = f"(attempt {lane.attempt})" if (lane.attempt or 1) > 1 else ""
    return " ".join(part for part in (lane.item_id, retry, lane.title) if part)


def since(stamp: str | None) -> str:
    moment = clock.parse(stamp)
    return whole_seconds((clock.now() - moment).total_seconds()) if moment else ""


def countdown(stamp: str) -> str:
    """A time with how far off it is, such as `Sat 02 Jan 15:00 UTC, in 2h 05m`."""
    moment = clock.parse(stamp)
    left = (moment - clock.now()).total_seconds() if moment else 0
    return local_time(stamp) + (f", in {whole_seconds(left)}" if left > 0 else "")


def whole_seconds(seconds: float) -> str:
    """A duration for a display that ticks."""
    return duration(seconds) if seconds >= 10 else f"{max(0, int(seconds))}s"


def _short(number: int | None) -> str:
    if number is None:
        return "unknown"
    if number < 10_000:
        return f"{number:,}"
    return f"{number / 1000:.0f}k" if number < 999_500 else f"{number / 1e6:,.1f}M"
