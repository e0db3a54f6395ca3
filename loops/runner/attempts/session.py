"""One session of an agent in a workspace, and the undoing of what it may not do."""

import math
import time

from loops.agents.protocol import FaultKind, Request
from loops.agents.signals import defuse, parse_signal
from loops.processes.supervisor import Command
from loops.records.appending import OutputLog
from loops.records.runs import Attempt, Outcome
from loops.runner.attempts.decide import Cut, Session, judge
from loops.runner.attempts.monitor import Monitor
from loops.runner.context import Context, attempt_env
from loops.runner.limits.roster import Choice
from loops.verdict import Verdict
from loops.workspaces.bookkeeping import restore_deleted
from loops.workspaces.reflog import LABEL_ENV
from loops.workspaces.workspace import Workspace
from projects.files import write_atomic

_STDERR_TAIL_BYTES = 4000
_UNATTENDED = {"FORGE_INTERACTION": "non-interactive"}
_NO_REVIEW_HOOK = {"ENABLE_CODE_SECURITY_REVIEW": "0"}


def run_session(
    run: Context, workspace: Workspace, attempt: Attempt, choice: Choice, prompt: str
) -> tuple[Session, Verdict | None]:
    """The verdict is None if the agent claims to be done."""
    run.recorder.enter(workspace.worker, "agent" if attempt.item_id else "review", attempt)
    run.recorder.flush()
    workspace.before_session(run.guards.notes.settle())
    try:
        session = _run_agent(run, workspace, attempt, choice, defuse(prompt))
    finally:
        _undo_tampering(run, workspace)
        run.guards.notes.settle(workspace.after_session())
    verdict = judge(session, run.session_seconds)
    fault = session.reply.fault
    if not verdict or verdict.outcome not in (Outcome.USAGE_LIMITED, Outcome.INFRA_ERROR):
        run.roster.worked(choice.agent.id)
    elif fault and fault.kind == FaultKind.MODEL and choice.is_items_own_model:
        verdict = Verdict(Outcome.BLOCKED, f"Its model, {choice.model}, failed: {verdict.reason}")
    else:
        run.roster.failed(choice.agent.id, fault, verdict.reason)
    return session, verdict


def _undo_tampering(run: Context, workspace: Workspace) -> None:
    recorder = run.recorder
    edited_before = set(run.guards.shelter.edited)
    warnings = run.guards.settle()
    workspace.tree.untracked.left_out |= run.guards.shelter.edited - edited_before
    if recorder.restore():
        warnings.append("The records of earlier runs were deleted during this run.")
        if not run.options.isolated:
            restore_deleted(workspace.tree.git, workspace.tree.own)
    for warning in warnings:
        recorder.warn(warning)


def _run_agent(
    run: Context, workspace: Workspace, attempt: Attempt, choice: Choice, prompt: str
) -> Session:
    command = _command(run, workspace, attempt, choice, prompt)
    files = run.recorder.files.attempt(attempt.name)
    reader, monitor = choice.agent.reader(), Monitor(run, attempt, choice.agent)
    provider = choice.agent.id
    minutes = math.ceil(run.session_seconds / 60)
    monitor.emit("llm_spawned", provider=provider, model=choice.model, timeoutMinutes=minutes)
    monitor.write_status()
    with OutputLog(files.output) as output, OutputLog(files.errors) as errors:

        def on_output(chunk: bytes) -> None:
            monitor.heard()
            output.write(chunk)
            for event in reader.feed(chunk):
                monitor.handle(event)

        def on_errors(chunk: bytes) -> None:
            monitor.heard()
            errors.write(chunk)

        code = workspace.supervisor.run(command, monitor.should_stop, on_output, on_errors)
        stderr = errors.tail(_STDERR_TAIL_BYTES)
    seconds = time.monotonic() - monitor.started
    monitor.close()
    if not files.prompt.exists():
        write_atomic(files.prompt, prompt.encode(), sync=False)
    reply = reader.finish(code, stderr)
    attempt.spending = monitor.spent(reply.usage, final=True)
    signal = parse_signal(reply.message)
    monitor.emit(
        "llm_exited",
        provider=provider,
        exitCode=code,
        timedOut=monitor.cut == Cut.TIMEOUT,
        durationMs=round(seconds * 1000),
    )
    monitor.emit("signal_parsed", signal=signal.kind, reason=signal.reason or None)
    return Session(reply, signal, code, seconds, monitor.cut, stderr)


def _command(
    run: Context, workspace: Workspace, attempt: Attempt, choice: Choice, prompt: str
) -> Command:
    prompt_file = run.recorder.files.attempt(attempt.name).prompt
    prompt_file.parent.mkdir(parents=True, exist_ok=True)
    prompt_file.write_bytes(prompt.encode())
    env = workspace.env | attempt_env(workspace.worker, attempt) | _UNATTENDED | LABEL_ENV
    if run.options.suppress_iteration_review:
        env |= _NO_REVIEW_HOOK
    item_cost = run.histories[attempt.item_id].cost_usd if attempt.item_id else 0
    cap = run.budget.open_session(workspace.worker, item_cost)
    launch = choice.agent.launch(
        Request(prompt, prompt_file, workspace.folder, env, choice.model, run.options.sandbox, cap)
    )
    stdin = prompt_file if launch.prompt_on_stdin else None
    return Command(launch.argv, launch.env, workspace.folder, stdin)
