"""The part of a terminal that is drawn again and again. Text in it is never read as markup."""

from collections.abc import Iterable

from rich.console import Console
from rich.live import Live
from rich.text import Text

from projects.cli.output import Output, Span, Tone
from projects.text import printable

_STYLES: dict[Tone, str] = {
    "neutral": "",
    "info": "cyan",
    "success": "green",
    "warning": "yellow",
    "danger": "red",
    "muted": "dim",
    "strong": "bold",
}


def live_region(out: Output) -> Live:
    console = Console(markup=False, emoji=False, highlight=False, no_color=not out.colour)
    return Live(console=console, auto_refresh=False, transient=True)


def styled(*spans: Span) -> Text:
    text = Text()
    for span in spans:
        if isinstance(span, str):
            text.append(printable(span))
        else:
            text.append(printable(span[0]), _STYLES[span[1]])
    return text


def stacked(lines: Iterable[Iterable[Span]]) -> Text:
    return Text("\n").join(styled(*line) for line in lines)
