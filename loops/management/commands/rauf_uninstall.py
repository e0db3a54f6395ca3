from argparse import BooleanOptionalAction, Namespace

from projects.cli.arguments import Parser, confirm, project_of
from projects.cli.install import show_actions
from projects.cli.output import Output
from projects.management.base import RaufCommand
from projects.marker import read_marker


class Command(RaufCommand):
    help = (
        "Take rauf out of a project.\n\n"
        "Your files get their original bytes back. Work saved under refs/rauf always stays."
    )

    def configure(self, parser: Parser) -> None:
        parser.add_project()
        parser.add_argument(
            "--keep-data",
            action=BooleanOptionalAction,
            default=True,
            help="keep the backlog, its archive, progress.md and the logs (the default)",
        )
        parser.add_yes()
        parser.set_defaults(handler=_uninstall)


def _uninstall(args: Namespace, out: Output) -> None:
    from loops.uninstalling import uninstall_project

    project, keep = project_of(args), args.keep_data
    read_marker(project)  # so as not to ask about what is not there
    confirm(args, f"Remove rauf{'' if keep else ', its backlog, progress and logs'} from {project}")
    removal = uninstall_project(project, keep_backlog=keep, keep_progress=keep, keep_log=keep)
    out.data(removal)
    show_actions(out, f"Removed rauf from {project}", removal.actions)
    for warning in removal.warnings:
        out.warning(warning)
