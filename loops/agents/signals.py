"""The line with which an agent says how its work ended."""

import json
import re
from dataclasses import dataclass
from typing import Any, Literal

from projects.text import one_line, printable

_MAX_REASON = 2000
_MAX_SUMMARY = 120
_SUMMARY = "RAUF_SUMMARY:"
_SIGNAL = re.compile(r"RAUF_(?:DONE$|(BLOCKED|NEEDS_HUMAN|REVIEW):(.*))")
# As in Markdown, a fence may open a list item, and backticks that recur on the line are no fence.
_FENCE = re.compile(r"(?:[-*+] +|\d{1,3}[.)] +)?(`{3,}+(?!.*`)|~{3,})")


@dataclass(frozen=True)
class Signal:
    kind: Literal["done", "blocked", "needs_human", "review", "none"]
    reason: str = ""
    summary: str = ""
    payload: dict[str, Any] | None = None


def parse_signal(message: str) -> Signal:
    """The last line outside code fences that is a signal and nothing else."""
    last: tuple[re.Match[str], str] | None = None
    fence = above = ""
    for line in _lines(message):
        if not fence and (found := _SIGNAL.match(line)):
            last = found, above
        fence = _fence_after(line, fence)
        above = line
    return _read(*last) if last else Signal("none")


def defuse(text: str) -> str:
    """`text` such that, if an agent echoes it, it neither signals nor hides a later signal."""
    if "RAUF_" in printable(text):
        text = re.sub(r"[^\r\n]+", _quoted_if_signal, text)
    if fence := open_fence(text):
        text = text.removesuffix("\n") + f"\n{fence}\n"
    return text


def open_fence(text: str) -> str:
    """The marks that would close the code fence in which `text` ends; empty if there is none."""
    fence = ""
    if "`" in text or "~" in text:
        for line in _lines(text):
            fence = _fence_after(line, fence)
    return fence


def _lines(text: str) -> list[str]:
    lines = printable(text.replace("\r", "\n")).split("\n")
    return list(filter(None, map(str.strip, lines)))


def _fence_after(line: str, fence: str) -> str:
    if fence:
        return "" if line.startswith(fence) and not line.strip(fence[0]) else fence
    opening = _FENCE.match(line)
    return opening[1] if opening else ""


def _quoted_if_signal(line: re.Match[str]) -> str:
    return f"(quoted) {line[0]}" if _SIGNAL.match(printable(line[0]).strip()) else line[0]


def _read(found: re.Match[str], above: str) -> Signal:
    word, rest = found.groups()
    if word is None:
        summary = above.removeprefix(_SUMMARY) if above.startswith(_SUMMARY) else ""
        return Signal("done", summary=one_line(summary, _MAX_SUMMARY))
    if word == "REVIEW":
        return Signal("review", payload=_json_object(rest))
    reason = one_line(rest, _MAX_REASON) or "The agent gave no reason."
    return Signal("blocked" if word == "BLOCKED" else "needs_human", reason)


def _json_object(text: str) -> dict[str, Any] | None:
    try:
        value = json.loads(text)
    except (ValueError, RecursionError):
        return None
    return value if isinstance(value, dict) else None
