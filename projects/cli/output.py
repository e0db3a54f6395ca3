"""What commands print. Text from users and agents passes through here and stays text."""

import json
import os
import sys
from collections.abc import Iterable, Sequence
from typing import Any, Literal, TextIO

from projects.errors import RaufError
from projects.schema import Record
from projects.text import one_line, printable

Tone = Literal["neutral", "info", "success", "warning", "danger", "muted", "strong"]
Span = str | tuple[str, Tone]

_COLOURS: dict[Tone, str] = {
    "neutral": "0",
    "info": "36",
    "success": "32",
    "warning": "33",
    "danger": "31",
    "muted": "2",
    "strong": "1",
}


class Output:
    """Under `--json` only `data` reaches standard output; otherwise only the other methods do."""

    def __init__(self, *, as_json: bool = False, quiet: bool = False, colour: bool = True) -> None:
        self.as_json = as_json
        self.quiet = quiet
        self.colour = colour and not os.environ.get("NO_COLOR")

    def data(self, value: Any) -> None:
        if self.as_json:
            print(json.dumps(value, indent=2, default=Record.to_json), flush=True)

    def data_line(self, value: Any) -> None:
        """One compact line of a JSON stream, whatever the flags."""
        print(json.dumps(value, separators=(",", ":"), default=Record.to_json), flush=True)

    def line(self, *spans: Span) -> None:
        """What the user asked to see."""
        if not self.as_json:
            print(self._render(spans, sys.stdout), flush=True)

    def note(self, *spans: Span) -> None:
        """A confirmation or a hint, which `--quiet` drops."""
        if not self.quiet:
            self.line(*spans)

    def table(self, header: Sequence[str], rows: Iterable[Sequence[Span]]) -> None:
        """Aligned columns with one line for each row."""
        if self.as_json:
            return
        from rich.cells import cell_len

        cells = [[(one_line(text), tone) for text, tone in map(_toned, row)] for row in rows]
        if any(header):
            cells.insert(0, [(title, "muted") for title in header])
        widths = [max(cell_len(text) for text, _ in column) for column in zip(*cells, strict=True)]
        for row in cells:
            padded = [
                (text + " " * (width + 2 - cell_len(text)), tone)
                for (text, tone), width in zip(row[:-1], widths, strict=False)
            ]
            print(self._render([*padded, row[-1]], sys.stdout).rstrip())

    def warning(self, message: str) -> None:
        print(self._render([("warning: ", "warning"), message], sys.stderr), file=sys.stderr)

    def error(self, error: RaufError) -> None:
        self.data({"error": error.to_json()})
        if not self.as_json:
            text = f"{error.message}\n{error.hint}".strip()
            print(self._render([("error: ", "danger"), text], sys.stderr), file=sys.stderr)

    def _render(self, spans: Iterable[Span], stream: TextIO) -> str:
        coloured = self.colour and stream.isatty()
        return "".join(
            f"\x1b[{_COLOURS[tone]}m{printable(text)}\x1b[0m"
            if coloured and tone != "neutral"
            else printable(text)
            for text, tone in map(_toned, spans)
        )


def _toned(span: Span) -> tuple[str, Tone]:
    return (span, "neutral") if isinstance(span, str) else span
