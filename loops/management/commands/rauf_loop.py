from loops.cli import loop
from loops.cli.watching import register_wait
from projects.cli.arguments import Parser
from projects.management.base import RaufCommand


class Command(RaufCommand):
    help = "Work the backlog, and review, stop or wait for a run."
    default_subcommand = "run"

    def configure(self, parser: Parser) -> None:
        loop.register(parser)
        register_wait(parser)
