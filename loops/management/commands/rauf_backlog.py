from backlog.cli import editing, housekeeping, importing
from loops.cli import show
from projects.cli.arguments import Parser
from projects.management.base import RaufCommand


class Command(RaufCommand):
    help = "List, add, edit, import and archive the items of a backlog."

    def configure(self, parser: Parser) -> None:
        show.register(parser)
        editing.register(parser)
        importing.register(parser)
        housekeeping.register(parser)
