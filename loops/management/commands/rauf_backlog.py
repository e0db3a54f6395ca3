from backlog.cli import editing, housekeeping, importing
from loops.cli import plan, show
from projects.cli.arguments import Parser
from projects.management.base import RaufCommand


class Command(RaufCommand):
    help = "List, add, edit, import and archive the items of a backlog."

    def configure(self, parser: Parser) -> None:
        show.register(parser)
        plan.register_run_criteria(parser)
        editing.register(parser)
        importing.register(parser)
        housekeeping.register(parser)
