"""One attempt at an item: a fresh agent, then rauf's own checks and the commit."""

from collections.abc import Callable
from dataclasses import replace

from backlog.items import Item
from loops.records.appending import OutputLog
from loops.records.runs import Attempt, Outcome
from loops.runner.attempts.checks import check_commands
from loops.runner.attempts.prompt import Situation, item_prompt
from loops.runner.attempts.saved_work import commit_subject
from loops.runner.attempts.session import run_session
from loops.runner.context import Context
from loops.runner.limits.roster import Choice
from loops.verdict import Verdict
from loops.workspaces.diffs import Diff, write_diff
from loops.workspaces.tree import Work
from loops.workspaces.workspace import Landing, Workspace
from projects.text import listing

_DEFAULT_FILE_THRESHOLD = 300
_BUILD_OUTPUT_SAMPLE = 5
# After this many lost races an item holds the merge queue, so that it cannot lose again.
_STARVING_RACES = 1


def make_attempt(
    run: Context,
    workspace: Workspace,
    item: Item,
    attempt: Attempt,
    choice: Choice,
    situation: Situation,
) -> tuple[Verdict, bool]:
    """The verdict, and whether the tree holds edits. Fills in `attempt` as it goes."""
    commands = check_commands(run.marker, item)
    prompt = item_prompt(run.layout, run.store.read(), item, commands, situation)
    session, verdict = run_session(run, workspace, attempt, choice, prompt)
    attempt.summary = session.signal.summary or None
    work = workspace.gather()
    diff = _record_diff(run, workspace, attempt, work, commands)
    if work.obstacle:
        raise work.obstacle
    if verdict is None and not work.paths and not item.commands:
        reason = "The agent said that it was done, but changed nothing."
        verdict = Verdict(Outcome.NO_CHANGE, reason, session.reply.message)
    verdict = verdict or _land(run, workspace, item, attempt, work, commands)
    if left_out := sorted(workspace.tree.untracked.left_out):
        attempt.flags.append(
            f"was checked with files that its commit lacks: {listing(left_out, 5)}"
        )
    if verdict.outcome == Outcome.LANDED:
        _warn_of_bulk(run, item, verdict, diff)
    elif verdict.outcome == Outcome.CHECKS_FAILED and not work.paths:
        verdict = replace(verdict, reason=f"The agent changed nothing, and {verdict.reason}")
    return verdict, bool(work.paths) and not verdict.saved_work


def _land(
    run: Context,
    workspace: Workspace,
    item: Item,
    attempt: Attempt,
    work: Work,
    commands: list[str],
) -> Verdict:
    paragraphs = [commit_subject(item), attempt.summary]
    if not commands:
        paragraphs.append("Unverified: there was no check to run.")
    with OutputLog(run.recorder.files.attempt(attempt.name).checks) as log:
        checks = run.checks(commands, workspace, log, attempt)

        def check(is_moot: Callable[[], bool]) -> Verdict | None:
            failure = checks.run(is_moot)
            # Recorded now, for a crash that comes after the commit.
            attempt.checks = checks.results
            run.recorder.record(attempt)
            return failure

        landing = Landing(
            item_id=item.id,
            name=run.ref_name(attempt.name),
            message="\n\n".join(filter(None, paragraphs)),
            check=check,
            log=log,
            enter_phase=lambda phase: run.recorder.enter(workspace.worker, phase),
            starving=run.histories[item.id].lost_races >= _STARVING_RACES,
        )
        return workspace.land(work, landing)


def _record_diff(
    run: Context, workspace: Workspace, attempt: Attempt, work: Work, commands: list[str]
) -> Diff:
    diff = Diff()
    if work.paths:
        patch = run.recorder.files.attempt(attempt.name).diff
        diff = write_diff(workspace.tree.objects, work, patch)
    attempt.files_changed = len(diff.files)
    attempt.insertions, attempt.deletions = diff.insertions, diff.deletions
    attempt.flags = diff.flags(commands)
    return diff


def _warn_of_bulk(run: Context, item: Item, verdict: Verdict, diff: Diff) -> None:
    options = run.marker.options
    threshold = options.commit_warn_file_threshold or _DEFAULT_FILE_THRESHOLD
    build_output = [] if options.commit_warn_build_output is False else diff.build_output
    found = {"build_output": build_output, "large_commit": diff.written_count > threshold}
    if reasons := [reason for reason, is_so in found.items() if is_so]:
        run.recorder.emit(
            "commit_warning",
            itemId=item.id,
            commitSha=verdict.commit,
            filesChanged=len(diff.files),
            reasons=reasons,
            buildOutputCount=len(build_output),
            buildOutputSample=build_output[:_BUILD_OUTPUT_SAMPLE],
            fileThreshold=threshold,
        )
