from argparse import Namespace
from pathlib import Path

from projects.cli.arguments import Parser
from projects.cli.output import Output
from projects.management.base import RaufCommand
from projects.version import __version__


class Command(RaufCommand):
    help = "Print rauf's version."

    def configure(self, parser: Parser) -> None:
        parser.set_defaults(handler=_version)


def _version(args: Namespace, out: Output) -> None:
    out.data({"version": __version__, "channel": "python", "path": str(Path(__file__).parents[3])})
    out.line(__version__)
