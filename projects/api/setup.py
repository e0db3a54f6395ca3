"""Finding projects, keeping rauf's files in them current, and their settings."""

from pathlib import Path

from pydantic import Field

from projects.api.root import current_root
from projects.api.routing import Body, Routes
from projects.discovery import Discovered, Discovery, backlog_roots, discover
from projects.install import installer
from projects.install.preflight import Preflight, preflight
from projects.install.replacing import replace_options, replace_profile
from projects.install.settings import detected_settings
from projects.layout import STATE_DIR_NAME
from projects.lookup import target_in_root
from projects.marker import Options, Profile, read_marker
from projects.schema import Record

routes = Routes("Projects")


class InstallReport(installer.Report):
    """Named apart from a run's report, with which it would share a schema's name."""


class Target(Body):
    target_path: str = Field(min_length=1, description="In full, or relative to the root.")


class InstallBody(Body):
    profile_overrides: dict[str, str | None] = Field(
        {}, description="Commands for test, typecheck, lint, build or format. Null is none."
    )
    agent: str | None = None
    dry_run: bool = False

    @property
    def commands(self) -> dict[str, str]:
        return {key: command or "" for key, command in self.profile_overrides.items()}


class BacklogRoot(Record):
    root: str
    is_default: bool


@routes.get("/projects", paged="projects")
def list_projects() -> Discovery:
    return discover(current_root())


@routes.post("/projects/preflight")
def check_before_install(body: Target) -> Preflight:
    return preflight(target_in_root(current_root(), body.target_path))


@routes.get("/projects/{id}")
def get_project(project: Path) -> Discovered:
    return Discovered(id=project.name, path=project, name=project.name, marker=read_marker(project))


@routes.post("/projects/{id}/update")
def update(project: Path) -> installer.UpdateReport:
    return installer.update(project)


@routes.get("/projects/{id}/artifact-status")
def artifact_status(project: Path) -> installer.UpdateReport:
    """What an update would change."""
    return installer.update(project, dry_run=True)


@routes.get("/projects/{id}/profile")
def get_profile(project: Path) -> Profile:
    return read_marker(project).profile


@routes.put("/projects/{id}/profile")
def put_profile(project: Path, body: Profile) -> Profile:
    return replace_profile(project, body)


@routes.post("/projects/{id}/profile/detect")
def detect_profile(project: Path) -> Profile:
    """Writes nothing."""
    return Profile(**dict(detected_settings(project)))


@routes.put("/projects/{id}/options")
def put_options(project: Path, body: Options) -> Options:
    return replace_options(project, body)


@routes.get("/projects/{id}/backlog-roots")
def list_backlog_roots(project: Path) -> list[BacklogRoot]:
    options = [layout.backlog_option for layout in backlog_roots(project)]
    return [BacklogRoot(root=root or STATE_DIR_NAME, is_default=not root) for root in options]
