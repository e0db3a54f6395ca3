"""Tells a file's format from its extension and, for JSON and YAML, its shape."""

import unicodedata
from collections.abc import Callable
from pathlib import Path
from typing import Any

from backlog.importing.beads import read_beads
from backlog.importing.github import read_saved_issues
from backlog.importing.markdown import read_markdown
from backlog.importing.source import Source
from backlog.importing.spreadsheet import read_csv
from backlog.importing.task_files import read_prd, read_ralphy, read_rauf, read_task_master
from backlog.importing.words import tidied
from projects.errors import Code, RaufError
from projects.files import parse_json, read_bytes
from projects.text import without_escapes

MAX_SOURCE_BYTES = 32 * 2**20
# Parsed Markdown takes hundreds of times the room of its text.
MAX_MARKDOWN_BYTES = 2 * 2**20


def read_source(path: Path) -> Source:
    reader = _READERS.get(path.suffix.lower())
    data = read_bytes(path, MAX_MARKDOWN_BYTES if reader is read_markdown else MAX_SOURCE_BYTES)
    if reader is None:
        raise RaufError(
            Code.VALIDATION_ERROR,
            f"The name of {path} does not say what format it has.",
            f"It should end in one of {', '.join(_READERS)}.",
        )
    try:
        text = data.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise RaufError(
            Code.VALIDATION_ERROR, f"{path} is not saved as UTF-8.", "Save it as UTF-8."
        ) from None
    # Text from a page has no-break spaces, and a program's has colours, which hide the syntax.
    source = reader(unicodedata.normalize("NFC", without_escapes(text)).replace("\xa0", " "), path)
    if not any(entry.title for entry in source.entries):
        raise RaufError(
            Code.VALIDATION_ERROR,
            f"{path} holds no task with a title.",
            "In Markdown, a task is a line such as `- [ ] Add a login page`.",
        )
    return source


def _read_json(text: str, path: Path) -> Source:
    return _by_shape(parse_json(text.encode(), path), path)


def _read_yaml(text: str, path: Path) -> Source:
    from backlog.importing.yaml_file import parse_yaml

    return _by_shape(parse_yaml(text, path), path)


def _by_shape(data: Any, path: Path) -> Source:
    if isinstance(data, list):
        return (read_saved_issues if {"number", "url"} <= _keys(data) else read_rauf)(data, path)
    top = tidied(data) if isinstance(data, dict) else {}
    if "userstories" in top:
        return read_prd(data, path)
    if isinstance(top.get("items"), list):
        return read_rauf(data, path)
    if isinstance(top.get("tasks"), list):
        keys = _keys(top["tasks"])
        if "id" in keys and not keys & {"completed", "parallelgroup"}:
            return read_task_master({"master": data}, path)
        return read_ralphy(data, path)
    if top and (tags := {tag: v for tag, v in data.items() if "tasks" in _keys([v])}):
        return read_task_master(tags, path)
    raise RaufError(
        Code.VALIDATION_ERROR,
        f"{path} is not a task list that rauf knows.",
        "It should be an array of items, or have a list named items, userStories or tasks.",
    )


def _keys(records: list[Any]) -> set[str]:
    return {key for record in records if isinstance(record, dict) for key in tidied(record)}


_READERS: dict[str, Callable[[str, Path], Source]] = {
    ".md": read_markdown,
    ".markdown": read_markdown,
    ".txt": read_markdown,
    ".csv": read_csv,
    ".tsv": read_csv,
    ".json": _read_json,
    ".jsonl": read_beads,
    ".yaml": _read_yaml,
    ".yml": _read_yaml,
}
