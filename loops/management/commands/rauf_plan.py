from loops.cli import plan
from projects.cli.arguments import Parser
from projects.management.base import RaufCommand


class Command(RaufCommand):
    help = (
        "Have an agent turn a goal into backlog items, for you to accept.\n\n"
        "The agent reads a copy of the project. No command of the plan runs before you accept it."
    )

    def configure(self, parser: Parser) -> None:
        plan.register(parser)
