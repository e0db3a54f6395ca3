"""Creates a project from nothing: a repository, rauf's files and a first backlog."""

import re
from collections.abc import Mapping
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from backlog.importing import import_items, read_source
from backlog.store import Store
from projects.config import DEFAULT_AGENT
from projects.errors import Code, RaufError
from projects.files import write_atomic, write_json
from projects.git import Git
from projects.install.artifacts import agent_of
from projects.install.changes import Changes
from projects.install.installer import (
    BACKLOG_FILE,
    Report,
    new_marker,
    next_steps,
    plan_install,
    report_of,
)
from projects.install.preflight import agent_checks
from projects.install.templates import render, template
from projects.layout import MARKER_NAME, Layout
from projects.profiles.presets import preset, preset_ignores
from projects.text import count, listing

# A file to import, or items as backlog.json holds them, with any of their keys left out.
Seed = Path | list[dict[str, Any]]


def init_project(
    path: Path,
    *,
    name: str | None = None,
    description: str = "",
    requirements: str = "",
    stack: str = "custom",
    commands: Mapping[str, str] | None = None,
    agent: str | None = None,
    seed: Seed | None = None,
    dry_run: bool = False,
) -> Report:
    """Everything is worked out first, so a refusal leaves no directory behind."""
    changes = Changes(path)
    project = changes.layout.project
    _require_empty(project)
    name = name or project.name
    marker = new_marker(preset(stack))
    brief = _brief(name, description, requirements, stack)
    changes.create("AGENTS.md", brief, "what the project is")
    if agent_of(agent) == DEFAULT_AGENT:
        changes.create("CLAUDE.md", b"@AGENTS.md\n", "leads Claude Code to AGENTS.md")
    ignores = "".join(f"{rule}\n" for rule in preset_ignores(stack))
    changes.create(".gitignore", ignores.encode(), "secrets, build output and run state")
    plan_install(changes, marker, commands or {}, agent, name, description)
    seeded = _plan_seed(changes, seed) if seed else 0
    changes.warnings += [c.message for c in agent_checks(project, agent) if not c.passed]
    git = Git(project)
    if not dry_run:
        project.mkdir(parents=True, exist_ok=True)
        git("init", "-q")
        changes.apply()
        changes.warnings += _commit(git)
    report = report_of(changes, marker, next_steps(project, has_items=seeded > 0))
    return report.model_copy(update={"project_name": name})


def _require_empty(project: Path) -> None:
    if (project / MARKER_NAME).exists():
        message = f"{project} is already a rauf project."
        raise RaufError(Code.ALREADY_INSTALLED, message, "Choose another directory.")
    nearest = next((folder for folder in project.parents if folder.exists()), project)
    if not nearest.is_dir():
        message = f"{project} cannot be created, because {nearest} is a file."
        raise RaufError(Code.CONFLICT, message, "Choose another path.")
    if project.exists() and (not project.is_dir() or any(project.iterdir())):
        raise RaufError(
            Code.CONFLICT,
            f"{project} exists and is not an empty directory.",
            "Choose another, or use `rauf install` for an existing project.",
        )


def _brief(name: str, description: str, requirements: str, stack: str) -> bytes:
    variables = {
        "projectName": name,
        "projectDescription": description,
        "stackDescription": "Not chosen yet." if stack == "custom" else stack,
        "requirements": requirements and f"## Requirements\n\n{requirements}",
    }
    text = re.sub(r"\n{3,}", "\n\n", render(template("brief.md"), variables))
    return f"{text.rstrip()}\n".encode(errors="replace")


def _plan_seed(changes: Changes, seed: Seed) -> int:
    """Import into a scratch project and plan its backlog as ours. Returns the number of items."""
    with TemporaryDirectory() as folder:
        scratch = Layout.of(Path(folder))
        for name in (MARKER_NAME, BACKLOG_FILE):
            write_atomic(scratch.project / name, changes.read(name) or b"", sync=False)
        source = seed if isinstance(seed, Path) else scratch.project / "seed.json"
        if not isinstance(seed, Path):
            write_json(source, seed, sync=False)
        imported = import_items(scratch, read_source(source), keep_commands=True)
        backlog = Store(scratch).read()
    changes.warnings += imported.warnings
    if imported.skipped:
        left_out = [f"{skip.entry} ({skip.reason})" for skip in imported.skipped]
        changes.warnings.append(f"Left out of the backlog: {listing(left_out)}.")
    changes.put(BACKLOG_FILE, backlog.dump(), "")
    changes.record(
        BACKLOG_FILE, "created", f"the backlog, with {count(len(backlog.items), 'item')}"
    )
    return len(backlog.items)


def _commit(git: Git) -> list[str]:
    """A run never commits files that were untracked before it, so the first commit is made here."""
    try:
        git("add", "--all")
        git("commit", "-q", "-m", "Start the project")
    except RaufError as error:
        return [f"{error.message}\nThe project is complete. Put that right, then `git commit` it."]
    return []
