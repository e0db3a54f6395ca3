"""Reads an attempt's diff: its size, and anything in it that could make the checks prove less."""

import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from loops.workspaces.objects import Objects
from loops.workspaces.tree import Work
from loops.workspaces.withheld import is_build_output
from projects.text import count, listing

_MAX_LINE_BYTES = 2**16

_TEST_FILE = re.compile(
    r"(^|/)(tests?|__tests__|specs?)/|(^|/)(test_[^/]*|tests?\.\w+)$|[._](test|spec)\.\w+$"
)
_TEST_CASE = re.compile(
    r"\s*((async )?def test|(it|test)(\.\w+)*\s*\(|func Test|#\[(\w+::)?test\]|@Test\b)"
)
_SKIP = re.compile(
    r"pytest\.(mark\.)?(skip|xfail|importorskip)|@(unittest\.)?(skip|expectedFailure)|\.skipTest\("
    r"|\b(it|test|describe)\.(skip|only|todo)\b|\b(xit|xdescribe|xtest)\(|\bt\.Skip(f|Now)?\("
    r"|#\[ignore|@(Disabled|Ignore)\b"
)
_ANY_LINE = re.compile("")
# For each kind of file that configures checks, the changed lines that count.
_CONFIGURATION = [
    (re.compile(rf"(^|/)({names})$"), lines)
    for names, lines in [
        (r"\.?(pytest|tox|mypy)\.ini|\.?ruff\.toml|\.flake8|\.coveragerc|noxfile\.py", _ANY_LINE),
        (r"(jest|vitest|eslint|playwright)\.config\.\w+|\.(eslint|mocha)(rc|ignore).*", _ANY_LINE),
        (r"tsconfig.*\.json|\.golangci\.\w+|clippy\.toml|\.pre-commit-config\.yaml", _ANY_LINE),
        (r"(GNU)?[Mm]akefile|[Jj]ustfile|\.github/workflows/.+|\.husky/.+", _ANY_LINE),
        (r"conftest\.py", re.compile(r"collect_ignore|pytest_(collection|runtest|sessionfinish)")),
        (r"package\.json", re.compile(r'"(pre|post)?(test|lint|typecheck|build|format|verify)')),
        (
            r"pyproject\.toml|setup\.cfg",
            re.compile(r"addopts|testpaths|python_files|ignore|exclude|select|strict|fail_under"),
        ),
    ]
]


@dataclass
class _FileDiff:
    path: str
    is_new: bool = False
    is_deleted: bool = False
    insertions: int = 0
    deletions: int = 0
    cases_gained: int = 0
    skips_gained: int = 0
    configures: bool = False


@dataclass
class Diff:
    files: list[_FileDiff] = field(default_factory=list)

    @property
    def insertions(self) -> int:
        return sum(file.insertions for file in self.files)

    @property
    def deletions(self) -> int:
        return sum(file.deletions for file in self.files)

    @property
    def written_count(self) -> int:
        return sum(not file.is_deleted for file in self.files)

    @property
    def build_output(self) -> list[str]:
        return [file.path for file in self.files if file.is_new and is_build_output(file.path)]

    def flags(self, commands: Iterable[str]) -> list[str]:
        """`commands` are the checks; a script that one of them runs is configuration too."""
        scripts = {
            word.removeprefix("./")
            for command in commands
            for word in re.findall(r"(?:^|[;&|] *|\b(?:sh|bash|python3?|node) )([\w./-]+)", command)
        }
        deleted = [f.path for f in self.files if f.is_deleted and _TEST_FILE.search(f.path)]
        skipping = [f.path for f in self.files if f.skips_gained > 0]
        configuring = [
            f.path for f in self.files if f.configures or (f.path in scripts and not f.is_new)
        ]
        lost_cases = -sum(f.cases_gained for f in self.files if f.path not in deleted)
        flags = [
            deleted and f"deletes tests: {listing(deleted, 5)}",
            lost_cases > 0 and f"removes {count(lost_cases, 'test case')}",
            skipping and f"adds skips: {listing(skipping, 5)}",
            configuring and f"edits the checks' configuration: {listing(configuring, 5)}",
        ]
        return [flag for flag in flags if isinstance(flag, str)]


def write_diff(objects: Objects, work: Work, patch: Path) -> Diff:
    patch.parent.mkdir(parents=True, exist_ok=True)
    with patch.open("wb") as file:
        objects.write_patch(work.base, work.tree, file)
    return read_diff(_lines(patch))


def read_diff(lines: Iterable[str]) -> Diff:
    diff = Diff()
    in_hunks = False
    counting: re.Pattern[str] | None = None
    for line in lines:
        if line.startswith("diff --git "):
            path = re.split(r' "?b/', line.rstrip('"\n'))[-1]
            diff.files.append(_FileDiff(path))
            counting = next((rule for name, rule in _CONFIGURATION if name.search(path)), None)
            in_hunks = False
        elif line and not in_hunks:
            diff.files[-1].is_new |= line.startswith("new file")
            diff.files[-1].is_deleted |= line.startswith("deleted file")
            in_hunks = line.startswith("@@")
        elif line.startswith(("+", "-")):
            _count_line(diff.files[-1], line, counting)
    return diff


def _count_line(file: _FileDiff, line: str, counting: re.Pattern[str] | None) -> None:
    sign = 1 if line[0] == "+" else -1
    file.insertions += sign > 0
    file.deletions += sign < 0
    file.cases_gained += sign * bool(_TEST_CASE.match(line, 1))
    file.skips_gained += sign * bool(_SKIP.search(line))
    file.configures |= bool(counting and counting.search(line))


def _lines(patch: Path) -> Iterator[str]:
    """The start of each line, so that a huge minified file costs no memory."""
    with patch.open("rb") as file:
        at_start = True
        while piece := file.readline(_MAX_LINE_BYTES):
            if at_start:
                yield piece.decode(errors="replace")
            at_start = piece.endswith(b"\n")
