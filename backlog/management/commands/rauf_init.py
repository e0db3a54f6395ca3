from argparse import Namespace
from pathlib import Path

from projects.cli.arguments import Parser, project_of
from projects.cli.install import add_install_flags, commands_of, show_report
from projects.cli.output import Output
from projects.config import resolve_root
from projects.management.base import RaufCommand
from projects.profiles.presets import STACKS


class Command(RaufCommand):
    help = "Create a new project: a git repository with rauf installed."

    def configure(self, parser: Parser) -> None:
        parser.add_argument("path", metavar="PATH", help="a new or empty directory")
        parser.add_argument("--name", help="the project's name (default: the directory's)")
        parser.add_argument("--description", default="", metavar="TEXT", help="what it is for")
        parser.add_argument(
            "--stack",
            type=str.lower,
            choices=STACKS,
            default="custom",
            metavar="STACK",
            help=f"the preset checks: {', '.join(STACKS)} (the default, with none)",
        )
        parser.add_argument("--seed", metavar="FILE", help="items, as JSON or a Markdown checklist")
        add_install_flags(parser)
        parser.set_defaults(handler=_init)


def _init(args: Namespace, out: Output) -> None:
    from backlog.greenfield import init_project

    report = init_project(
        project_of(args),
        name=args.name,
        description=args.description,
        stack=args.stack,
        commands=commands_of(args),
        agent=args.agent,
        seed=Path(args.seed).expanduser() if args.seed else None,
        dry_run=args.dry_run,
    )
    root = resolve_root(args.root)
    # With no root chosen it is the current directory, which says nothing of where projects belong.
    if root not in (Path.cwd(), report.project_path, report.project_path.parent):
        report.warnings.append(f"It is not in the root, {root}, so the dashboard will not list it.")
    verb = "Would create" if args.dry_run else "Created"
    show_report(
        out, f"{verb} {report.project_name} in {report.project_path}", report, dry_run=args.dry_run
    )
