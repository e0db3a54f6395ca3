"""Google's Gemini CLI."""

from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path

from loops.agents import faults
from loops.agents.json_lines import Json, JsonReader
from loops.agents.program import ProgramAgent, model_flag
from loops.agents.protocol import AgentEvent, Fault, FaultKind, Finished, Reader, Reply, Request

_POLICY = Path(__file__).with_suffix(".toml")
_NO_LOGIN = 41


class Gemini(ProgramAgent):
    id = "gemini"
    title = "Gemini CLI"
    program = "gemini"
    install_hint = "Install it with `npm install -g @google/gemini-cli`."
    # Its --sandbox is not offered: that is a container, which rauf could not stop.
    reports_tokens = True

    def arguments(self, request: Request) -> list[str]:
        return [
            *("--output-format=stream-json", "--approval-mode=yolo", "--skip-trust"),
            # --policy would replace the user's own policies.
            f"--admin-policy={_POLICY}",
            *model_flag(request),
            *self.settings.extra_args,
        ]

    def reader(self) -> Reader:
        return GeminiReader()


class GeminiReader(JsonReader):
    def __init__(self) -> None:
        super().__init__()
        self._error = ""

    def read(self, event: Json) -> Iterable[AgentEvent]:
        match event["type"].text:
            case "message" if event["role"].text == "assistant":
                yield self.said_more(event["content"].text)
            case "tool_use":
                name = event["tool_name"].text
                yield self.tool_started(event["tool_id"], name, event["parameters"])
            case "tool_result":
                if event["error"]["type"].text == "policy_violation":
                    self.denied(event["tool_id"].text.partition("__")[0])
                output = event["output"].text or event["error"]["message"].text
                yield self.tool_ended(event["tool_id"], event["status"].text == "error", output)
            case "result":
                if error := event["error"]["message"].text:
                    self._error = error
                    yield self.failed(error, faults.classify(error))
                stats = event["stats"]
                yield self.spent(stats["input_tokens"].count, stats["output_tokens"].count)
                yield Finished()

    def finish(self, exit_code: int, stderr_tail: str) -> Reply:
        reply = super().finish(exit_code, stderr_tail)
        if self._error and not reply.fault and exit_code > 0:
            # A failed request's HTTP status, modulo 256, is the exit code.
            return replace(reply, fault=faults.classify(self._error, exit_code + 256))
        return reply

    def refusal(self, exit_code: int, stderr_tail: str) -> Fault:
        lines = (line for line in stderr_tail.splitlines() if "YOLO mode is" not in line)
        found = super().refusal(exit_code, "\n".join(lines))
        return replace(found, kind=FaultKind.LOGIN) if exit_code == _NO_LOGIN else found


AGENT = Gemini
