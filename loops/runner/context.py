"""What the workers of one run share."""

import hashlib
import re
import threading
from collections import Counter, defaultdict
from collections.abc import Sequence
from contextlib import nullcontext
from dataclasses import dataclass, field
from functools import partial

from backlog.items import Item
from backlog.store import Store
from loops.options import RunOptions
from loops.records.appending import OutputLog
from loops.records.runs import Attempt
from loops.runner.attempts.checks import Checks, check_commands
from loops.runner.limits.budget import Budget
from loops.runner.limits.roster import Choice, Roster
from loops.runner.recorder import Recorder
from loops.runner.recovering.guards import Guards
from loops.runner.stopping import Stop
from loops.verdict import Verdict
from loops.workspaces.workspace import Workspace
from projects import clock
from projects.layout import Layout
from projects.marker import Marker

_DEFAULT_SESSION_MINUTES = 60


@dataclass
class History:
    """An item's attempts in this run, which go on across waits for an agent."""

    attempts: int = 0
    failures: int = 0
    lost_races: int = 0
    cost_usd: float = 0
    last_failure: Verdict | None = None


@dataclass
class Context:
    layout: Layout
    options: RunOptions
    # As it stood when the run began.
    marker: Marker
    guards: Guards
    recorder: Recorder
    roster: Roster
    budget: Budget
    stop: Stop
    # How the checks failed before any work, until an item turns them green.
    red_baseline: Verdict | None = None
    # Items whose work was cut short, which go first.
    interrupted: set[str] = field(default_factory=set)
    histories: defaultdict[str, History] = field(default_factory=lambda: defaultdict(History))
    _is_stop_announced: bool = False
    _sessions: Counter[str] = field(default_factory=Counter)
    _check_turn: threading.Lock = field(default_factory=threading.Lock)

    @property
    def store(self) -> Store:
        return self.guards.store

    @property
    def verify(self) -> list[str]:
        return check_commands(self.marker)

    @property
    def session_seconds(self) -> float:
        minutes = self.options.session_timeout_minutes or self.marker.options.session_timeout
        return round((minutes or _DEFAULT_SESSION_MINUTES) * 60, 3)

    def new_attempt(self, item: Item | None, number: int, worker: int, choice: Choice) -> Attempt:
        """Without an item, it is the reviewer's."""
        slug = file_name(item.id) if item else "_review"
        self._sessions[slug] += 1
        attempt = Attempt(
            run_id=self.recorder.run.id,
            name=f"{slug}-{self._sessions[slug]}",
            item_id=item.id if item else None,
            title=item.title if item else "Review",
            number=number,
            worker=worker,
            agent=choice.agent.id,
            model=choice.model,
            started_at=clock.stamp(),
        )
        self.recorder.record(attempt)
        return attempt

    def close_attempt(self, attempt: Attempt, verdict: Verdict) -> None:
        started = clock.parse(attempt.started_at) or clock.now()
        attempt.duration_ms = round((clock.now() - started).total_seconds() * 1000)
        attempt.outcome, attempt.reason = verdict.outcome, verdict.reason or None
        attempt.commit, attempt.saved_work = verdict.commit, verdict.saved_work
        self.recorder.record(attempt)

    def checks(
        self, commands: Sequence[str], workspace: Workspace, log: OutputLog, of: Attempt | str
    ) -> Checks:
        """`of` is the attempt, or the name of a stage that belongs to no item."""
        attempt = None if isinstance(of, str) else of
        subject = {"itemId": attempt.item_id} if attempt else {"stage": of}
        return Checks(
            commands,
            workspace,
            log,
            self.options.check_timeout_minutes * 60,
            partial(self.recorder.emit, worker=workspace.worker, **subject),
            attempt_env(workspace.worker, attempt),
            self._check_turn if self.options.serial_checks and of != "Set-up" else nullcontext(),
        )

    def announce_stop(self) -> None:
        """Answer the first Ctrl-C, which may take a long time to have its effect."""
        if self.stop.asked and not (self.stop.now or self._is_stop_announced):
            self._is_stop_announced = True
            message = (
                "Stopping after the work in hand. For at once: Ctrl-C or `rauf loop stop --now`."
            )
            self.recorder.emit("notice", message=message)

    def ref_name(self, name: str) -> str:
        return f"{self.recorder.run.id}/{name}"


def attempt_env(worker: int, attempt: Attempt | None) -> dict[str, str]:
    return {
        "RAUF_ITEM_ID": (attempt and attempt.item_id) or "",
        "RAUF_ATTEMPT": str(attempt.number if attempt else 0),
        "RAUF_WORKER": str(worker),
    }


def file_name(item_id: str) -> str:
    """An id, which may be any text, as a name that is safe for a folder and for a ref."""
    if re.fullmatch(r"[A-Za-z0-9][A-Za-z0-9-]*", item_id):
        return item_id
    digest = hashlib.sha256(item_id.encode()).hexdigest()[:8]
    return f"{re.sub(r'[^A-Za-z0-9]+', '_', item_id)[:40]}_{digest}"
