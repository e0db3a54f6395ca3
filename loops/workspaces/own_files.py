"""Which paths of a repository are rauf's own, and so never part of an item's commit."""

import hashlib
from dataclasses import dataclass, field
from fnmatch import fnmatchcase
from pathlib import Path

from loops.workspaces.notes import read_if_there
from projects.layout import RUNTIME_NAMES, STATE_DIR_NAME, Layout


@dataclass
class OwnFiles:
    """Paths are as git gives them: relative to the top of the repository."""

    project: str
    backlog: str
    progress: str
    folders: tuple[str, ...]
    files: tuple[str, ...]
    top: Path
    # Files with a block of rauf's that a hook kept out of git, and their digests. An agent's
    # edit makes such a file its work.
    uncommitted: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, layout: Layout) -> "OwnFiles":
        def relative(path: Path) -> str:
            return path.relative_to(layout.top).as_posix()

        folders = (layout.project / STATE_DIR_NAME, layout.state_dir)
        return cls(
            project=relative(layout.project),
            backlog=relative(layout.backlog),
            progress=relative(layout.progress),
            folders=tuple(f"{relative(folder)}/" for folder in folders),
            files=(relative(layout.marker), relative(layout.backlog)),
            top=layout.top,
        )

    def __contains__(self, path: str) -> bool:
        if path in self.uncommitted:
            return self.uncommitted[path] == self.digest(path)
        return path in self.files or path.startswith(self.folders) or is_runtime(path)

    def digest(self, path: str) -> str:
        return hashlib.sha256(read_if_there(self.top / path)).hexdigest()


def is_runtime(path: str) -> bool:
    """A file that a run writes for itself, whether or not the ignore rules know of it."""
    name = path.rpartition("/")[2]
    if name == "backlog.json.bak" or (name.endswith(".tmp") and name.startswith(".backlog.json")):
        return True
    _, found, inside = f"/{path}".rpartition(f"/{STATE_DIR_NAME}/")
    return bool(found) and any(
        inside.startswith(rule) if rule.endswith("/") else fnmatchcase(inside, rule)
        for rule in RUNTIME_NAMES
    )
