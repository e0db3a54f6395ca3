"""OpenAI's Codex CLI."""

import json
import re
from collections.abc import Iterable, Iterator
from typing import Literal

from loops.agents import faults
from loops.agents.json_lines import Json, JsonReader
from loops.agents.program import ProgramAgent, Settings, model_flag
from loops.agents.protocol import AgentEvent, Finished, Reader, Request

_TOOLS = {
    "command_execution": "shell",
    "file_change": "apply_patch",
    "mcp_tool_call": "mcp",
    "web_search": "web_search",
}


class CodexSettings(Settings):
    sandbox_mode: Literal["read-only", "workspace-write", "danger-full-access"] = "workspace-write"
    network_access: bool | None = None
    approval_policy: Literal["never", "on-request", "on-failure", "untrusted"] = "never"


class Codex(ProgramAgent):
    id = "codex"
    title = "Codex"
    program = "codex"
    install_hint = "Install it with `npm install -g @openai/codex`."
    reports_tokens = has_sandbox = True
    settings_type = CodexSettings
    settings: CodexSettings

    def arguments(self, request: Request) -> list[str]:
        mode, network = self.settings.sandbox_mode, self.settings.network_access
        if request.sandbox and mode == "danger-full-access":
            mode = "workspace-write"
        overrides = {
            "approval_policy": self.settings.approval_policy,
            # Items often install packages, so only --sandbox takes the network away.
            "sandbox_workspace_write.network_access": (
                not request.sandbox if network is None else network
            ),
            # Or it waits for ever for a network that is down.
            "features.unbounded_connection_retries": False,
        }
        return [
            *("exec", "--json", "--ephemeral", f"--sandbox={mode}"),
            *(f"--config={key}={json.dumps(value)}" for key, value in overrides.items()),
            *model_flag(request),
            *self.settings.extra_args,
            "-",
        ]

    def reader(self) -> Reader:
        return CodexReader()


class CodexReader(JsonReader):
    def read(self, event: Json) -> Iterable[AgentEvent]:
        match event["type"].text:
            case "item.started" | "item.completed" as step:
                yield from self._item(event["item"], ended=step == "item.completed")
            case "error" if event["message"].text.startswith("Reconnecting"):
                yield self.retrying(event["message"].text)
            case "turn.failed":
                error = event["error"]["message"].text
                status = re.search(r"status:? (\d{3})\b", error)
                yield self.failed(error, faults.classify(error, int(status[1]) if status else None))
                yield Finished()
            case "turn.completed":
                self.fault = None
                usage = event["usage"]
                yield self.spent(usage["input_tokens"].count, usage["output_tokens"].count)
                yield Finished()

    def _item(self, item: Json, ended: bool) -> Iterator[AgentEvent]:
        kind = item["type"].text
        if kind == "agent_message" and ended:
            yield self.said(item["text"].text)
        elif kind in _TOOLS and ended:
            failed = item["status"].text in ("failed", "declined")
            yield self.tool_ended(item["id"], failed, item["aggregated_output"].text)
        elif kind in _TOOLS:
            name = item["tool"].text or _TOOLS[kind]
            yield self.tool_started(item["id"], name, next(iter(item["changes"]), item))


AGENT = Codex
