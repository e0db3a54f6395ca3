import os
from contextlib import suppress
from pathlib import Path

from loops.hosting.server import running_server
from projects.api.root import current_root
from projects.api.routing import Routes
from projects.discovery import discover
from projects.errors import RaufError
from projects.schema import Record
from projects.version import __version__

routes = Routes("Server")


class ServerHealth(Record):
    version: str
    uptime: int
    pid: int
    root_directory: Path | None = None
    project_count: int = 0


@routes.get("/health")
def health() -> ServerHealth:
    """The one route that needs no token."""
    server = running_server()
    found = ServerHealth(
        version=__version__, uptime=server.uptime if server else 0, pid=os.getpid()
    )
    with suppress(RaufError, OSError):  # the server is up even if its root is gone
        found.root_directory = current_root()
        found.project_count = len(discover(found.root_directory).projects)
    return found
