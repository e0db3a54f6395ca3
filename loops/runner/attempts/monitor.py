"""Follows one session of an agent: turns what it does into events, and says when to end it."""

import time
from collections import deque
from functools import partial

from loops.agents import protocol
from loops.agents.protocol import Agent, AgentEvent, Usage
from loops.records.runs import Attempt
from loops.records.state import IterationStatus, Spending, Tokens
from loops.runner.attempts.decide import Cut
from loops.runner.attempts.excerpts import Excerpts
from loops.runner.context import Context
from projects import clock
from projects.files import write_json
from projects.text import one_line

_DEFAULT_IDLE_MINUTES = 15
_DEFAULT_STUCK_MS = 300_000
_DEFAULT_TOOL_STUCK_MS = 1_800_000
_LINGER_SECONDS = 3
_TOKEN_EVENT_SECONDS = 5
_STATUS_SECONDS = 1
_TOOL_STATUS_SECONDS = 0.05
_HEARTBEAT_SECONDS = 20
_RECENT_TOOLS = 10


class Monitor:
    def __init__(self, run: Context, attempt: Attempt, agent: Agent) -> None:
        self._run, self._attempt, self._agent = run, attempt, agent
        subject = (
            {"itemId": attempt.item_id} if attempt.item_id else {"itemId": "", "stage": "Review"}
        )
        self.emit = partial(run.recorder.emit, worker=attempt.worker, **subject)
        self.cut: Cut | None = None
        self.usage = Usage()
        self.started = self._last_output = time.monotonic()
        self._last_output_at = attempt.started_at
        self._finished: float | None = None
        self._text = Excerpts(lambda text: self.emit("llm_text", text=text))
        # Open tool calls by id: the name, and when it began.
        self._tools: dict[str, tuple[str, float, str]] = {}
        self._recent_tools: deque[str] = deque(maxlen=_RECENT_TOOLS)
        self._is_stuck = False
        self._tokens_due = self._status_due = 0.0
        self._status_written = -float("inf")

    def heard(self) -> None:
        self._last_output, self._is_stuck = time.monotonic(), False

    def handle(self, event: AgentEvent) -> None:
        match event:
            case protocol.Said(text):
                self._text.add(text)
            case protocol.ToolStarted():
                self._tool_started(event)
            case protocol.ToolEnded(call_id, failed):
                self._tool_ended(call_id, failed=failed or None)
            case protocol.Spent(usage):
                self.spent(usage)
            case protocol.PlanUsage():
                self._run.roster.saw_usage(self._agent.id, event)
            case protocol.Retrying(detail):
                self.emit("llm_retry", detail=one_line(detail))
            case protocol.Finished():
                self._finished = time.monotonic()

    def spent(self, usage: Usage, *, final: bool = False) -> Spending:
        self.usage = usage
        spending = Spending(
            input_tokens=usage.input_tokens,
            output_tokens=usage.output_tokens,
            cost_usd=usage.cost_usd,
            # A session that is cut short never gives its totals.
            partial=bool(self.cut and not self._finished and usage.input_tokens) or None,
        )
        budget = self._run.budget
        (budget.close_session if final else budget.update)(self._attempt.worker, spending)
        self._run.recorder.update(spending=budget.spending)
        if usage.input_tokens is not None and (final or time.monotonic() >= self._tokens_due):
            self._tokens_due = time.monotonic() + _TOKEN_EVENT_SECONDS
            tokens = {"inputTokens": usage.input_tokens, "outputTokens": usage.output_tokens or 0}
            self.emit("llm_token_update", **tokens, costUsd=usage.cost_usd)
        return spending

    def should_stop(self) -> bool:
        now = time.monotonic()
        self._text.tick()
        self._warn_if_stuck(now)
        has_news = self._last_output > self._status_written and now >= self._status_due
        if has_news or now - self._status_written > _HEARTBEAT_SECONDS:
            self.write_status()
        self.cut = self._reason_to_cut(now)
        return self.cut is not None

    def close(self) -> None:
        self._text.flush()
        for call_id in list(self._tools):
            self._tool_ended(call_id, reason="aborted" if self.cut else "reconciled")
        if self._is_shown():
            self._run.layout.iteration_status.unlink(missing_ok=True)

    def write_status(self) -> None:
        now = time.monotonic()
        if self._last_output > self._status_written:
            self._last_output_at = clock.stamp()
        self._status_written, self._status_due = now, now + _STATUS_SECONDS
        if not self._is_shown():
            return
        tool = next(reversed(self._tools.values()), None)
        status = IterationStatus(
            item_id=self._attempt.item_id or "",
            started_at=self._attempt.started_at,
            updated_at=clock.stamp(),
            current_tool=tool[0] if tool else None,
            current_tool_started_at=tool[2] if tool else None,
            recent_tools=list(self._recent_tools),
            tokens=Tokens(input=self.usage.input_tokens or 0, output=self.usage.output_tokens or 0),
            last_activity_at=self._last_output_at,
            stuck_warning=self._is_stuck,
        )
        write_json(self._run.layout.iteration_status, status.to_json(), sync=False)

    def _is_shown(self) -> bool:
        """iteration-status.json has room for one item: the one that state.json calls current."""
        item_id = self._attempt.item_id
        return item_id is not None and item_id == self._run.recorder.state.current_item

    def _reason_to_cut(self, now: float) -> Cut | None:
        run = self._run
        if run.stop.now:
            return Cut.STOP
        if self._finished:
            return Cut.LINGERED if now - self._finished > _LINGER_SECONDS else None
        if now - self.started > run.session_seconds:
            return Cut.TIMEOUT
        if run.budget.overdrawn() or run.budget.is_past_cap(self._attempt.worker):
            return Cut.BUDGET
        minutes = run.options.idle_timeout_minutes or (
            self._agent.streams and _DEFAULT_IDLE_MINUTES
        )
        allowance = minutes * 60 + (self._tool_allowance() if self._tools else 0)
        return Cut.SILENCE if minutes and now - self._last_output > allowance else None

    def _tool_allowance(self) -> float:
        return (self._run.marker.options.tool_stuck_threshold_ms or _DEFAULT_TOOL_STUCK_MS) / 1000

    def _warn_if_stuck(self, now: float) -> None:
        silent_ms = round((now - self._last_output) * 1000)
        threshold = self._run.marker.options.stuck_threshold_ms or _DEFAULT_STUCK_MS
        if self._is_stuck or silent_ms < threshold:
            return
        name, since, _ = next(iter(self._tools.values()), (None, now, ""))
        if name is None or now - since > self._tool_allowance():
            self._is_stuck = True
            running_ms = name and round((now - since) * 1000)
            self.emit(
                "llm_stuck_warning", silentMs=silent_ms, currentTool=name, toolRunningMs=running_ms
            )
            self.write_status()

    def _tool_started(self, call: protocol.ToolStarted) -> None:
        name, detail = one_line(call.name, 100), one_line(call.detail)
        self._finished = None
        self._tools[call.call_id] = name, time.monotonic(), clock.stamp()
        self._recent_tools.append(name)
        self._show_tool(f"{name} {detail}".strip(), call.call_id, name, "start", detail=detail)

    def _tool_ended(self, call_id: str, **details: object) -> None:
        if tool := self._tools.pop(call_id, None):
            still_open = next((name for name, _, _ in reversed(self._tools.values())), None)
            self._show_tool(still_open, call_id, tool[0], "end", **details)

    def _show_tool(
        self, shown: str | None, call_id: str, name: str, phase: str, **details: object
    ) -> None:
        self._text.flush()
        self.emit("llm_tool_activity", toolName=name, phase=phase, toolUseId=call_id, **details)
        self._run.recorder.show_tool(self._attempt.worker, shown)
        self._status_due = self._status_written + _TOOL_STATUS_SECONDS
