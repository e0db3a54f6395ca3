from argparse import Namespace

from projects.cli.arguments import Parser, layout_of
from projects.cli.output import Output
from projects.files import read_text
from projects.management.base import RaufCommand


class Command(RaufCommand):
    help = "Show the notes that agents have left in progress.md."

    def configure(self, parser: Parser) -> None:
        parser.add_backlog()
        parser.set_defaults(handler=_show)


def _show(args: Namespace, out: Output) -> None:
    path = layout_of(args).progress
    content = read_text(path) if path.exists() else None
    out.data({"content": content})
    if content and content.strip():
        out.line(content.rstrip())
    else:
        out.note(("There are no notes yet.", "muted"))
