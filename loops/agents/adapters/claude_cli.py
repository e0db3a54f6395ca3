"""Claude Code."""

import json
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import replace
from pathlib import Path

from loops.agents import faults
from loops.agents.json_lines import Json, JsonReader, whole_message
from loops.agents.program import ProgramAgent, ask, model_flag
from loops.agents.protocol import (
    AgentEvent,
    Fault,
    FaultKind,
    Finished,
    PlanUsage,
    Reader,
    Readiness,
    Reply,
    Request,
    Spent,
    Usage,
    Window,
)
from loops.agents.resets import from_epoch
from loops.agents.signals import parse_signal

WINDOWS: dict[str, Window] = {"five_hour": "5h", "seven_day": "7d"}

# Each would keep the program alive: after its result, or asleep through a plan limit.
_NO_LINGERING = {"CLAUDE_CODE_DISABLE_BACKGROUND_TASKS": "1", "CLAUDE_CODE_RETRY_WATCHDOG": "0"}
# The pauses double from half a second. The default of 10 spends three minutes on a bad key.
_RETRIES = "5"
_SANDBOX = {"enabled": True, "failIfUnavailable": True, "allowUnsandboxedCommands": False}
_DENIED = [
    f"Bash(git {form.format(verb)})"
    for verb in ("commit", "push")
    for form in ("{}:*", "-C * {}", "-C * {} *", "-c * {}", "-c * {} *")
]
# These reach beyond the project, and the sandbox covers only Bash.
_UNCONFINED_TOOLS = ["Read", "Edit", "Write", "WebFetch", "WebSearch"]

_ERRORS = {
    "authentication_failed": FaultKind.LOGIN,
    "billing_error": FaultKind.CREDIT,
    "model_not_found": FaultKind.MODEL,
    "server_error": FaultKind.OUTAGE,
    "usage_limit_reached": FaultKind.USAGE_LIMIT,
}
_ENDINGS = {"error_max_turns": FaultKind.TOO_LONG, "error_max_budget_usd": FaultKind.BUDGET}


class ClaudeCli(ProgramAgent):
    id = "claude-cli"
    title = "Claude Code"
    program = "claude"
    install_hint = "Install it with `npm install -g @anthropic-ai/claude-code`."
    reports_tokens = reports_cost = has_sandbox = True

    def arguments(self, request: Request) -> list[str]:
        # `env` is given here too because the user's settings.json outranks the environment.
        settings = {"env": _NO_LINGERING, **({"sandbox": _SANDBOX} if request.sandbox else {})}
        allowed = ["Bash"] if request.sandbox else ["Bash", *_UNCONFINED_TOOLS]
        cap = request.max_cost_usd
        return [
            *("-p", "--output-format=stream-json", "--verbose", "--no-session-persistence"),
            # Bypassing permissions altogether is refused to root.
            "--permission-mode=acceptEdits",
            f"--allowedTools={','.join(allowed)}",
            f"--disallowedTools={','.join(_DENIED)}",
            f"--settings={json.dumps(settings)}",
            *model_flag(request),
            # It refuses a cap of zero.
            *([] if cap is None else [f"--max-budget-usd={max(cap, 1e-6):.6f}"]),
            *self.settings.extra_args,
        ]

    def environment(self, env: Mapping[str, str]) -> dict[str, str]:
        env = {"CLAUDE_CODE_MAX_RETRIES": _RETRIES, **super().environment(env), **_NO_LINGERING}
        env.pop("CLAUDECODE", None)  # older versions refuse to start inside another session
        return env

    def login(self, path: str, env: Mapping[str, str], folder: Path) -> Readiness:
        status = Json.parse(ask([path, "auth", "status"], env, folder))
        if status["apiProvider"].text != "firstParty":  # a cloud account, or no answer
            return Readiness(installed=True)
        if not status["loggedIn"]:
            problem = (
                "Claude Code is not logged in. Run `claude auth login`, or set ANTHROPIC_API_KEY."
            )
            return Readiness(installed=True, authenticated=False, problem=problem)
        # A gateway's token is reported just as a subscriber's is.
        metered = status["apiKeySource"] or env.get("ANTHROPIC_AUTH_TOKEN")
        return Readiness(True, True, "API key" if metered else "subscription")

    def reader(self) -> Reader:
        return ClaudeReader()

    def plan_usage(self, env: Mapping[str, str]) -> list[PlanUsage]:
        from loops.agents.claude_usage import read_plan_usage

        return read_plan_usage(self.environment(env))


class ClaudeReader(JsonReader):
    def __init__(self) -> None:
        super().__init__()
        self._counted: list[str] = []  # the newest replies' ids: each of their blocks repeats usage
        self._limit = Json()  # the last word on the plan, if that was a refusal
        self._error = Json()  # the event that reported this turn's failed request
        self._signalled = ""

    def read(self, event: Json) -> Iterable[AgentEvent]:
        match event["type"].text, event["subtype"].text:
            case "assistant", _ if event["error"] or event["is_api_error_message"]:
                self._error = event
            case "assistant", _:
                yield from self._assistant(event)
            case "user", _:
                yield from self._tool_results(event["message"]["content"])
            case "rate_limit_event", _:
                yield from self._plan(event["rate_limit_info"])
            case "system", "api_retry":
                status = event["error_status"].count
                cause = f"{event['error'].text} (HTTP {status})" if status else "no connection"
                yield self.retrying(f"Request failed: {cause}", status)
                if event["usage_limit"]:
                    self.fault = self._timed(faults.fault(FaultKind.USAGE_LIMIT, "Limit reached."))
            case "result", _:
                yield from self._result(event)

    def finish(self, exit_code: int, stderr_tail: str) -> Reply:
        reply = super().finish(exit_code, stderr_tail)
        # A background task that ends late starts another turn, which seldom repeats the signal.
        return replace(reply, message=self._signalled or reply.message)

    def _assistant(self, event: Json) -> Iterator[AgentEvent]:
        message = event["message"]
        self._error = Json()
        for block in message["content"]:
            if block["type"].text == "tool_use":
                yield self.tool_started(block["id"], block["name"].text, block["input"])
            elif text := block["text"].text:
                # A subagent's words are never the final message.
                yield whole_message(text) if event["parent_tool_use_id"] else self.said(text)
        reply_id, usage = message["id"].text[:200], message["usage"]
        if usage and reply_id not in self._counted:
            self._counted = [*self._counted[-50:], reply_id]
            kinds = ("input", "cache_read_input", "cache_creation_input")
            read = sum(usage[f"{kind}_tokens"].count for kind in kinds)
            yield self.spent(read, usage["output_tokens"].count)

    def _tool_results(self, blocks: Json) -> Iterator[AgentEvent]:
        for block in blocks:
            if block["type"].text == "tool_result":
                content = block["content"]
                output = content.text or "\n".join(part["text"].text for part in content)
                yield self.tool_ended(block["tool_use_id"], bool(block["is_error"]), output)

    def _plan(self, info: Json) -> Iterator[AgentEvent]:
        self._limit = info if info["status"].text == "rejected" else Json()
        for name, window in WINDOWS.items():
            figures = info["unifiedWindows"][name]
            if not figures and info["rateLimitType"].text == name:
                figures = info
            if (used := figures["utilization"].number) is not None:
                yield PlanUsage(
                    window, round(used * 100, 2), from_epoch(figures["resetsAt"].number)
                )

    def _result(self, event: Json) -> Iterator[AgentEvent]:
        text = event["result"].text
        self.fault = None
        refused = FaultKind.SETUP if event["startup_failure_reason"] else None
        if kind := _ENDINGS.get(event["subtype"].text, refused):
            self.fault = faults.fault(kind, " ".join(error.text for error in event["errors"]))
        elif event["is_error"] and text and event["terminal_reason"].text != "completed":
            yield self.failed(text, self._request_fault(text, event["api_error_status"].count))
        elif text:
            self.set_message(text)
        if parse_signal(self.message).kind != "none":
            self._signalled = self.message
        for denial in event["permission_denials"]:
            self.denied(denial["tool_name"].text)
        # Unlike `usage`, `modelUsage` covers subagents and earlier turns, as the cost does.
        models = list(event["modelUsage"])
        kinds = ("inputTokens", "cacheReadInputTokens", "cacheCreationInputTokens")
        self.usage = Usage(
            sum(model[kind].count for model in models for kind in kinds),
            sum(model["outputTokens"].count for model in models),
            event["total_cost_usd"].number,
        )
        yield Spent(self.usage)
        yield Finished()

    def _request_fault(self, text: str, status: int) -> Fault | None:
        worded = faults.classify(text, status)
        kind = _ERRORS.get(self._error["api_error"].text) or _ERRORS.get(self._error["error"].text)
        # A spending cap is reported like a plan limit, but no waiting ends it.
        if worded and worded.kind is FaultKind.CREDIT and not self._limit["resetsAt"]:
            return worded
        found = faults.fault(kind, text) if kind else worded
        return self._timed(found) if found and found.kind is FaultKind.USAGE_LIMIT else found

    def _timed(self, limit: Fault) -> Fault:
        """The banner's time is rounded and may lack a date; the event's is exact."""
        if not (resets_at := from_epoch(self._limit["resetsAt"].number)):
            return limit
        weekly = self._limit["rateLimitType"].text.startswith("seven_day")
        return replace(limit, resets_at=resets_at, window="7d" if weekly else "5h")


AGENT = ClaudeCli
