from projects.cli.arguments import Parser
from projects.management.base import RaufCommand
from rauf_site.management.commands.rauf_server import configure_start


class Command(RaufCommand):
    """Django's own server has no websockets, guards or workers."""

    help = "The same as `rauf server start`."

    def configure(self, parser: Parser) -> None:
        configure_start(parser)
