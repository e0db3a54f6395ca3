"""Reads an agent that prints plain text, where its words and its errors are mixed."""

import codecs
from collections.abc import Iterable

from loops.agents.faults import classify, failed_by_itself, is_banner, last_lines
from loops.agents.protocol import AgentEvent, Fault, Reader, Reply, Said
from loops.agents.signals import open_fence, parse_signal

MAX_MESSAGE = 2**18
# Following code fences costs time on every line, which a flood of output is not worth.
_MAX_FOLLOWED = 2**24
_LINES_SCANNED = 5


class MessageTail:
    """The end of a message that arrives in pieces, cut so that each line keeps its meaning."""

    def __init__(self) -> None:
        self._pieces: list[str] = []
        self._held = 0
        self._dropped = 0

    def add(self, text: str) -> None:
        if text:
            self._pieces.append(text)
            self._held += len(text)
        if self._held > 2 * MAX_MESSAGE:
            whole = self.text()
            cut = whole.find("\n", -MAX_MESSAGE, -MAX_MESSAGE // 2) + 1
            kept = whole[cut:] if cut else "…" + whole[-MAX_MESSAGE:]
            self._dropped += len(whole) - len(kept)
            fence = open_fence(whole[: -len(kept)]) if self._dropped < _MAX_FOLLOWED else ""
            self._pieces = [f"{fence[:100]}\n", kept]
            self._held = len(kept)

    def text(self) -> str:
        return "".join(self._pieces)


class TextReader(Reader):
    def __init__(self) -> None:
        self._decoder = codecs.getincrementaldecoder("utf-8-sig")("replace")
        self._message = MessageTail()

    def feed(self, chunk: bytes) -> Iterable[AgentEvent]:
        text = self._decoder.decode(chunk)
        self._message.add(text)
        return [Said(text)] if text else []

    def finish(self, exit_code: int, stderr_tail: str) -> Reply:
        message = self._message.text()
        fault = _scan(message, stderr_tail, failed_by_itself(exit_code))
        return Reply(message, fault if fault and parse_signal(message).kind == "none" else None)


def _scan(output: str, errors: str, failed: bool) -> Fault | None:
    if failed:
        lines = last_lines(errors, _LINES_SCANNED) + last_lines(output, _LINES_SCANNED)
    else:
        lines = list(filter(is_banner, last_lines(errors, 1) + last_lines(output, 1)))
    # A banner says more than the retries that led up to it.
    lines.sort(key=is_banner, reverse=True)
    return next(filter(None, map(classify, lines)), None)
