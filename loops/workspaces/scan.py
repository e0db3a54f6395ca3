"""What `git status` says of a working tree."""

from dataclasses import dataclass, field

from projects.git import Git, split_paths

_STATUS = (
    "status",
    "--porcelain=v2",
    "-z",
    "--branch",
    "--no-ahead-behind",
    "--no-renames",
    "--untracked-files=all",
    "--ignore-submodules=none",
    "--ignored=matching",
)
# How many fields come before the path in an ordinary and in an unmerged entry.
_FIELDS = {"1": 8, "u": 10}


@dataclass
class Scan:
    head: str | None = None
    branch: str | None = None
    staged: list[str] = field(default_factory=list)
    modified: list[str] = field(default_factory=list)
    deleted: list[str] = field(default_factory=list)
    untracked: list[str] = field(default_factory=list)
    ignored: list[str] = field(default_factory=list)
    edited_submodules: list[str] = field(default_factory=list)
    littered_submodules: list[str] = field(default_factory=list)

    @property
    def changed(self) -> list[str]:
        """The tracked paths that differ from HEAD."""
        return sorted({*self.staged, *self.modified, *self.deleted, *self.edited_submodules})


def scan_tree(git: Git) -> Scan:
    scan = Scan()
    for entry in split_paths(git(*_STATUS)):
        kind, _, rest = entry.partition(" ")
        if kind == "#":
            _read_header(scan, *rest.split(" ", 1))
        elif kind in _FIELDS:
            fields = entry.split(" ", _FIELDS[kind])
            _read_change(scan, fields[1], fields[2], fields[-1])
        else:
            (scan.untracked if kind == "?" else scan.ignored).append(rest)
    return scan


def _read_header(scan: Scan, name: str, value: str) -> None:
    if name == "branch.oid" and value != "(initial)":
        scan.head = value
    elif name == "branch.head" and value != "(detached)":
        scan.branch = value


def _read_change(scan: Scan, states: str, submodule: str, path: str) -> None:
    in_index, on_disk = states[0], states[1]
    # "A" on disk is a file that was added with --intent-to-add.
    if in_index != "." or on_disk == "A":
        scan.staged.append(path)
    if on_disk == "D":
        scan.deleted.append(path)
    elif on_disk != "." and (submodule[0] == "N" or submodule[1] == "C"):
        scan.modified.append(path)
    if submodule[2] == "M":
        scan.edited_submodules.append(path)
    if submodule[3] == "U":
        scan.littered_submodules.append(path)
