"""A worker's time with one item: attempts until it lands or must be set aside."""

from dataclasses import replace

from backlog.items import Item
from loops.records.runs import Attempt, Outcome
from loops.runner.attempts import outcomes
from loops.runner.attempts.attempt import make_attempt
from loops.runner.attempts.decide import (
    FAILURES,
    NO_FAULT_OF_THE_ITEM,
    Step,
    blocked_reason,
    next_step,
)
from loops.runner.attempts.prompt import Situation
from loops.runner.attempts.saved_work import SavedWork, snapshot_message
from loops.runner.context import Context, History, file_name
from loops.runner.limits.roster import Choice
from loops.verdict import Verdict
from loops.workspaces.hooked import StoppedError
from loops.workspaces.workspace import Workspace
from projects.errors import Code, RaufError, explain_failure
from projects.text import one_line

# Holding the queue beats other items, but not a user who keeps committing.
_MAX_LOST_RACES = 10


def work_item(run: Context, workspace: Workspace, item_id: str) -> None:
    run.recorder.enter(workspace.worker, "setup")
    workspace.prepare()
    workspace.claim(item_id, f"{file_name(item_id)}-0")
    if item := outcomes.start(run, item_id):
        _ItemWork(run, workspace, item).see_through()
    else:
        workspace.release()


class _ItemWork:
    def __init__(self, run: Context, workspace: Workspace, item: Item) -> None:
        self.run, self.workspace, self.item = run, workspace, item
        self.history = run.histories[item.id]
        self.attempt: Attempt | None = None
        # Saved work that the item's commit will make needless.
        self.superseded: list[SavedWork] = []
        self.unapplied: SavedWork | None = None
        self.has_edits = False

    def see_through(self) -> None:
        try:
            self._bring_back()
            verdict, step = self._make_attempts()
        except StoppedError:
            verdict, step = Verdict(Outcome.INTERRUPTED, "The run was stopped."), Step.REQUEUE
        except Exception as failure:  # noqa: BLE001 - the work is saved, and the run halts
            self.run.stop.halt(failure)
            reason = one_line(explain_failure(failure).message, 500)
            verdict, step = Verdict(Outcome.INTERRUPTED, reason), Step.REQUEUE
        if step == Step.FINISH:
            self._finish(verdict)
        else:
            self._set_aside(verdict, step)

    def _bring_back(self) -> None:
        git = self.workspace.tree.git
        saved = SavedWork.find(git, self.item.saved_work)
        if saved is None:
            return
        self.history.last_failure = self.history.last_failure or saved.failure(git)
        self.has_edits = self.workspace.bring_back(saved.commit)
        if self.has_edits:
            self.superseded.append(saved)
        else:
            self.unapplied = saved

    def _make_attempts(self) -> tuple[Verdict, Step]:
        run, history = self.run, self.history
        verdict = Verdict(Outcome.INTERRUPTED, "It could not start.")
        while True:
            cap = run.options.max_item_cost
            if cap and history.cost_usd >= cap:
                run.budget.overruns.append(self.item.id)
                reason = f"It has cost ${history.cost_usd:.2f}, and --max-item-cost is ${cap:.2f}."
                return replace(verdict, outcome=Outcome.OVER_BUDGET, reason=reason), Step.DEFER
            choice = run.roster.choose(self.item, has_failed=history.failures > 0)
            if run.stop.no_new_attempts or not isinstance(choice, Choice):
                return verdict, Step.REQUEUE
            if (iteration := run.budget.take_iteration()) is None:
                return verdict, Step.REQUEUE
            self._close_attempt(verdict)
            verdict = self._make_attempt(choice, iteration)
            step = self._account_for(verdict)
            if step != Step.RETRY:
                return verdict, step
            outcomes.announce_retry(run, self.item, verdict)

    def _make_attempt(self, choice: Choice, iteration: int) -> Verdict:
        run, history, workspace = self.run, self.history, self.workspace
        run.recorder.update(iteration=iteration, last_signal="clean")
        run.recorder.emit(
            "iteration_start", iteration=iteration, maxIterations=run.budget.max_iterations
        )
        if self.attempt is None:
            outcomes.announce_start(run, self.item, workspace.worker)
        self.attempt = run.new_attempt(self.item, history.attempts + 1, workspace.worker, choice)
        workspace.note(attempt=self.attempt.name)
        git = workspace.tree.git
        situation = Situation(
            last_failure=history.last_failure,
            red_baseline=run.red_baseline,
            has_earlier_edits=self.has_edits,
            earlier_diff=self.unapplied.diff(git) if self.unapplied and not self.has_edits else "",
        )
        verdict, self.has_edits = make_attempt(
            run, workspace, self.item, self.attempt, choice, situation
        )
        history.cost_usd += self.attempt.spending.cost_usd or 0
        if saved := SavedWork.find(git, verdict.saved_work):
            self.unapplied = saved
            self.superseded.append(saved)
            outcomes.point_at(run, self.item, saved.ref)
        return verdict

    def _account_for(self, verdict: Verdict) -> Step:
        run, history, outcome = self.run, self.history, verdict.outcome
        if outcome in NO_FAULT_OF_THE_ITEM or outcome == Outcome.CONFLICT:
            run.budget.refund_iteration()
            run.recorder.update(iteration=run.budget.iterations)
        history.attempts += outcome not in NO_FAULT_OF_THE_ITEM
        history.failures += outcome in FAILURES
        history.lost_races += outcome == Outcome.CONFLICT
        if outcome in (*FAILURES, Outcome.CONFLICT, Outcome.TIMEOUT):
            history.last_failure = verdict
        if history.lost_races >= _MAX_LOST_RACES and outcome == Outcome.CONFLICT:
            return Step.DEFER
        return next_step(outcome, history.failures, run.options.max_retries)

    def _finish(self, verdict: Verdict) -> None:
        assert self.attempt
        run, workspace = self.run, self.workspace
        self._close_attempt(verdict)
        outcomes.finish(run, self.item, self.attempt)
        workspace.release()
        run.red_baseline = None
        for saved in self.superseded:
            saved.delete(workspace.tree.git)
        workspace.tidy(run.ref_name(f"{self.attempt.name}-leftover"))

    def _set_aside(self, verdict: Verdict, step: Step) -> None:
        run, workspace = self.run, self.workspace
        ref = verdict.saved_work
        if verdict.outcome != Outcome.HELD:
            name = run.ref_name(workspace.journal.entry(workspace.worker).attempt)
            message = snapshot_message(self.item, self.history.last_failure)
            ref = workspace.set_aside(name, message) or ref
        verdict = replace(verdict, saved_work=ref)
        self._close_attempt(verdict)
        reason = blocked_reason(verdict, self.history.failures)
        outcomes.set_aside(run, self.item, replace(verdict, reason=reason), step)
        workspace.release()
        if step == Step.REQUEUE:
            return
        # If the user unblocks it during this run, it gets its attempts anew.
        run.histories[self.item.id] = History(
            self.history.attempts, last_failure=self.history.last_failure
        )
        if run.red_baseline:
            run.stop.halt(_still_red(run.red_baseline, self.item))

    def _close_attempt(self, verdict: Verdict) -> None:
        if self.attempt:
            self.run.close_attempt(self.attempt, verdict)


def _still_red(baseline: Verdict, item: Item) -> RaufError:
    return RaufError(
        Code.AGENT_ERROR,
        f"The checks failed before any work, and item {item.id} did not put that right: "
        f"{baseline.reason}",
        "Make them pass, or change them with `rauf profile set`, then run "
        "`rauf resume --retry-blocked`.",
    )
