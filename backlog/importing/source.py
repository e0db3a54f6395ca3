"""What every reader turns its format into."""

import hashlib
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from typing import Any

from backlog.document import MAX_ITEMS
from backlog.importing.words import state_of
from backlog.items import DEFAULT_PRIORITY, ItemType
from projects.errors import Code, RaufError

MAX_DEPENDENCIES = 500_000
RAUF_FORMAT = "rauf"
_OPEN = ("pending", "blocked")


@dataclass
class Entry:
    title: str
    # Its id in the source. An entry without one is known by its title.
    key: str = ""
    description: str = ""
    notes: str = ""
    criteria: Sequence[str] = ()
    type: ItemType = "feature"
    # Lowest first, on the source's own scale.
    priority: int = DEFAULT_PRIORITY
    # In the source's own word.
    status: str = "pending"
    blocked_reason: str | None = None
    completed_at: str | None = None
    # The keys of other entries.
    depends_on: Sequence[str] = ()
    issue_url: str | None = None
    # Why it is not work to be done, if it is not.
    skip: str = ""
    # Further fields of `NewItem`, which only rauf's own formats have.
    extra: dict[str, Any] = field(default_factory=dict)

    def __post_init__(self) -> None:
        self.title = self.title.strip()
        self.key = self.key.strip()


@dataclass
class Source:
    format: str
    # Tells this list from another of its format, whose keys may be the same.
    scope: str
    entries: list[Entry]
    warnings: list[str] = field(default_factory=list)

    def origin(self, key: str) -> str:
        return f"{self.format}:{self.scope}:{key}"


def check_size(tasks: int = 0, dependencies: int = 0) -> None:
    """Readers call this as they go, so that a vast list is refused before it is built."""
    if tasks > MAX_ITEMS or dependencies > MAX_DEPENDENCIES:
        raise RaufError(
            Code.VALIDATION_ERROR,
            f"An import holds at most {MAX_ITEMS:,} tasks and {MAX_DEPENDENCIES:,} dependencies.",
            "Split the list.",
        )


def key_by_title(entries: Iterable[Entry]) -> None:
    """Give the entries that have no key one that survives reordering. Repeats are numbered."""
    seen: Counter[str] = Counter()
    for entry in entries:
        if not entry.key:
            title = " ".join(entry.title.split()).encode(errors="replace")
            digest = hashlib.sha256(title).hexdigest()[:12]
            seen[digest] += 1
            entry.key = f"~{digest}" if seen[digest] == 1 else f"~{digest}-{seen[digest]}"


def name_of(entry: Entry) -> str:
    """How to refer to an entry in a message."""
    return f'"{entry.title}"' if entry.key.startswith("~") or not entry.key else entry.key


def run_in_stages(stages: Iterable[Sequence[Entry]]) -> None:
    """Make each entry wait for the unfinished ones of the stage before its own."""
    awaited: list[str] = []
    dependencies = 0
    for stage in stages:
        unfinished = [entry for entry in stage if entry.title and state_of(entry.status) in _OPEN]
        dependencies += len(unfinished) * len(awaited)
        check_size(dependencies=dependencies)
        for entry in unfinished:
            entry.depends_on = [*awaited, *entry.depends_on]
        awaited = [entry.key for entry in unfinished] or awaited


def paragraphs(*parts: str | None) -> str:
    return "\n\n".join(part.strip() for part in parts if part and part.strip())


def labelled(label: str, text: str) -> str:
    return f"{label}: {text}" if text else ""
