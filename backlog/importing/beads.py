"""The export of beads: one issue on each line."""

from collections import defaultdict
from collections.abc import Iterable
from pathlib import Path

from pydantic import Field

from backlog.importing.source import Entry, Source, check_size, labelled, paragraphs
from backlog.importing.words import Criteria, Foreign, Rank, state_of, type_among
from backlog.items import DEFAULT_PRIORITY
from projects import clock
from projects.errors import Code, RaufError
from projects.files import parse_json

_WAITS = ("blocks", "conditional-blocks", "waits-for")
_NOT_WORK = ("memory", "decision", "message", "molecule", "gate", "milestone", "pinned")


class _Edge(Foreign):
    depends_on_id: str
    type: str = "blocks"


class _Issue(Foreign):
    id: str = ""
    # `_type` in the file.
    type: str = "issue"
    title: str = ""
    description: str = ""
    design: str = ""
    notes: str = ""
    acceptance_criteria: Criteria = Field(default_factory=list)
    status: str = "open"
    priority: Rank = DEFAULT_PRIORITY
    issue_type: str = "task"
    dependencies: list[_Edge] = Field(default_factory=list, fail_fast=True)
    created_at: str = ""
    closed_at: str | None = None

    def linked(self, *types: str) -> list[str]:
        return [edge.depends_on_id for edge in self.dependencies if edge.type in types]


def read_beads(text: str, path: Path) -> Source:
    issues = []
    for number, line in enumerate(text.split("\n"), 1):
        if line.strip():
            issues.append(_issue(line, f"{path}, line {number}"))
            check_size(len(issues))
    # The export is sorted by id, which is a hash.
    start = clock.now()
    issues.sort(key=lambda issue: (issue.priority, clock.parse(issue.created_at) or start))
    family = _Family(issues)
    entries = [
        Entry(
            title=issue.title,
            key=issue.id,
            description=paragraphs(issue.description, labelled("Design", issue.design)),
            notes=paragraphs(issue.notes, *(f"Part of: {e.title}" for e in family.epics_of(issue))),
            criteria=issue.acceptance_criteria,
            type=type_among([issue.issue_type]) or "feature",
            priority=issue.priority,
            status=issue.status,
            completed_at=issue.closed_at,
            depends_on=family.awaited_by(issue),
            skip=family.why_not_work(issue),
        )
        for issue in issues
    ]
    return Source("beads", "", entries)


def _issue(line: str, place: str) -> _Issue:
    try:
        data = parse_json(line.encode(), Path())
    except RaufError:
        raise RaufError(
            Code.INVALID_JSON, f"{place} is not valid JSON.", "Export again with `bd export`."
        ) from None
    return _Issue.checked(data, place)


class _Family:
    """An epic is no work of its own: its children stand in for it, and wait for what it does."""

    def __init__(self, issues: list[_Issue]) -> None:
        self._links = 0
        self._epics = {issue.id: issue for issue in issues if issue.issue_type == "epic"}
        self._members: dict[str, list[str]] = defaultdict(list)
        for issue in issues:
            if state_of(issue.status) != "dropped":
                for epic in self.epics_of(issue):
                    self._members[epic.id].append(issue.id)

    def epics_of(self, issue: _Issue) -> list[_Issue]:
        lineage = [issue]
        seen = {issue.id}
        for member in lineage:
            for parent in member.linked("parent-child"):
                if parent in self._epics and parent not in seen:
                    seen.add(parent)
                    lineage.append(self._epics[parent])
        self._count(len(lineage) - 1)
        return lineage[1:]

    def awaited_by(self, issue: _Issue) -> list[str]:
        epics = self.epics_of(issue)
        awaited = [key for key in issue.linked(*_WAITS) if all(key != e.id for e in epics)]
        for epic in epics:
            # An epic often waits for its own children, which says nothing of their order.
            own = set(self._members.get(epic.id, ())) if epic.linked(*_WAITS) else ()
            awaited += [key for key in epic.linked(*_WAITS) if key not in own]
        return list(self._expanded(awaited))

    def why_not_work(self, issue: _Issue) -> str:
        if issue.id in self._members and state_of(issue.status) != "dropped":
            return "an epic, which its children stand in for"
        kinds = (issue.type, issue.issue_type, issue.status)
        return next((f"not a task ({kind})" for kind in kinds if kind in _NOT_WORK), "")

    def _expanded(self, keys: Iterable[str]) -> Iterable[str]:
        for key in keys:
            is_open_epic = key in self._members and state_of(self._epics[key].status) != "done"
            members = self._members[key] if is_open_epic else [key]
            self._count(len(members))
            yield from members

    def _count(self, links: int) -> None:
        """Through epics, a short file can stand for millions of links."""
        self._links += links
        check_size(dependencies=self._links)
