"""Finds the `$ ` criteria that prove nothing, because they pass before any work."""

from pathlib import Path

from backlog.items import Item
from backlog.store import Store
from backlog.validation import Finding, Validation, validate
from loops.trial import trial
from projects.layout import Layout
from projects.text import one_line


def validate_by_running(layout: Layout, specs_dir: str | Path | None = None) -> Validation:
    """`validate`, and if that finds no error, a run of every waiting item's commands."""
    validation = validate(layout, specs_dir)
    if validation.valid:
        with trial(layout) as run:
            for item in Store(layout).read().items:
                commands = item.commands if item.is_waiting else []
                passing = [command for command in commands if run(command, item.id).passed]
                validation.findings += (_finding(item, c, passing == commands) for c in passing)
    return validation


def _finding(item: Item, command: str, all_pass: bool) -> Finding:
    message = f"Item {item.id}: `{one_line(command)}` passes before any work."
    if all_pass:
        message += " None of its commands fails, so it could land with no change."
    return Finding(severity="warning", code="CRITERION_PASSES", message=message, item_id=item.id)
