from loops.cli.watching import DEFAULT_TAIL, show_log, whole_number
from loops.watching.log import MAX_TAIL_LINES
from projects.cli.arguments import Parser
from projects.management.base import RaufCommand


class Command(RaufCommand):
    help = "Show the end of the log that all runs write."

    def configure(self, parser: Parser) -> None:
        parser.add_backlog()
        parser.add_argument(
            "--tail",
            type=whole_number,
            default=DEFAULT_TAIL,
            metavar="N",
            help=f"lines to show (default: {DEFAULT_TAIL}, at most {MAX_TAIL_LINES:,})",
        )
        parser.add_argument("-f", "--follow", action="store_true", help="go on until Ctrl-C")
        parser.set_defaults(handler=show_log)
