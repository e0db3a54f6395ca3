"""CSV, as spreadsheets and issue trackers export it."""

import csv
import io
import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path

from backlog.importing.source import Entry, Source, check_size, key_by_title
from backlog.importing.words import Criteria, Flag, Foreign, Rank, plain, type_among
from backlog.items import DEFAULT_PRIORITY
from projects.errors import Code, RaufError
from projects.text import listing

# Each field's headings, the likeliest first.
_HEADINGS = {
    "title": "title summary name taskname task subject",
    "id": "id issuekey key taskid number",
    "description": "description body details",
    "type": "type issuetype kind",
    "priority": "priority",
    "status": "status state",
    "done": "done completed",
    "criteria": "acceptancecriteria criteria ac",
    "dependson": "dependson dependencies blockedby",
    "notes": "notes note",
}
_HEADER_WITHIN_ROWS = 20
_MAX_COLUMNS = 10_000


class _Row(Foreign):
    title: str = ""
    id: str = ""
    description: str = ""
    type: str = ""
    priority: Rank = DEFAULT_PRIORITY
    status: str = "pending"
    done: Flag = False
    criteria: Criteria = []  # noqa: RUF012 - pydantic copies it
    depends_on: str = ""
    notes: str = ""


def read_csv(text: str, path: Path) -> Source:
    delimiter, header_line = _find_header(text, path)
    rows = (row for row in _rows(text, delimiter, path) if row[0] >= header_line)
    _, header = next(rows)
    used = {position: name for name, at in _columns(header).items() for position in at}
    parsed = []
    for line, cells in rows:
        if any(cells[len(header) :]):
            raise RaufError(
                Code.VALIDATION_ERROR,
                f"{path}, line {line}: there are more cells than headings.",
                f"Put quotes around text that holds {delimiter!r}.",
            )
        if any(cells) and cells != header:
            values: dict[str, list[str]] = {}
            for position, cell in enumerate(cells):
                if position in used:
                    values.setdefault(used[position], []).append(cell)
            fields = {name: "\n".join(parts).strip() for name, parts in values.items()}
            parsed.append((line, _Row.checked(fields, f"{path}, line {line}")))
            check_size(len(parsed))
    entries = [_entry(row, line) for line, row in parsed]
    key_by_title(entries)
    keys = {entry.title.casefold(): entry.key for entry in entries}
    keys |= {entry.key.casefold(): entry.key for entry in entries}
    for entry, (_, row) in zip(entries, parsed, strict=True):
        entry.depends_on = _awaited(row.depends_on, keys)
    unused = [heading for n, heading in enumerate(header) if heading and n not in used]
    warnings = [f"These columns are not imported: {listing(unused)}."] if unused else []
    return Source("csv", path.name, entries, warnings)


def _find_header(text: str, path: Path) -> tuple[str, int]:
    """The delimiter and line that give the most known headings. A title may stand above them."""
    candidates = [
        (-len(columns), line, -len(cells), delimiter)
        for delimiter in ",;\t|"
        for line, cells in islice(_rows(text, delimiter, path, strict=False), _HEADER_WITHIN_ROWS)
        if "title" in (columns := _columns(cells))
    ]
    if not candidates:
        raise RaufError(
            Code.VALIDATION_ERROR,
            f"{path} has no column named title, summary, name, task or subject.",
            "Add a row of headings.",
        )
    _, line, _, delimiter = min(candidates)
    return delimiter, line


def _rows(
    text: str, delimiter: str, path: Path, strict: bool = True
) -> Iterator[tuple[int, list[str]]]:
    file = io.StringIO(text, newline=None)
    reader = csv.reader(file, delimiter=delimiter, skipinitialspace=True, strict=strict)
    line = 1
    try:
        for cells in reader:
            if len(cells) > _MAX_COLUMNS:
                raise RaufError(
                    Code.VALIDATION_ERROR,
                    f"{path}, line {line}, has more than the limit of {_MAX_COLUMNS:,} columns.",
                    "Export fewer of them.",
                )
            yield line, [cell.strip() for cell in cells]
            line = reader.line_num + 1
    except csv.Error as error:
        if strict:
            raise RaufError(
                Code.VALIDATION_ERROR,
                f"{path}, line {line}, is not valid CSV: {error}.",
                "Check the quotes in that row.",
            ) from None


def _columns(header: list[str]) -> dict[str, list[int]]:
    """Where each field is. Trackers repeat a heading for a field with several values."""
    headings = [plain(heading) for heading in header]
    columns = {}
    for name, choices in _HEADINGS.items():
        if chosen := next((choice for choice in choices.split() if choice in headings), None):
            columns[name] = [n for n, heading in enumerate(headings) if heading == chosen]
    return columns


def _entry(row: _Row, line: int) -> Entry:
    return Entry(
        title=row.title,
        key=row.id,
        description=row.description,
        notes=row.notes,
        criteria=row.criteria,
        type=type_among([row.type]) or "feature",
        priority=row.priority,
        status="done" if row.done else row.status,
        skip="" if row.title else f"line {line} has no title",
    )


def _awaited(cell: str, keys: dict[str, str]) -> list[str]:
    """A cell names other rows by id or title."""
    names = [cell] if cell.casefold() in keys else re.split(r"[,;|\n]", cell)
    awaited = []
    for name in filter(None, map(str.strip, names)):
        parts = [name] if name.casefold() in keys else name.split()
        # A column of numbers with gaps is often exported as 1.0, 2.0.
        found = [keys.get(part.casefold()) or keys.get(part.removesuffix(".0")) for part in parts]
        awaited += [key for key in found if key] if all(found) else [name]
    return awaited
