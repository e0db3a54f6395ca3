"""The pure core: what an agent's exit means, and what follows an attempt."""

from dataclasses import dataclass
from enum import Enum, StrEnum, auto

from loops.agents.protocol import FaultKind, Reply
from loops.agents.signals import Signal
from loops.records.runs import Outcome
from loops.verdict import Verdict
from projects.text import duration, listing, one_line

# An agent that fails sooner than this, and says nothing of why, never got to work.
INFRA_FAST_SECONDS = 10


class Cut(Enum):
    """Why rauf ended a session."""

    TIMEOUT = auto()
    SILENCE = auto()
    STOP = auto()
    BUDGET = auto()
    LINGERED = auto()


@dataclass(frozen=True)
class Session:
    reply: Reply
    signal: Signal
    exit_code: int
    seconds: float
    cut: Cut | None = None
    stderr: str = ""


class ExitClass(StrEnum):
    DONE = "done"
    BLOCKED = "blocked"
    NEEDS_HUMAN = "needs_human"
    USAGE_LIMITED = "usage_limited"
    TIMEOUT = "timeout"
    INFRA_ERROR = "infra_error"
    GENUINE_RETRY = "genuine_retry"


class Step(Enum):
    FINISH = auto()
    RETRY = auto()
    # Back to pending with its work kept, at no cost to the item.
    REQUEUE = auto()
    BLOCK = auto()
    DEFER = auto()
    ASK = auto()


# These use up one of the item's attempts.
FAILURES = frozenset(
    {
        Outcome.CHECKS_FAILED,
        Outcome.HOOK_FAILED,
        Outcome.NO_CHANGE,
        Outcome.NO_SIGNAL,
        Outcome.STALLED,
    }
)
# These do not even count as an iteration.
NO_FAULT_OF_THE_ITEM = frozenset({Outcome.USAGE_LIMITED, Outcome.INFRA_ERROR, Outcome.INTERRUPTED})

_STEPS = {
    Outcome.LANDED: Step.FINISH,
    Outcome.BLOCKED: Step.BLOCK,
    Outcome.TIMEOUT: Step.BLOCK,
    Outcome.HELD: Step.BLOCK,
    Outcome.NEEDS_HUMAN: Step.ASK,
    Outcome.CONFLICT: Step.RETRY,
    # Whether the run or the item has spent its budget is settled before the next attempt.
    Outcome.OVER_BUDGET: Step.RETRY,
}


def classify_exit(session: Session) -> ExitClass:
    """A signal outranks everything, and the agent's own error outranks guesses from its exit."""
    fault = session.reply.fault
    if session.signal.kind in ("done", "blocked", "needs_human"):
        return ExitClass(session.signal.kind)
    if fault and fault.kind == FaultKind.USAGE_LIMIT:
        return ExitClass.USAGE_LIMITED
    if fault and fault.kind not in (FaultKind.TOO_LONG, FaultKind.BUDGET):
        return ExitClass.INFRA_ERROR
    if session.cut == Cut.TIMEOUT:
        return ExitClass.TIMEOUT
    crashed = session.exit_code != 0 and not (fault or session.cut)
    if crashed and session.seconds < INFRA_FAST_SECONDS:
        return ExitClass.INFRA_ERROR
    return ExitClass.GENUINE_RETRY


def judge(session: Session, timeout_seconds: float) -> Verdict | None:
    """None when the agent claims to be done, which only the checks can settle."""
    exit_class = classify_exit(session)
    fault = session.reply.fault
    if exit_class == ExitClass.DONE:
        return None
    if exit_class in (ExitClass.BLOCKED, ExitClass.NEEDS_HUMAN):
        return Verdict(Outcome(exit_class), session.signal.reason)
    if session.cut == Cut.STOP:
        return Verdict(Outcome.INTERRUPTED, "The run was stopped.")
    if session.cut == Cut.BUDGET or (fault and fault.kind == FaultKind.BUDGET):
        return Verdict(Outcome.OVER_BUDGET, "The session reached its budget.")
    output = session.reply.message or session.stderr
    if exit_class == ExitClass.TIMEOUT:
        return Verdict(Outcome.TIMEOUT, f"Timed out after {timeout_seconds:g}s", output)
    if exit_class != ExitClass.GENUINE_RETRY:
        said = one_line((session.stderr or output)[-300:], 300)
        crash = f"The agent exited with {session.exit_code}" + (f": {said}" if said else ".")
        return Verdict(
            Outcome(exit_class), one_line(fault.message, 500) if fault else crash, output
        )
    if session.cut == Cut.SILENCE:
        reason = f"The agent fell silent and was ended after {duration(session.seconds)}."
        return Verdict(Outcome.STALLED, reason, output)
    return Verdict(Outcome.NO_SIGNAL, _without_signal(session), output)


def next_step(outcome: Outcome, failures: int, max_attempts: int) -> Step:
    """`failures` includes this attempt, if it is one."""
    if outcome in NO_FAULT_OF_THE_ITEM:
        return Step.REQUEUE
    if outcome not in FAILURES:
        return _STEPS[outcome]
    if failures < max_attempts:
        return Step.RETRY
    return Step.DEFER if outcome in (Outcome.NO_SIGNAL, Outcome.STALLED) else Step.BLOCK


def blocked_reason(verdict: Verdict, failures: int) -> str:
    if verdict.outcome in (Outcome.NO_SIGNAL, Outcome.STALLED):
        return f"No signal after {failures} attempts (deferred by runner)"
    if verdict.outcome in FAILURES and failures > 1:
        return f"Gave up after {failures} attempts. {verdict.reason}"
    return verdict.reason


def _without_signal(session: Session) -> str:
    reason = "The agent ended without a signal."
    if session.reply.fault:
        reason += f" {one_line(session.reply.fault.message, 300)}"
    if session.reply.denied_tools:
        reason += f" It was denied {listing(session.reply.denied_tools, 5)}."
    return reason
