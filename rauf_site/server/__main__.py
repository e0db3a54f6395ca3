"""The server process. `rauf server start` runs it, because it needs settings of its own."""

import logging
import os
import sys

from loops.hosting.server import Launch, open_log, sole_server
from projects import environment
from projects.cli.output import Output
from projects.errors import explain_failure


def main() -> int:
    launch = Launch.model_validate_json(sys.argv[1])
    os.set_inheritable(launch.socket, False)
    out = Output(as_json=launch.as_json, quiet=launch.quiet)
    try:
        with sole_server():
            _start_logging(launch)
            _start_django(launch)
            from rauf_site.server.serving import serve

            serve(launch, out)
    except KeyboardInterrupt:
        return 130
    except Exception as failure:  # noqa: BLE001 - the boundary
        error = explain_failure(failure)
        out.error(error)
        return error.code.exit_code
    return 0


def _start_logging(launch: Launch) -> None:
    """There is no access log, in which the token of a first visit would stand."""
    handlers = [logging.StreamHandler()]
    if launch.foreground:  # a daemon's standard error is the log already
        handlers[0].setLevel(logging.WARNING)
        handlers.append(logging.StreamHandler(os.fdopen(open_log(), "a")))
    logging.basicConfig(
        format="[%(asctime)s] %(message)s", datefmt="%Y-%m-%d %H:%M:%S", handlers=handlers
    )
    logging.getLogger("rauf_site").setLevel(logging.INFO)
    logging.getLogger("django.request").setLevel(logging.ERROR)


def _start_django(launch: Launch) -> None:
    import django
    from django.conf import settings

    environment.set_own("DJANGO_SETTINGS_MODULE", "rauf_site.server_settings")
    settings.RAUF_ROOT, settings.RAUF_AUTH = launch.root, launch.auth
    django.setup()


if __name__ == "__main__":
    sys.exit(main())
