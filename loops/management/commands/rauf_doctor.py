from argparse import Namespace

from projects.cli.arguments import Parser, project_of
from projects.cli.output import Output, Tone
from projects.errors import Exit
from projects.layout import Layout
from projects.management.base import RaufCommand
from projects.text import count, one_line

_TONES: dict[str, Tone] = {
    "ok": "success",
    "skipped": "muted",
    "warning": "warning",
    "error": "danger",
}


class Command(RaufCommand):
    help = (
        "Check that a run could start and succeed, and say how to fix what is wrong.\n\n"
        "It runs the project's checks. Exits 1 if something would stop a run."
    )

    def configure(self, parser: Parser) -> None:
        parser.add_backlog()
        parser.add_argument("--no-checks", action="store_true", help="do not run the checks")
        parser.set_defaults(handler=_doctor)


def _doctor(args: Namespace, out: Output) -> int:
    from loops.doctor import examine

    diagnosis = examine(Layout.of(project_of(args), args.backlog), run_checks=not args.no_checks)
    out.data(diagnosis)
    width = max(len(finding.name) for finding in diagnosis.findings) + 2
    for finding in diagnosis.findings:
        show = out.line if finding.fix else out.note
        status = f"{finding.status:9}", _TONES[finding.status]
        show(status, (finding.name.ljust(width), "strong"), one_line(finding.message, 1000))
        if finding.fix:
            show(" " * (9 + width), ("Fix: ", "muted"), finding.fix)
    errors = sum(finding.status == "error" for finding in diagnosis.findings)
    out.note(
        f"\n{count(errors, 'problem')} would stop a run."
        if errors
        else "\nNothing would stop a run."
    )
    return Exit.SUCCESS if diagnosis.ready else Exit.ERROR
