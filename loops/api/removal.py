"""Taking rauf out of a project."""

from pathlib import Path

from loops.uninstalling import uninstall_project
from projects.api.routing import Body, Routes

routes = Routes("Projects")


class UninstallBody(Body):
    keep_backlog: bool = True
    keep_progress: bool = True
    keep_log: bool = True


@routes.post("/projects/{id}/uninstall")
def uninstall(project: Path, body: UninstallBody) -> None:
    uninstall_project(project, **dict(body))
