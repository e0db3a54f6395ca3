"""Markdown checklists: plain ones, ralphy's, and spec-kit's tasks.md."""

import re
from dataclasses import dataclass, field
from itertools import groupby
from pathlib import Path
from textwrap import dedent

from backlog.importing.source import Entry, Source, key_by_title, labelled, run_in_stages
from backlog.importing.words import type_among
from projects.errors import Code, RaufError
from projects.text import head

_MAX_LINES = 100_000
_BOX = re.compile(r"\[(.?)\](?![(\[])\s*(.*)", re.DOTALL)
_CRAMPED_BOX = re.compile(r"^([ \t]*[-*+])(?=\[[ xX]?\])", re.MULTILINE)
_TYPE_TAG = re.compile(r"\[(\w+)\]\s+")
_SPECKIT_TASK = re.compile(r"\**(T[0-9]{3,}[a-z]?)\**:?\s+((?:\[\w+\]\s*)*)(.*)", re.IGNORECASE)
_SPECKIT_WAITS = re.compile(r"\(depends on ([^()]*)\)", re.IGNORECASE)
_SPECKIT_ID = re.compile(r"T[0-9]{3,}[a-z]?", re.IGNORECASE)


@dataclass
class Box:
    mark: str
    text: str
    # The headings above it, outermost first.
    headings: tuple[str, ...]
    # What is indented beneath it, and the boxes among that.
    body: str
    inner: list[str] = field(default_factory=list)


def boxes_in(text: str) -> list[Box]:
    """The outermost task boxes, leaving out those in code blocks and comments."""
    from markdown_it import MarkdownIt

    text = _CRAMPED_BOX.sub(r"\1 ", text)
    lines = re.split(r"\r\n?|\n", text)
    # Lists that were pasted with an indent are far more common than indented code.
    tokens = MarkdownIt("commonmark").disable(["inline", "code"]).parse(text)
    boxes: list[Box] = []
    headings: dict[str, str] = {}
    box_end = 0
    for before, opening, inline in zip([None, *tokens], tokens, tokens[1:], strict=False):
        if inline.type != "inline" or not inline.map:
            continue
        inside_box = inline.map[0] < box_end
        if before and before.type == "list_item_open" and (found := _BOX.match(inline.content)):
            title = " ".join(found[2].split())
            if inside_box:
                boxes[-1].inner.append(title)
            elif before.map:
                box_end = before.map[1]
                body = dedent("\n".join(lines[inline.map[1] : box_end])).strip()
                boxes.append(Box(found[1], title, tuple(headings.values()), body))
        elif opening.type == "heading_open" and not inside_box:
            headings = {tag: name for tag, name in headings.items() if tag < opening.tag}
            headings[opening.tag] = head(inline.content, 200)  # every task repeats it
    return boxes


def read_markdown(text: str, path: Path) -> Source:
    if max(map(text.count, "\r\n")) > _MAX_LINES:
        raise RaufError(
            Code.VALIDATION_ERROR,
            f"{path} has more than the limit of {_MAX_LINES:,} lines.",
            "Split the list.",
        )
    boxes = boxes_in(text)
    if sum(bool(_SPECKIT_TASK.match(box.text)) for box in boxes) * 2 > len(boxes):
        return _read_speckit(boxes, path)
    entries = []
    for box in boxes:
        tag = _TYPE_TAG.match(box.text)
        item_type = type_among([tag[1]]) if tag else None
        entries.append(_entry(box, box.text[tag.end() :] if tag and item_type else box.text))
        entries[-1].type = item_type or "feature"
    return Source("checklist", path.name, entries)


def _entry(box: Box, title: str) -> Entry:
    mark = box.mark.strip().lower()
    return Entry(
        title=title,
        description=box.body,
        notes=labelled("Listed under", " > ".join(box.headings)),
        criteria=box.inner,
        status={"": "pending", "x": "done", "-": "cancelled"}.get(mark, f"[{box.mark}]"),
    )


def _read_speckit(boxes: list[Box], path: Path) -> Source:
    """Tasks run in order, but neighbours that are marked [P] may run together."""
    entries: list[Entry] = []
    by_number: dict[str, Entry] = {}
    stage_names: list[object] = []
    for position, box in enumerate(boxes):
        task = _SPECKIT_TASK.match(box.text)
        entries.append(_entry(box, task[3] if task else box.text))
        stage_names.append(box.headings if task and "[P]" in task[2].upper() else position)
        if task:
            by_number[task[1].upper()] = entries[-1]
            entries[-1].notes = f"spec-kit task {task[1]}. {entries[-1].notes}".strip()
    # Not by number: spec-kit numbers the tasks anew whenever it writes the file.
    key_by_title(entries)
    for entry in entries:
        awaited = _awaited_numbers(entry.title)
        entry.depends_on = [by_number[n].key if n in by_number else n for n in awaited]
    stages = groupby(zip(stage_names, entries, strict=True), key=lambda pair: pair[0])
    run_in_stages([entry for _, entry in stage] for _, stage in stages)
    feature = boxes[0].headings[0] if boxes[0].headings else path.name
    return Source("spec-kit", feature, entries)


def _awaited_numbers(title: str) -> list[str]:
    clauses = " ".join(_SPECKIT_WAITS.findall(title))
    return [number.upper() for number in _SPECKIT_ID.findall(clauses)]
