from loops.cli.status import add_interval
from loops.cli.watching import DEFAULT_TAIL, POLL_SECONDS, follow, whole_number
from projects.cli.arguments import Parser
from projects.management.base import RaufCommand


class Command(RaufCommand):
    help = "Watch a run until it ends. Ctrl-C stops the watching, not the run."

    def configure(self, parser: Parser) -> None:
        parser.add_backlog()
        start = parser.add_mutually_exclusive_group().add_argument
        start(
            "--tail",
            type=whole_number,
            metavar="N",
            help=f"begin with the last N events (default: {DEFAULT_TAIL}; all of them with --json)",
        )
        start("--all", action="store_true", help="begin with the run's first event")
        start("--since-seq", type=whole_number, metavar="N", help="begin with event number N")
        parser.add_argument(
            "-v", "--verbose", action="store_true", help="add the agent's words, tools and checks"
        )
        add_interval(parser, POLL_SECONDS)
        parser.set_defaults(handler=follow)
