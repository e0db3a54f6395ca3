from argparse import Namespace

from projects.cli.arguments import Parser
from projects.cli.output import Output
from projects.management.base import RaufCommand


class Command(RaufCommand):
    help = (
        "Host the server's runs in a separate process, for a queue in Redis.\n\n"
        "Give it the same RAUF_QUEUE_URL and RAUF_HOME as the server. "
        "Its runs go on when it is stopped."
    )

    def configure(self, parser: Parser) -> None:
        parser.set_defaults(handler=_work)


def _work(args: Namespace, out: Output) -> None:
    import logging

    from loops.tasks import WORKERS, Tasks

    logging.basicConfig(level=logging.ERROR)
    tasks = Tasks()
    queue = "Redis" if tasks.in_redis else "SQLite"
    out.data({"queue": queue.lower(), "workers": WORKERS})
    out.note(f"Taking up to {WORKERS} runs at once from the queue in {queue}. Ctrl-C stops.")
    tasks.consumer().run()
