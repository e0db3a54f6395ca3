"""What state.json would have said, worked out from DONE and rauf.log."""

import re
from datetime import UTC, datetime, timedelta

from loops.records.state import LastSignal, LoopState, RawStatus
from loops.watching.log import log_tail
from projects import clock
from projects.files import read_text
from projects.layout import Layout

_FRESH = timedelta(seconds=60)
_HEAD_BYTES = 2**16
_TAIL_LINES = 1000

# Each begins an entry, so that words quoted from an agent are not mistaken for one.
_ENTRY = r"^\[([\d :-]+)\] "
_STARTED = re.compile(_ENTRY + r"Loop started \(maxIterations=(\d{1,9})\)", re.M)
_ITERATION = re.compile(_ENTRY + r"--- Iteration (\d{1,9}) / (\d{1,9}) ---", re.M)
_OUTCOME = re.compile(_ENTRY + r"Item \S+ (completed:|blocked:|needs human input)", re.M)
_SIGNALS: dict[str, LastSignal] = {
    "completed:": "clean",
    "blocked:": "blocked",
    "needs human input": "needs_human",
}

_LEADING_WORDS: dict[str, RawStatus] = {
    "cancel": "paused",
    "interrupted": "paused",
    "iterations_complete": "iterations_complete",
    "paused_human": "paused_human",
    "paused_usage_limit": "paused_usage_limit",
    "weekly_limit": "weekly_limit",
    "error": "error",
}
_WORDS_ANYWHERE: dict[str, RawStatus] = {
    "human": "paused_human",
    "limit": "limit_reached",
    "error": "error",
}


def state_from_log(layout: Layout) -> LoopState | None:
    """None if no run has left a log. Counts that the log does not give are 0."""
    try:
        with layout.log.open("rb") as file:
            head = file.read(_HEAD_BYTES).decode("utf-8-sig", "replace")
        touched = datetime.fromtimestamp(layout.log.stat().st_mtime, UTC)
    except FileNotFoundError:
        return None
    tail = "\n".join(log_tail(layout.log, _TAIL_LINES))
    state = LoopState(
        status="running" if clock.now() - touched < _FRESH else "paused",
        iteration=0,
        max_iterations=0,
        current_item=None,
        last_signal=None,
        started_at=None,
        updated_at=clock.stamp(touched),
        completed_items=[],
        blocked_items=[],
        error=None,
    )
    # The log holds every run. The last start in its tail is that of the newest.
    starts = list(_STARTED.finditer(tail))
    if started := starts[-1] if starts else _STARTED.search(head):
        moment = clock.parse(started[1])
        state.started_at = clock.stamp(moment) if moment else None
        state.max_iterations = int(started[2])
    this_run = tail[starts[-1].end() :] if starts else tail
    if iterations := _ITERATION.findall(this_run):
        state.iteration, state.max_iterations = map(int, iterations[-1][1:])
    if outcomes := _OUTCOME.findall(this_run):
        state.last_signal = _SIGNALS[outcomes[-1][1]]
    if layout.done.exists():
        _apply_done(state, read_text(layout.done).strip())
    return state


def _apply_done(state: LoopState, text: str) -> None:
    word, _, rest = text.partition(":")
    # Item ids are no evidence of how the run ended.
    words = re.sub(r"items=\S+", "", text.lower())
    found = [status for part, status in _WORDS_ANYWHERE.items() if part in words]
    state.status = _LEADING_WORDS.get(word.lower()) or (found[0] if found else "complete")
    if state.status == "error":
        state.error = (rest or text).strip().partition("\n")[0]
    elif state.status in ("paused_usage_limit", "weekly_limit"):
        reset = rest.strip().partition(" ")[0]
        state.sleep_until = reset if clock.parse(reset) else None
