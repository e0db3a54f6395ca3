"""The JSON and YAML task lists of rauf, ralph, ralphy and Task Master."""

from collections import defaultdict
from pathlib import Path
from typing import Any

from pydantic import AliasChoices, Field

from backlog.importing.source import (
    RAUF_FORMAT,
    Entry,
    Source,
    key_by_title,
    labelled,
    paragraphs,
    run_in_stages,
)
from backlog.importing.words import Criteria, Flag, Foreign, Rank, state_of, type_among
from backlog.items import DEFAULT_PRIORITY, Delegation, Iterations, Texts


class _Task(Foreign):
    id: str = ""
    title: str = ""
    description: str = ""
    notes: str = ""
    priority: Rank = DEFAULT_PRIORITY
    status: str = "pending"
    acceptance_criteria: Criteria = Field(default_factory=list)
    depends_on: Texts = Field(
        default_factory=list, validation_alias=AliasChoices("dependson", "dependencies")
    )

    def entry(self) -> Entry:
        return Entry(
            title=self.title,
            key=self.id,
            description=self.description,
            notes=self.notes,
            criteria=self.acceptance_criteria,
            priority=self.priority,
            status=self.status,
            depends_on=self.depends_on,
        )


class _RaufItem(_Task):
    type: str = ""
    completed_at: str | None = None
    blocked_reason: str | None = None
    estimated_iterations: Iterations | None = None
    model: str | None = None
    agent_delegation: Delegation | None = None
    spec_references: Texts | None = None
    provider: str | None = None


class _RaufBacklog(Foreign):
    project: str = ""
    items: list[_RaufItem]


def read_rauf(data: Any, path: Path) -> Source:
    """A backlog.json, or an array of items that have at least a title."""
    backlog = _RaufBacklog.checked({"items": data} if isinstance(data, list) else data, path)
    carried = ("estimated_iterations", "model", "agent_delegation", "spec_references", "provider")
    entries = [item.entry() for item in backlog.items]
    for entry, item in zip(entries, backlog.items, strict=True):
        entry.type = type_among([item.type]) or "feature"
        entry.completed_at = item.completed_at
        entry.blocked_reason = item.blocked_reason
        entry.extra = {name: getattr(item, name) for name in carried}
    return Source(RAUF_FORMAT, backlog.project or path.name, entries)


class _Story(_Task):
    passes: Flag = False
    labels: Texts = Field(default_factory=list)
    completion_notes: str = ""


class _Prd(Foreign):
    project: str = ""
    name: str = ""
    branch_name: str = ""
    user_stories: list[_Story]


def read_prd(data: Any, path: Path) -> Source:
    prd = _Prd.checked(data, path)
    # Its priority is a place in the queue, which the order of the ids keeps.
    stories = sorted(prd.user_stories, key=lambda story: story.priority)
    entries = [story.entry() for story in stories]
    for entry, story in zip(entries, stories, strict=True):
        entry.type = type_among(story.labels) or "feature"
        entry.priority = DEFAULT_PRIORITY
        entry.status = "done" if story.passes else "pending"
        entry.notes = paragraphs(story.notes, story.completion_notes)
    if not any("depends_on" in story.model_fields_set for story in stories):
        key_by_title(entries)
        run_in_stages([entry] for entry in entries)
    return Source("prd.json", prd.branch_name or prd.project or prd.name or path.name, entries)


class _RalphyTask(_Task):
    completed: Flag = False
    parallel_group: int = 0


class _Ralphy(Foreign):
    tasks: list[_RalphyTask]


def read_ralphy(data: Any, path: Path) -> Source:
    stages: dict[int, list[Entry]] = defaultdict(list)
    for position, task in enumerate(_Ralphy.checked(data, path).tasks):
        entry = task.entry()
        entry.status = "done" if task.completed else task.status
        stages[task.parallel_group if task.parallel_group > 0 else -position].append(entry)
    entries = [entry for stage in stages.values() for entry in stage]
    key_by_title(entries)
    run_in_stages(stages.values())
    return Source("ralphy", path.name, entries)


class _Subtask(_Task):
    priority: Rank = Field("medium", validate_default=True)
    details: str = ""
    test_strategy: str = ""


class _MasterTask(_Subtask):
    subtasks: list[_Subtask] = Field(default_factory=list, fail_fast=True)


class _Tag(Foreign):
    tasks: list[_MasterTask]


def read_task_master(tags: dict[str, Any], path: Path) -> Source:
    """One item for each task of each tag; its subtasks are steps in the description."""
    entries = []
    for tag, content in tags.items():
        earlier: set[str] = set()
        for task in _Tag.checked(content, f"{path}, tag {tag}").tasks:
            entry = task.entry()
            entry.key = task.id and f"{tag}/{task.id}"
            steps = paragraphs(*map(_step, task.subtasks))
            entry.description = paragraphs(
                task.description, task.details, steps and "Steps:", steps
            )
            entry.criteria = [*entry.criteria, task.test_strategy]
            entry.depends_on = [f"{tag}/{other}" for other in _awaited_tasks(task, earlier)]
            entries.append(entry)
            earlier.add(task.id)
    return Source("Task Master", path.name, entries)


def _step(subtask: _Subtask) -> str:
    state = state_of(subtask.status)
    mark = {"done": "[x]", "pending": "[ ]"}.get(state, f"({subtask.status})")
    check = labelled("Check", subtask.test_strategy)
    return paragraphs(f"- {mark} {subtask.title}", subtask.description, subtask.details, check)


def _awaited_tasks(task: _MasterTask, earlier: set[str]) -> list[str]:
    """`4.2` is a step of task 4. Two tasks' steps may interleave, so those only look back."""
    own = {other: None for key in task.depends_on if (other := key.partition(".")[0]) != task.id}
    dotted = (key for subtask in task.subtasks for key in subtask.depends_on if "." in key)
    return [*own, *(other for key in dotted if (other := key.partition(".")[0]) in earlier)]
