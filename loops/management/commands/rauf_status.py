from loops.cli.status import add_interval, show_status
from projects.cli.arguments import Parser
from projects.management.base import RaufCommand


class Command(RaufCommand):
    help = "Show what the loop is doing and what to do next."

    def configure(self, parser: Parser) -> None:
        parser.epilog = (
            "Exit codes: 0 nothing is wrong, 1 error, 2 bad usage, 3 a question is open,\n"
            "4 a limit was reached, 5 blocked, deferred or unreachable items remain, 6 running."
        )
        parser.add_backlog()
        parser.add_argument("-f", "--follow", action="store_true", help="go on until the run ends")
        add_interval(parser, 1)
        parser.add_argument("--all", action="store_true", help="list this machine's live runs")
        parser.set_defaults(handler=show_status)
