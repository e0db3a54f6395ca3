"""GitHub issues: fetched with the `gh` program, or saved from it."""

import re
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from pydantic import Field

from backlog.importing.markdown import boxes_in
from backlog.importing.source import Entry, Source
from backlog.importing.words import Foreign, type_among
from projects.environment import user_environment
from projects.errors import Code, RaufError
from projects.files import parse_json
from projects.gh import find_gh, gh_environment
from projects.text import one_line

MAX_ISSUES = 10_000
# With a label gh uses GitHub's search, which ends here.
MAX_LABELLED_ISSUES = 1000
_TIMEOUT_SECONDS = 600
_FIELDS = "number,title,body,url,labels,state"
_WAITS = re.compile(r"(?:depends on|blocked by):?((?:(?:[\s,&]|and)*#[0-9]+)+)", re.IGNORECASE)
_PRIORITY_LABEL = re.compile(r"p([0-4])", re.IGNORECASE)


class _Label(Foreign):
    name: str


class _Issue(Foreign):
    number: int
    title: str = ""
    body: str = ""
    url: str = Field(pattern=r"^https?://\S+$")
    labels: list[_Label] = Field(default_factory=list)
    state: str = "open"
    closed_at: str | None = None


class _Issues(Foreign):
    issues: list[_Issue]


def read_issues(project: Path, repository: str | None = None, labels: Sequence[str] = ()) -> Source:
    """The open issues that have all the labels, by default of the project's own repository."""
    limit = MAX_LABELLED_ISSUES - 1 if labels else MAX_ISSUES
    arguments = ["issue", "list", "--state=open", f"--json={_FIELDS}", f"--limit={limit + 1}"]
    arguments += [f"--repo={repository}"] if repository else []
    arguments += [f"--label={label}" for label in labels]
    origin = Path("gh's output")
    source = read_saved_issues(parse_json(_gh(project, arguments), origin), origin)
    if len(source.entries) > limit:
        raise RaufError(
            Code.VALIDATION_ERROR,
            f"More than the limit of {limit:,} open issues match.",
            "Choose fewer with --label.",
        )
    if not labels:
        # These are all the open issues, so any other that they wait for is closed.
        keys = {entry.key for entry in source.entries}
        for entry in source.entries:
            entry.depends_on = [key for key in entry.depends_on if key in keys]
    return source


def read_saved_issues(data: Any, path: Path) -> Source:
    issues = _Issues.checked({"issues": data}, path).issues
    return Source("GitHub", "", [_entry(i) for i in sorted(issues, key=lambda i: i.number)])


def _entry(issue: _Issue) -> Entry:
    labels = [label.name for label in issue.labels]
    boxes = boxes_in(issue.body) if "[" in issue.body else []
    numbers = re.findall(r"[0-9]+", " ".join(_WAITS.findall(issue.body)))
    entry = Entry(
        title=issue.title,
        key=issue.url,
        description=issue.body.replace("\r\n", "\n"),
        # Ticked boxes are mostly an issue form's "I have searched the existing issues".
        criteria=[box.text for box in boxes if not box.mark.strip()],
        type=type_among(labels) or "feature",
        status=issue.state,
        completed_at=issue.closed_at,
        depends_on=[
            f"{issue.url.rpartition('/')[0]}/{n}" for n in numbers if n != str(issue.number)
        ],
        issue_url=issue.url,
    )
    if ranks := [int(found[1]) for found in map(_PRIORITY_LABEL.fullmatch, labels) if found]:
        entry.priority = min(ranks)
    return entry


def _gh(project: Path, arguments: list[str]) -> bytes:
    env = gh_environment(user_environment(project))
    try:
        result = subprocess.run(
            [find_gh(env), *arguments],
            cwd=project,
            env=env,
            stdin=subprocess.DEVNULL,
            capture_output=True,
            timeout=_TIMEOUT_SECONDS,
        )
        if result.returncode == 0:
            return result.stdout
        complaint = one_line(result.stderr.decode(errors="replace"), 500)
    except subprocess.TimeoutExpired:
        complaint = f"no answer in {_TIMEOUT_SECONDS} s."
    raise RaufError(
        Code.GIT_ERROR,
        f"`gh issue list` failed: {complaint}",
        "Check `gh auth status`, or name the repository as github:OWNER/REPO.",
    )
