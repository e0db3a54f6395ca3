"""The status of every project under a root."""

from pathlib import Path

from loops.watching.status import Status, derive_status
from projects.discovery import Located, discover
from projects.errors import RaufError, explain_failure
from projects.layout import Layout


class ProjectStatus(Located):
    """A broken project has an `error` and no `status`."""

    status: Status | None = None
    error: str | None = None


def project_statuses(root: Path) -> list[ProjectStatus]:
    found = discover(root)
    statuses = [_with_status(project) for project in found.projects]
    statuses += [ProjectStatus(**dict(project)) for project in found.broken]
    return sorted(statuses, key=lambda project: project.name.casefold())


def _with_status(project: Located) -> ProjectStatus:
    entry = ProjectStatus(id=project.id, path=project.path, name=project.name)
    try:
        entry.status = derive_status(Layout.of(project.path), str(project.path))
    except (RaufError, OSError) as failure:
        entry.error = str(explain_failure(failure))
    return entry
