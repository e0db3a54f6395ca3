"""Stores an item's new status, and tells the run's records."""

from typing import Any

from backlog.document import Backlog
from backlog.items import REQUEUED, Item
from loops.records.runs import Attempt, Outcome
from loops.records.state import LastSignal
from loops.runner.attempts.decide import FAILURES, Step
from loops.runner.context import Context
from loops.verdict import Verdict
from projects import clock
from projects.text import printable, tail

_EVENT_TAIL = 500


def done_fields(commit: str | None, *, is_verified: bool) -> dict[str, Any]:
    return REQUEUED | {
        "status": "done",
        "completed_at": clock.stamp(),
        "human_answer": None,
        "human_question": None,
        "saved_work": None,
        "commit": commit,
        "unverified": None if is_verified else True,
    }


def start(run: Context, item_id: str) -> Item | None:
    """The item as it is now, or None if the user has just taken it away."""
    with run.store.edit(passing=True) as backlog:
        if item_id not in backlog or backlog.get(item_id).status != "pending":
            return None
        item = backlog.change(item_id, status="in_progress")
    run.interrupted.discard(item_id)
    _list(run, item_id, None)
    return item


def announce_start(run: Context, item: Item, worker: int) -> None:
    run.recorder.emit(
        "item_selected", itemId=item.id, title=item.title, priority=item.priority, worker=worker
    )


def announce_retry(run: Context, item: Item, verdict: Verdict) -> None:
    if verdict.outcome in FAILURES:
        run.recorder.emit(
            "item_retried",
            itemId=item.id,
            attempt=run.histories[item.id].failures,
            maxRetries=run.options.max_retries,
            reason=verdict.reason,
            stdoutTail=_tail(verdict),
        )
    elif verdict.outcome == Outcome.CONFLICT:
        run.recorder.emit("item_requeued", itemId=item.id, reason=verdict.reason)


def point_at(run: Context, item: Item, ref: str) -> None:
    with run.store.edit() as backlog:
        backlog.change(item.id, saved_work=ref)


def finish(run: Context, item: Item, attempt: Attempt) -> None:
    with run.store.edit() as backlog:
        backlog.change(item.id, **done_fields(attempt.commit, is_verified=not attempt.unverified))
        counts = count_progress(run, backlog)
    _list(run, item.id, "completed_items", "clean")
    if run.options.review or run.options.review_only:
        with run.recorder.lock:
            waiting = run.recorder.state.review_item_ids or []
            run.recorder.update(review_item_ids=[*waiting, item.id])
    run.recorder.emit(
        "item_completed",
        itemId=item.id,
        title=item.title,
        commitSha=attempt.commit,
        filesChanged=attempt.files_changed,
        durationMs=attempt.duration_ms,
        attempt=attempt.number,
        doneCount=counts[0],
        totalCount=counts[1],
        summary=attempt.summary,
        unverified=attempt.unverified or None,
    )
    if attempt.flags:
        run.recorder.emit("item_flagged", itemId=item.id, flags=attempt.flags)


def set_aside(run: Context, item: Item, verdict: Verdict, step: Step) -> None:
    fields: dict[str, Any] = {"saved_work": verdict.saved_work} if verdict.saved_work else {}
    if step == Step.REQUEUE:
        fields["status"] = "pending"
    else:
        fields |= {
            "status": "blocked",
            "blocked_reason": verdict.reason,
            "needs_human": step == Step.ASK or None,
            "deferred": step == Step.DEFER or None,
        }
    with run.store.edit() as backlog:
        backlog.change(item.id, **fields)
    emit = run.recorder.emit
    if step == Step.REQUEUE:
        run.interrupted.add(item.id)
        emit("item_requeued", itemId=item.id, reason=verdict.reason)
    elif step == Step.ASK:
        _list(run, item.id, None, "needs_human")
        if run.options.pause_on_needs_human:
            run.stop.question = run.stop.question or item.id
        emit("needs_human", itemId=item.id, reason=verdict.reason)
    else:
        _list(run, item.id, "deferred_items" if step == Step.DEFER else "blocked_items", "blocked")
        emit("item_blocked", itemId=item.id, reason=verdict.reason, stdoutTail=_tail(verdict))


def count_progress(run: Context, backlog: Backlog) -> tuple[int, int]:
    done, total = sum(item.status == "done" for item in backlog.items), len(backlog.items)
    run.recorder.update(done_count=done, total_count=total)
    return done, total


def _list(run: Context, item_id: str, name: str | None, signal: LastSignal = "clean") -> None:
    """Put the item in one of the state's lists, and in no other."""
    with run.recorder.lock:
        for other in ("completed_items", "blocked_items", "deferred_items"):
            ids = [entry for entry in getattr(run.recorder.state, other) if entry != item_id]
            run.recorder.update(**{other: [*ids, item_id] if other == name else ids})
        run.recorder.update(last_signal=signal)


def _tail(verdict: Verdict) -> str | None:
    return tail(printable(verdict.output), _EVENT_TAIL) or None
