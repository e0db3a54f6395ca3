from argparse import Namespace

from projects.cli.arguments import Parser, project_of
from projects.cli.install import show_report
from projects.cli.output import Output
from projects.errors import Exit
from projects.install.installer import update
from projects.management.base import RaufCommand


class Command(RaufCommand):
    help = (
        "Bring rauf's text in a project up to date.\n\n"
        "Your own text, the backlog and progress.md are never changed."
    )

    def configure(self, parser: Parser) -> None:
        parser.add_project()
        parser.add_argument(
            "--check", action="store_true", help="write nothing; exit 1 if anything is out of date"
        )
        parser.set_defaults(handler=_update)


def _update(args: Namespace, out: Output) -> int:
    report = update(project_of(args), dry_run=args.check)
    changed = "An update would change" if args.check else "Updated"
    heading = changed if report.stale else "Nothing to update in"
    show_report(out, f"{heading} {report.project_path}", report)
    return Exit.ERROR if args.check and report.stale else Exit.SUCCESS
