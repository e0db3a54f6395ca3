from loops.cli.overview import list_projects, show_project_statuses
from projects.cli.arguments import Parser
from projects.management.base import RaufCommand


class Command(RaufCommand):
    help = "List the projects in the root directory, or show how each is doing."
    default_subcommand = "list"

    def configure(self, parser: Parser) -> None:
        parser.subcommand("list", "list the root and its children that have rauf", list_projects)
        parser.subcommand("status", "show each project's state and backlog", show_project_statuses)
