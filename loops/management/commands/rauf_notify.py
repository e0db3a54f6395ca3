from argparse import Namespace
from pathlib import Path

from projects.cli.arguments import Parser
from projects.cli.output import Output
from projects.errors import Exit
from projects.layout import enclosing_project
from projects.management.base import RaufCommand


class Command(RaufCommand):
    help = (
        "Send a test notification.\n\n"
        "Say where with `rauf config set notifyUrls URL` or `rauf config set notifyCommand CMD`.\n"
        "Exits 1 if any of them fails."
    )

    def configure(self, parser: Parser) -> None:
        parser.set_defaults(handler=_notify)


def _notify(args: Namespace, out: Output) -> int:
    from loops.notifications import send_test

    deliveries = send_test(enclosing_project(Path.cwd()))
    out.data(deliveries)
    for delivery in deliveries:
        if delivery.sent:
            out.note(("sent    ", "success"), delivery.target)
        else:
            why = f"{delivery.problem}. {delivery.output or ''}".strip()
            out.line(("failed  ", "danger"), f"{delivery.target}: {why}")
    return Exit.SUCCESS if all(delivery.sent for delivery in deliveries) else Exit.ERROR
