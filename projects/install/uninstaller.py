"""Takes rauf out of a project. What the user wrote, and work saved under refs, always stays."""

import shutil
from contextlib import suppress
from pathlib import Path

from projects.discovery import backlog_roots
from projects.git import Git
from projects.install import blocks
from projects.install.artifacts import REVIEW_FILE, RULES_FILE, review_is_edited
from projects.install.changes import Action, Changes
from projects.install.installer import BACKLOG_FILE, PROGRESS_FILE
from projects.install.templates import template
from projects.layout import MARKER_NAME, RUNTIME_NAMES, STATE_DIR_NAME, Layout
from projects.marker import Marker, read_marker
from projects.run_lock import run_lock
from projects.schema import Record
from projects.text import count

_BACKLOG_DATA = (BACKLOG_FILE, f"{BACKLOG_FILE}.bak", f"{STATE_DIR_NAME}/archive")
_RUN_DATA = tuple(f"{STATE_DIR_NAME}/{n.rstrip('/')}" for n in RUNTIME_NAMES if n != ".loop.lock")


class Removal(Record):
    project_path: Path
    actions: list[Action]
    warnings: list[str]


def uninstall(
    project: Path, *, keep_backlog: bool = True, keep_progress: bool = True, keep_log: bool = True
) -> Removal:
    """The `keep_` choices concern the default backlog; other backlogs are left as they are."""
    marker = read_marker(project)
    changes = Changes(project)
    layout = changes.layout
    data = {_BACKLOG_DATA: keep_backlog, (PROGRESS_FILE,): keep_progress, _RUN_DATA: keep_log}
    with run_lock(layout):
        _plan_removal(changes, marker)
        changes.apply()
        for names, keep in data.items():
            for name in (name for name in names if (layout.project / name).exists()):
                changes.record(name, "skipped" if keep else "removed", "kept" if keep else "data")
                if not keep:
                    _delete(layout.project / name)
    for root in {layout, *backlog_roots(project)}:
        _hide_run_data(root)
    with suppress(OSError):
        layout.state_dir.rmdir()
    return Removal(
        project_path=layout.project,
        actions=changes.actions,
        warnings=changes.warnings + _saved_work(layout),
    )


def _plan_removal(changes: Changes, marker: Marker) -> None:
    for name, managed in blocks.BLOCKS.items():
        if (rest := changes.outside(name, *managed)) != changes.read(name):
            changes.put(name, rest, "held only rauf's block" if rest is None else "block removed")
    rest = changes.outside(RULES_FILE, blocks.RULES) or b""
    if rest.decode("utf-8-sig", "replace").split() in ([], template("own-rules.md").split()):
        changes.put(RULES_FILE, None, "rauf's rules")
    else:
        changes.put(RULES_FILE, rest, "block removed; your own instructions are kept")
    if review_is_edited(changes, marker):
        changes.record(REVIEW_FILE, "skipped", "your edited version is kept")
    else:
        changes.put(REVIEW_FILE, None, "the reviewer's prompt")
    changes.put(MARKER_NAME, None, "the checks and options")


def _delete(path: Path) -> None:
    if path.is_dir() and not path.is_symlink():
        shutil.rmtree(path)
    else:
        path.unlink()


def _hide_run_data(layout: Layout) -> None:
    """With the ignore rules gone, the next `git add -A` would commit the kept transcripts."""
    rules = layout.state_dir / ".gitignore"
    names = (*RUNTIME_NAMES, layout.backlog_backup.name)
    if not rules.exists() and any((layout.state_dir / name).exists() for name in names):
        rules.write_text("".join(f"{name}\n" for name in (*names, rules.name)))


def _saved_work(layout: Layout) -> list[str]:
    refs = layout.repository and Git(layout.project).ask("for-each-ref", "refs/rauf")
    if not refs:
        return []
    saved = count(len(refs.splitlines()), "ref")
    return [f"Work that never landed is kept in {saved}. See `git for-each-ref refs/rauf`."]
