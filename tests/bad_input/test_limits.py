"""Input past a limit is refused, by a process that has too little memory to swallow it."""

import json
import os
import resource
import subprocess
import sys

import pytest
from websockets.exceptions import ConnectionClosedError

from tests.support.project import RAUF, item

BACKLOG = ".rauf/backlog.json"
MB = 2**20


def cap_memory():
    if sys.platform == "linux":  # macOS does not enforce it
        resource.setrlimit(resource.RLIMIT_AS, (700 * MB, 700 * MB))


def refusal(project, *arguments):
    before = (project.path / BACKLOG).stat().st_mtime_ns
    done = subprocess.run(
        [*RAUF, *arguments],
        cwd=project.path,
        capture_output=True,
        text=True,
        timeout=60,
        preexec_fn=cap_memory,
    )
    assert done.returncode == 2 and len(done.stderr) < 2000, done.stderr[:2000]
    assert (project.path / BACKLOG).stat().st_mtime_ns == before
    return done.stderr


def epic_chain():
    link = {"type": "parent-child"}
    epic = {"title": "Epic", "issue_type": "epic"}
    issues = (
        {**epic, "id": n, "dependencies": [{**link, "depends_on_id": n + 1}]} for n in range(5000)
    )
    return "\n".join(map(json.dumps, issues))


def two_stages():
    tasks = [{"title": n, "parallel_group": 1 + n % 2, "dependsOn": ["x"]} for n in range(20_000)]
    return json.dumps({"tasks": tasks})


@pytest.mark.parametrize(
    ("name", "command", "limit"),
    [
        (BACKLOG, "backlog list", "64 MB"),
        ("a.csv", "backlog import a.csv", "32 MB"),
        ("a.md", "backlog import a.md", "2 MB"),
        ("a.json", "plan --add a.json --yes", "2 MB"),
    ],
)
def test_a_vast_file_is_not_read(project, name, command, limit):
    os.truncate(project.write(name, ""), 4000 * MB)
    assert f"larger than the limit of {limit}" in refusal(project, *command.split())


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (lambda: "[" * MB, "nested more than 200 levels"),
        (lambda: "[" + "[]," * 20 * MB + "0]", "limit of 4,000,000 values"),
        (lambda: '{"items":[' + "0," * 3 * MB + "0]}", "limit of 50,000 entries"),
        (lambda: json.dumps({"items": [item("1", dependsOn=[0] * 3 * MB)]}), "dependsOn.0"),
    ],
    ids=["nesting", "values", "items", "errors"],
)
def test_a_backlog_past_a_limit(project, content, message):
    project.write(BACKLOG, content())
    assert message in refusal(project, "backlog", "list")


IMPORTS = {
    "rows.csv": (lambda: "title\n" + "a\n" * 10 * MB, "at most 50,000 tasks"),
    "columns.csv": (lambda: "title" + "," * MB + "\na" * 10_000, "limit of 10,000 columns"),
    "cell.csv": (lambda: "title\n" + "a" * 10 * MB, "field limit (131072)"),
    "lines.md": (lambda: "-\n" * MB, "limit of 100,000 lines"),
    "errors.json": (lambda: json.dumps([{"dependsOn": [[]] * 40_000}] * 40), "dependson.0"),
    "list.json": (lambda: "[" + "0," * 3 * MB + "0]", "at most 50,000 entries"),
    "stages.json": (two_stages, "500,000 dependencies"),
    "epics.jsonl": (epic_chain, "500,000 dependencies"),
    "deep.yaml": (lambda: "[" * 30, "limit of 20 levels"),
    "wide.yaml": (lambda: "- a\n" * 5 * MB, "limit of 1,000,000 values"),
}


@pytest.mark.parametrize("name", IMPORTS)
def test_an_import_past_a_limit(project, name):
    content, message = IMPORTS[name]
    project.write(name, content())
    assert message in refusal(project, "backlog", "import", name)


def test_a_field_is_taken_at_its_limit_and_refused_past_it(project, rauf):
    for field, limit, value in [
        ("id", 100, lambda n: "x" * n),
        ("title", 1000, lambda n: "x" * n),
        ("description", 1_000_000, lambda n: "x" * n),
        ("model", 30_000, lambda n: "x" * n),
        ("acceptanceCriteria", 30_000, lambda n: ["x" * n]),
        ("acceptanceCriteria", 1000, lambda n: ["x"] * n),
    ]:
        project.set_items(item("1") | {field: value(limit)})
        assert rauf("backlog", "list", project.path).code == 0
        project.set_items(item("1") | {field: value(limit + 1)})
        error = rauf("backlog", "list", project.path).err
        assert field in error and f"more than the limit of {limit:,} " in error


def test_an_overlarge_websocket_message_closes_only_that_socket(shared_server):
    shared_server.project("loud-client")
    socket = shared_server.socket("/ws/projects/loud-client/log")
    with socket as client, pytest.raises(ConnectionClosedError):
        client.send("x" * (MB + 1))
        while True:
            client.recv(60)
    assert shared_server.get("/api/health").status_code == 200


@pytest.mark.parametrize(
    ("name", "body", "message"),
    [
        ("deep", "[" * MB, "recursion limit"),
        ("twice", '{"title": "A", "title": "B"}', "duplicate key"),
        ("wrong", json.dumps({"title": "A", "dependsOn": [0] * MB}), "string (got 0). "),
    ],
    ids=["nesting", "repeated key", "errors"],
)
def test_a_body_that_cannot_be_taken(shared_server, name, body, message):
    project = shared_server.project(f"{name}-body")
    response = shared_server.post(f"/api/projects/{name}-body/backlog", content=body)
    assert response.status_code == 400 and message in response.text and not project.items()
