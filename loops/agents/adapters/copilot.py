"""GitHub Copilot CLI."""

import re
from collections.abc import Iterable
from dataclasses import replace

from loops.agents import faults
from loops.agents.json_lines import Json, JsonReader, whole_message
from loops.agents.program import ProgramAgent, model_flag
from loops.agents.protocol import AgentEvent, FaultKind, Finished, Reader, Reply, Request

_ERRORS = {
    "authentication": FaultKind.LOGIN,
    "authorization": FaultKind.LOGIN,
    "context_limit": FaultKind.TOO_LONG,
    "quota": FaultKind.CREDIT,
}


class Copilot(ProgramAgent):
    id = "copilot"
    title = "GitHub Copilot CLI"
    program = "copilot"
    install_hint = "Install it with `npm install -g @github/copilot`."
    has_sandbox = True

    def arguments(self, request: Request) -> list[str]:
        return [
            *("--output-format=json", "--allow-all-tools", "--no-ask-user", "--no-auto-update"),
            *("--deny-tool=shell(git commit:*)", "--deny-tool=shell(git push:*)"),
            # The built-in server can push and open pull requests.
            *("--disable-builtin-mcps", "--no-remote-export"),
            *(["--sandbox"] if request.sandbox else ["--allow-all-paths", "--allow-all-urls"]),
            *model_flag(request),
            *self.settings.extra_args,
        ]

    def reader(self) -> Reader:
        return CopilotReader()


class CopilotReader(JsonReader):
    def read(self, event: Json) -> Iterable[AgentEvent]:
        data = event["data"]
        match event["type"].text:
            case "assistant.message" if text := data["content"].text:
                # A subagent's words are never the final message.
                nested = event["agentId"] or data["parentToolCallId"]
                yield whole_message(text) if nested else self.said(text)
            case "tool.execution_start":
                name = data["toolName"].text
                yield self.tool_started(data["toolCallId"], name, data["arguments"])
            case "tool.execution_complete":
                output = data["result"]["content"].text or data["error"]["message"].text
                failed = not data["success"] or data["shellExecution"]["exitCode"].count > 0
                yield self.tool_ended(data["toolCallId"], failed, output)
            case "session.info" if data["infoType"].text == "model_retry":
                yield self.retrying(data["message"].text)
            case "session.error":
                error = data["message"].text
                if kind := _ERRORS.get(data["errorType"].text):
                    yield self.failed(error, faults.fault(kind, error))
                else:
                    yield self.failed(error, faults.classify(error, data["statusCode"].count))
            case "result":
                yield Finished()

    def finish(self, exit_code: int, stderr_tail: str) -> Reply:
        reply = super().finish(exit_code, stderr_tail)
        # It carries on and exits 0, though every command fails.
        if warning := re.search(r"Sandboxing is enabled but is not supported.*", stderr_tail):
            return replace(reply, fault=faults.fault(FaultKind.SETUP, warning[0]))
        return reply


AGENT = Copilot
