"""What is wrong with a backlog (errors), or likely to disappoint (warnings)."""

import os
from collections.abc import Iterator
from pathlib import Path
from typing import Literal

from backlog.archive import archived_ids
from backlog.cycles import find_cycles, graph_of, spell
from backlog.document import Backlog
from backlog.items import Item
from backlog.store import Store
from projects import clock
from projects.errors import RaufError
from projects.layout import Layout
from projects.schema import Record
from projects.text import one_line

Severity = Literal["error", "warning"]


class Finding(Record):
    severity: Severity
    code: str
    message: str
    item_id: str | None = None
    path: str | None = None


class Validation(Record):
    valid: bool
    findings: list[Finding]


def validate(layout: Layout, specs_dir: str | Path | None = None) -> Validation:
    """Check the stored backlog. A file that is missing or is not JSON raises."""
    try:
        backlog = Store(layout).read()
    except RaufError as error:
        if "problems" not in error.details:
            raise
        found = [
            Finding(
                severity="error",
                code="SCHEMA",
                message=f"{problem['path'] or 'The file'} {problem['message']}.",
                path=problem["path"],
            )
            for problem in error.details["problems"]
        ]
    else:
        found = findings(layout, backlog, specs_dir)
    return Validation(valid=all(f.severity != "error" for f in found), findings=found)


def findings(
    layout: Layout, backlog: Backlog, specs_dir: str | Path | None = None
) -> list[Finding]:
    """Errors first. Spec references are checked only with `specs_dir`, a folder of the project."""
    found = [
        _finding("error", "DUPLICATE_ID", item_id, "shares its id with another; renumber one")
        for item_id in sorted(backlog.repeated_ids())
    ]
    found += _missing_dependencies(layout, backlog)
    found += (
        _finding("error", "DEPENDENCY_CYCLE", cycle[0], f"waits for itself: {spell(cycle)}")
        for cycle in find_cycles(graph_of(backlog.items))
    )
    for item in backlog.items:
        if specs_dir is not None:
            found += _bad_references(item, layout.project, layout.project / specs_dir)
        found += _weak_criteria(item)
        if item.completed_at and not clock.parse(item.completed_at):
            typed = one_line(item.completed_at, 40)
            complaint = f'has completedAt "{typed}", which is not a time like 2027-01-31T09:30:00Z'
            found.append(_finding("warning", "BAD_DATE", item.id, complaint))
    return sorted(found, key=lambda finding: finding.severity != "error")


def _missing_dependencies(layout: Layout, backlog: Backlog) -> Iterator[Finding]:
    absent = [
        (item, dependency)
        for item in backlog.items
        for dependency in item.depends_on or ()
        if dependency not in backlog
    ]
    archived = archived_ids(layout, backlog) if absent else set()
    for item, dependency in absent:
        if dependency not in archived:
            # A done item waits for nothing, so it is no reason to refuse a run.
            severity: Severity = "warning" if item.status == "done" else "error"
            complaint = f"depends on {dependency}, which does not exist"
            yield _finding(severity, "MISSING_DEPENDENCY", item.id, complaint)


def _bad_references(item: Item, project: Path, specs: Path) -> Iterator[Finding]:
    for reference in item.spec_references or ():
        file = reference.partition("#")[0]
        target = Path(os.path.normpath(project / file))
        if Path(reference).is_absolute() or not target.is_relative_to(project):
            complaint = f"refers to {reference}, which is not a relative path inside the project"
            yield _finding("error", "SPEC_PATH_INVALID", item.id, complaint)
        elif not any(map(os.path.exists, (target, specs / file))):
            complaint = f"refers to {reference}, which does not exist"
            yield _finding("error", "MISSING_SPEC", item.id, complaint)


def mistyped_commands(item: Item) -> Iterator[Finding]:
    for criterion in item.mistyped_commands:
        complaint = (
            f'has the criterion "{one_line(criterion, 80)}", which rauf will not run: '
            "a command begins with $ and a space, outside any backticks"
        )
        yield _finding("warning", "COMMAND_NOT_RUN", item.id, complaint)


def _weak_criteria(item: Item) -> Iterator[Finding]:
    if item.status != "done":
        yield from mistyped_commands(item)
    if not item.acceptance_criteria:
        yield _finding("warning", "EMPTY_AC", item.id, "has no acceptance criteria")
    if item.is_waiting and not item.commands:
        complaint = "has no `$ ` criterion, so only the project's checks can prove it"
        yield _finding("warning", "NO_RUNNABLE_CHECK", item.id, complaint)


def _finding(severity: Severity, code: str, item_id: str, complaint: str) -> Finding:
    message = f"Item {item_id} {complaint}."
    return Finding(severity=severity, code=code, message=message, item_id=item_id)
