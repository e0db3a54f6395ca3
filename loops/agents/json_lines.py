"""The common part of reading an agent that prints one JSON event on each line."""

import json
from abc import abstractmethod
from collections.abc import Iterable, Iterator

from loops.agents import faults
from loops.agents.plain_text import MessageTail
from loops.agents.protocol import (
    AgentEvent,
    Fault,
    FaultKind,
    Reader,
    Reply,
    Retrying,
    Said,
    Spent,
    ToolEnded,
    ToolStarted,
    Usage,
)
from loops.agents.signals import defuse
from projects.text import head, one_line, tail

# A longer line is skipped. Only a tool's result, such as an image, ever comes near.
MAX_LINE_BYTES = 8 * 2**20
MAX_EXCERPT = 4000
_MAX_DENIED = 20
_DETAIL_KEYS = (
    "command",
    "file_path",
    "filePath",
    "pattern",
    "path",
    "url",
    "query",
    "description",
)


class Json:
    """A JSON value of unknown shape. What is missing or of another type reads as empty."""

    __slots__ = ("value",)

    def __init__(self, value: object = None) -> None:
        self.value = value

    @classmethod
    def parse(cls, data: bytes | bytearray) -> "Json":
        try:
            return cls(json.loads(data.decode("utf-8-sig", "replace")))
        except (ValueError, RecursionError):
            return cls()

    def __getitem__(self, key: str) -> "Json":
        return Json(self.value.get(key) if isinstance(self.value, dict) else None)

    def __iter__(self) -> Iterator["Json"]:
        """A list's entries or an object's values."""
        entries = self.value.values() if isinstance(self.value, dict) else self.value
        return map(Json, entries if isinstance(entries, Iterable) and not self.text else ())

    def __bool__(self) -> bool:
        return bool(self.value)

    @property
    def text(self) -> str:
        # JSON can hold half of a surrogate pair, which no file or terminal accepts.
        return self.value.encode(errors="replace").decode() if isinstance(self.value, str) else ""

    @property
    def number(self) -> float | None:
        value = self.value
        return value if isinstance(value, int | float) and 0 <= value < 1e15 else None

    @property
    def count(self) -> int:
        return int(self.number or 0)


class JsonReader(Reader):
    """A subclass reads each event by calling the methods here, which keep what a Reply needs."""

    def __init__(self) -> None:
        self.usage = Usage()
        self.fault: Fault | None = None
        self._message = MessageTail()
        self._denied: list[str] = []
        self._line = bytearray()
        self._overlong = False
        self._started = False

    @abstractmethod
    def read(self, event: Json) -> Iterable[AgentEvent]: ...

    def feed(self, chunk: bytes) -> Iterable[AgentEvent]:
        events: list[AgentEvent] = []
        first, last = chunk.find(b"\n"), chunk.rfind(b"\n")
        if first >= 0:
            self._hold(chunk[:first])
            events += self._read_line(self._line)
            self._line, self._overlong = bytearray(), False
            # Jumping from event to event passes quickly over any amount of other output.
            end = first
            while (found := chunk.find(b'"type"', end, last)) >= 0:
                start, end = chunk.rfind(b"\n", 0, found) + 1, chunk.find(b"\n", found)
                events += self._read_line(chunk[start:end])
        self._hold(chunk[last + 1 :])
        return events

    def finish(self, exit_code: int, stderr_tail: str) -> Reply:
        self.feed(b"\n")
        if not self._started and faults.failed_by_itself(exit_code):
            self.fault = self.refusal(exit_code, stderr_tail)
        return Reply(self.message, self.fault, self.usage, tuple(self._denied))

    def refusal(self, exit_code: int, stderr_tail: str) -> Fault:
        """Why the program ended before it began a session."""
        cause = " ".join(reversed(faults.last_lines(stderr_tail, 8)))
        cause = tail(cause, 500) or f"It exited with code {exit_code} and printed nothing."
        return faults.classify(cause) or faults.fault(FaultKind.SETUP, cause)

    @property
    def message(self) -> str:
        return self._message.text()

    def set_message(self, text: str) -> None:
        self._message = MessageTail()
        self._message.add(text)

    def said(self, text: str) -> Said:
        """A whole message, which is the final one unless another or a tool call follows."""
        self.set_message("")
        self.said_more(text)
        return whole_message(text)

    def said_more(self, text: str) -> Said:
        self.fault = None
        self._message.add(text)
        return Said(text)

    def tool_started(self, call_id: Json, name: str, arguments: Json) -> ToolStarted:
        self.said("")
        detail = next(filter(None, (arguments[key].text for key in _DETAIL_KEYS)), "")
        return ToolStarted(call_id.text[:200], one_line(name[:200]), one_line(detail[:1000]))

    def tool_ended(self, call_id: Json, failed: bool, output: str) -> ToolEnded:
        if len(output) > MAX_EXCERPT:
            output = f"{head(output, MAX_EXCERPT // 4)}\n{tail(output, MAX_EXCERPT * 3 // 4 - 1)}"
        return ToolEnded(call_id.text[:200], failed, output)

    def denied(self, tool: str) -> None:
        name = one_line(tool[:200])
        if name and name not in self._denied and len(self._denied) < _MAX_DENIED:
            self._denied.append(name)

    def spent(self, input_tokens: int, output_tokens: int, cost: float | None = None) -> Spent:
        """Add one request's usage to the total."""
        so_far = self.usage
        self.usage = Usage(
            (so_far.input_tokens or 0) + input_tokens,
            (so_far.output_tokens or 0) + output_tokens,
            so_far.cost_usd if cost is None else (so_far.cost_usd or 0) + cost,
        )
        return Spent(self.usage)

    def retrying(self, error: str, status: int | None = None) -> Retrying:
        """The error stands as the session's fault unless the agent gets past it."""
        self.fault = faults.classify(error, status) or faults.fault(FaultKind.OUTAGE, error)
        return Retrying(self.fault.message)

    def failed(self, error: str, fault: Fault | None) -> Said:
        """An error of no known kind is left as the final message, for the user to read."""
        self.fault = fault
        self.set_message(defuse(head(error, MAX_EXCERPT)))
        return Said(self.message)

    def _hold(self, part: bytes) -> None:
        self._overlong = self._overlong or len(self._line) + len(part) > MAX_LINE_BYTES
        if self._overlong:
            self._line.clear()
        else:
            self._line += part

    def _read_line(self, line: bytes | bytearray) -> Iterable[AgentEvent]:
        event = Json.parse(line)
        if not event["type"].text:
            return ()
        self._started = True
        return self.read(event)


def whole_message(text: str) -> Said:
    """Ends with a newline, unlike a fragment, so that two in a row do not run together."""
    return Said(text.removesuffix("\n") + "\n")
