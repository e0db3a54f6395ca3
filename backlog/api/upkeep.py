"""What is done to a backlog as a whole, and its archive."""

from pathlib import Path
from typing import Any

from pydantic import Field

from backlog import archive, editing
from backlog.greenfield import init_project
from backlog.importing import Imported, import_items, read_issues
from backlog.installing import install_project
from backlog.reset import ResetResult, reset_backlog
from backlog.uploads import read_upload
from backlog.validation import Validation, validate
from projects.api.root import current_root
from projects.api.routing import BacklogBody, Routes
from projects.api.setup import InstallBody, InstallReport, Target
from projects.errors import Code, RaufError
from projects.layout import Layout
from projects.lookup import target_in_root
from projects.run_lock import live_holder
from projects.schema import Record

routes = Routes("Backlog")


class InitBody(Target, InstallBody):
    name: str | None = None
    description: str = ""
    preset: str = "custom"
    requirements: str = ""
    seed_items: list[dict[str, Any]] = Field([])


class SweepBody(BacklogBody):
    min_age_days: int = Field(0, ge=0)
    dry_run: bool = False


class UnblockBody(BacklogBody):
    item_id: str | None = Field(None, description="Without it, every blocked item.")


class ResetBody(BacklogBody):
    clear_backlog: bool = False
    keep_progress: bool = False
    keep_log: bool = False


class ImportBody(BacklogBody):
    filename: str = Field(description="Its ending gives the format.", examples=["tasks.md"])
    text: str
    dry_run: bool = False


class IssueImportBody(BacklogBody):
    repository: str = Field("", description="OWNER/REPO. Without it, the project's own.")
    labels: list[str] = Field([])
    dry_run: bool = False


class Months(Record):
    months: list[archive.MonthCount]


@routes.post("/projects/init", status=201)
def init(body: InitBody) -> InstallReport:
    report = init_project(
        target_in_root(current_root(), body.target_path),
        name=body.name,
        description=body.description,
        requirements=body.requirements,
        stack=body.preset,
        commands=body.commands,
        agent=body.agent,
        seed=body.seed_items,
        dry_run=body.dry_run,
    )
    return InstallReport(**dict(report))


@routes.post("/projects/{id}/install")
def install(project: Path, body: InstallBody) -> InstallReport:
    report = install_project(
        project, commands=body.commands, agent=body.agent, dry_run=body.dry_run
    )
    return InstallReport(**dict(report))


@routes.post("/projects/{id}/backlog/restore")
def restore(layout: Layout, body: BacklogBody) -> None:
    editing.restore(layout)


@routes.post("/projects/{id}/backlog/sweep")
def sweep(layout: Layout, body: SweepBody) -> archive.Swept:
    return archive.sweep(layout, body.min_age_days, body.dry_run)


@routes.post("/projects/{id}/backlog/unblock")
def unblock(layout: Layout, body: UnblockBody) -> editing.Unblocked:
    if live_holder(layout):
        raise RaufError(
            Code.LOCK_CONFLICT,
            "A run is working on this backlog.",
            "Wait for it, or requeue one item by answering it or setting its status to pending.",
        )
    return editing.unblock(layout, body.item_id)


@routes.get("/projects/{id}/backlog/validate")
def validate_backlog(layout: Layout) -> Validation:
    return validate(layout)


@routes.post("/projects/{id}/backlog/import")
def import_file(layout: Layout, body: ImportBody) -> Imported:
    return import_items(layout, read_upload(body.filename, body.text.encode()), body.dry_run)


@routes.post("/projects/{id}/backlog/import/github")
def import_issues(layout: Layout, body: IssueImportBody) -> Imported:
    source = read_issues(layout.project, body.repository, body.labels)
    return import_items(layout, source, body.dry_run)


@routes.post("/projects/{id}/reset")
def reset(layout: Layout, body: ResetBody) -> ResetResult:
    """The same as `rauf backlog reset`."""
    return reset_backlog(layout, body.clear_backlog, body.keep_progress, body.keep_log)


@routes.get("/projects/{id}/archive", paged="months")
def list_months(layout: Layout) -> Months:
    return Months(months=archive.list_months(layout))


@routes.get("/projects/{id}/archive/{month}", paged="items")
def get_month(layout: Layout, month: str) -> archive.ArchiveMonth:
    return archive.read_month(layout, month)


@routes.delete("/projects/{id}/archive/{month}")
def purge_month(layout: Layout, month: str) -> archive.Purged:
    return archive.purge(layout, month)
