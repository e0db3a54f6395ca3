import json
import os
import subprocess
import sys
from typing import get_args

import pytest

from loops.records.state import RawStatus
from loops.watching.states import FROM_RAW, State
from loops.watching.status import derive_status
from projects.environment import rauf_home
from projects.run_lock import run_lock
from tests.support.project import Project, item
from tests.watching.files import ago, write_state

QUESTION = item("002", status="blocked", needsHuman=True, blockedReason="Which database?")
LANE = {"worker": 1, "phase": "agent", "startedAt": ago(seconds=75), "itemId": "001"}


def test_a_new_project_is_idle(project, rauf, monkeypatch):
    project.set_items(item("001"))
    monkeypatch.chdir(project.path / ".rauf")
    result = rauf("status", "--json")
    assert result.code == 0
    expected = {"loopState": "IDLE", "stateSource": "none", "iteration": None, "health": None}
    assert result.json.items() >= expected.items()
    assert result.json["nextStep"] == "Start a run with `rauf loop run`."


def test_every_raw_status_has_a_state_and_every_state_a_step():
    assert set(FROM_RAW) == set(get_args(RawStatus))
    assert set(State) - set(FROM_RAW.values()) == {State.NOT_INSTALLED}
    assert len(State) == 12 and all("`rauf " in state.next_step() for state in State)


@pytest.mark.parametrize(
    ("raw", "state", "code"),
    [
        ("idle", "IDLE", 0),
        ("starting", "RUNNING", 6),
        ("running", "RUNNING", 6),
        ("reviewing", "REVIEWING", 6),
        ("paused", "PAUSED", 0),
        ("complete", "COMPLETE", 0),
        ("iterations_complete", "LIMIT_REACHED", 4),
        ("limit_reached", "LIMIT_REACHED", 4),
        ("paused_human", "PAUSED_HUMAN", 3),
        ("sleeping_limit", "SLEEPING_LIMIT", 4),
        ("weekly_limit", "WEEKLY_LIMIT", 4),
        ("paused_usage_limit", "PAUSED_USAGE_LIMIT", 4),
        ("error", "ERROR", 1),
    ],
)
def test_states_and_exit_codes(project, rauf, raw, state, code):
    project.set_items(item("001"))
    write_state(project, raw)
    result = rauf("status", project.path, "--json")
    assert (result.json["loopState"], result.code) == (state, code)
    assert rauf("status", project.path).out.startswith(State(state).label)


def test_a_budget_spent_on_the_last_item_is_complete(project):
    project.set_items(item("001", status="done"))
    write_state(project, "limit_reached")
    assert derive_status(project.layout).loop_state == State.COMPLETE


@pytest.mark.parametrize(
    ("left", "code", "step"),
    [
        (QUESTION, 3, "rauf resume --answer 002 'your answer'"),
        (item("002", status="blocked"), 5, "rauf backlog unblock 002"),
        (item("002", status="blocked", deferred=True), 5, "rauf resume"),
        (item("002", dependsOn=["404"]), 5, "rauf backlog validate"),
        (item("002", status="done"), 0, "rauf backlog add"),
    ],
)
def test_what_a_finished_run_left(project, left, code, step):
    project.set_items(left)
    write_state(project, "complete")
    status = derive_status(project.layout)
    assert status.exit_code == code and step in status.next_step


def test_an_archived_dependency_strands_nothing(project, rauf):
    project.set_items(item("001", status="done"), item("002", dependsOn=["001"]))
    assert rauf("backlog", "sweep", project.path, "--yes").code == 0
    assert derive_status(project.layout).backlog_summary.unreachable == 0


def test_a_pending_review_is_an_error(project, rauf):
    write_state(project, "complete", reviewPending=True)
    result = rauf("status", project.path)
    assert result.code == 1 and "rauf resume" in result.out


def test_a_live_run_shows_lanes_queue_and_spending(project, rauf):
    project.set_items(item("001", status="in_progress"), QUESTION)
    lanes = [LANE | {"title": "Parse \x1b[31mit", "tool": "Bash"}, LANE | {"worker": 2}]
    spending = {"inputTokens": 25_000, "outputTokens": 300}
    with run_lock(project.layout):
        write_state(
            project, "running", runId="1", workers=2, lanes=lanes, queue=["007"], spending=spending
        )
        result = rauf("status", project.path)
    assert result.code == 6
    for words in ("001 Parse it · agent", "Bash", "Worker 2", "007", "25k in", "cost unknown"):
        assert words in result.out
    assert "Which database?" in result.out and "rauf backlog answer 002" in result.out


@pytest.mark.parametrize("raw", ["running", "reviewing", "sleeping_limit"])
def test_our_run_without_its_lock_has_crashed(project, raw):
    write_state(project, raw, runId="1", lanes=[LANE])
    status = derive_status(project.layout)
    assert (status.loop_state, status.exit_code, status.lanes) == (State.ERROR, 1, [])
    assert status.next_step == "Carry on with `rauf resume`."


def test_five_quiet_minutes_count_only_without_a_lock_or_a_fresh_iteration(project):
    write_state(project, "running", updatedAt=ago(minutes=6))
    assert derive_status(project.layout).loop_state == State.PAUSED

    lock = {"pid": os.getpid(), "startedAt": ago(hours=1), "processStartTime": None}
    project.write_json(".rauf/.loop.lock", lock)
    assert derive_status(project.layout).loop_state == State.RUNNING

    project.write_json(".rauf/.loop.lock", lock | {"processStartTime": 1})
    times = dict.fromkeys(("startedAt", "updatedAt", "lastActivityAt"), ago(seconds=5))
    rest = {"currentTool": None, "recentTools": [], "tokens": {}, "stuckWarning": True}
    project.write_json(".rauf/iteration-status.json", {"itemId": "001", **times, **rest})
    status = derive_status(project.layout)
    assert status.loop_state == State.RUNNING and status.lock.stale and status.health.stuck_warning


def test_a_run_that_is_starting_hides_the_last_one(project):
    write_state(project, "error", runId="1", error="old", updatedAt=ago(hours=1))
    with run_lock(project.layout):
        status = derive_status(project.layout)
    assert (status.loop_state, status.reason, status.run_id) == (State.RUNNING, None, None)


def test_a_weekly_limit_sleeps_only_while_the_run_lives(project, rauf):
    with run_lock(project.layout):
        write_state(project, "weekly_limit", runId="1", sleepUntil=ago(hours=-30, minutes=-10))
        asleep = rauf("status", project.path).out
    paused = rauf("status", project.path).out
    assert "Wakes" in asleep and "in 30h" in asleep and "wakes by itself" in asleep
    assert "Resets" in paused and "rauf resume" in paused


def test_an_unreadable_backlog_is_said(project, rauf):
    project.write(".rauf/backlog.json", "{")
    result = rauf("status", project.path)
    assert result.code == 1 and "not valid JSON" in result.out and "0 of 0" not in result.out
    assert "not valid JSON" in rauf("status", project.path, "--json").json["backlogError"]


def test_the_suggested_command_names_the_path_and_the_backlog(tmp_path, rauf, monkeypatch):
    project = Project.create(tmp_path / "my app")
    project.write_json("plans/backlog.json", {"items": [item("001")]})
    monkeypatch.chdir(tmp_path)
    result = rauf("status", "my app", "--backlog", "plans")
    assert "`rauf loop run './my app' --backlog plans`" in result.out


def test_outside_a_project(tmp_path, rauf, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for command in ("status", "follow"):
        result = rauf(command, "--json")
        assert (result.code, result.json["error"]["code"]) == (2, "missing_target")
    named = rauf("status", ".", "--json")
    assert (named.code, named.json["loopState"]) == (0, "NOT_INSTALLED")
    assert rauf("status", "nowhere").code == 2
    assert list(tmp_path.iterdir()) == []


def test_follow_prints_each_change_until_the_run_ends(project):
    with run_lock(project.layout):
        write_state(project, "running", runId="1")
        process = project.start("status", "-f", "--json", "--interval", "0.02")
        first = json.loads(process.stdout.readline())
        write_state(project, "error", runId="1", error="Disk full")
    result = project.finish(process)
    assert first["loopState"] == "RUNNING"
    assert (result.code, json.loads(result.out.splitlines()[-1])["reason"]) == (1, "Disk full")


def test_all_lists_live_runs_and_prunes_dead_entries(project, rauf):
    layout = project.layout
    entry = rauf_home() / "active" / f"{layout.key}.json"
    entry.parent.mkdir(parents=True)
    paths = {"stateDir": layout.state_dir, "projectPath": project.path, "backlogRoot": ".rauf"}
    rest = {"pid": 1, "startedAt": ago(), "status": "running"}
    entry.write_text(json.dumps(paths | rest, default=str))
    with run_lock(layout):
        assert rauf("status", "--all", "--json").json["loops"][0]["pid"] == 1
        assert "Running" in rauf("status", "--all").out
    assert "No run is live" in rauf("status", "--all").out and not entry.exists()


@pytest.mark.parametrize("flags", [("--interval", "0"), ("--interval", "nan"), ("--all", "-f")])
def test_bad_flags(rauf, flags):
    assert rauf("status", *flags).code == 2


def test_status_loads_nothing_heavy(project):
    write_state(project, "complete")
    script = "import sys; from rauf_site.cli import main; main(); print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", script, "status", project.path]).split()
    assert b"loops.watching.status" in loaded
    assert not [m for m in loaded if m.startswith((b"rich", b"psutil", b"loops.runner"))]


@pytest.mark.parametrize("workers", [1, 3])
def test_a_crashed_run_names_its_item_only_if_it_had_just_one(project, rauf, workers):
    write_state(project, "running", runId="1", currentItem="007", workers=workers)
    assert ("007" in rauf("status", project.path).out) == (workers == 1)
