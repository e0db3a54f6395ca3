import threading

import pytest

from projects.run_lock import run_lock
from tests.support.project import item
from tests.watching.files import append, event_line, started_line, write_state

DONE = {"itemId": "001", "title": "Parse"}
END = {"completedCount": 1, "blockedCount": 0}


@pytest.fixture
def wait(project, rauf):
    project.set_items(item("001", status="done"), item("002"))
    append(project.layout.events, started_line("A"), event_line(1, "item_completed", **DONE))
    write_state(project, "complete", runId="A")
    return lambda *flags: rauf("loop", "wait", project.path, "--json", *flags)


@pytest.fixture
def live(project, wait):
    with run_lock(project.layout):
        write_state(project, "running", runId="A")
        yield


def test_walks_through_the_significant_events(project, wait):
    append(project.layout.events, event_line(2), event_line(3, "loop_completed", **END))
    first = wait("--since-seq", "0")
    assert (first.code, first.json["card"]) == (0, "[1/2] Item 001 completed: Parse")
    assert (first.json["nextSeq"], first.json["runId"], first.json["terminal"]) == (2, "A", False)
    second = wait("--since-seq", "2", "--run-id", "A").json
    assert (second["event"]["seq"], second["terminal"], second["runChanged"]) == (3, True, False)
    last = wait("--since-seq", "4")
    assert (last.code, last.json["event"], last.json["loopState"]) == (11, None, "COMPLETE")


def test_only_new_events_count_by_default(wait, live):
    result = wait("--timeout", "20ms")
    assert (result.code, result.json["timedOut"], result.json["nextSeq"]) == (10, True, 2)


def test_wakes_for_an_event_that_comes_later(project, wait, live):
    line = event_line(2, "item_blocked", itemId="002", reason="No key")
    threading.Timer(0.1, append, (project.layout.events, line)).start()
    assert wait("--since-seq", "2", "--interval", "0.02").json["event"]["reason"] == "No key"


def test_another_run_is_read_from_its_start(wait):
    woken = wait("--since-seq", "900", "--run-id", "earlier").json
    assert (woken["event"]["seq"], woken["runChanged"], woken["runId"]) == (1, True, "A")


@pytest.mark.parametrize(
    ("kind", "fields", "code"),
    [
        ("usage_limit_hit", {"limitType": "7d"}, 0),
        ("usage_limit_hit", {"limitType": "5h"}, 11),
        ("sleep_start", {"sleepUntil": "2027-01-02T10:15:00Z"}, 0),
        ("sleep_start", {"sleepUntil": "2027-01-02T10:14:00Z"}, 11),
    ],
)
def test_only_long_limits_are_significant(project, wait, kind, fields, code):
    append(project.layout.events, event_line(2, kind, **fields))
    assert wait("--since-seq", "2").code == code


def test_a_crash_ends_the_wait(project, wait):
    write_state(project, "running", runId="A")
    result = wait()
    assert (result.code, result.json["loopState"]) == (11, "ERROR")
    assert "killed" in result.json["card"]


def test_notifies_of_trouble_through_the_environment(project, wait, live):
    told = project.scratch / "told"
    notify = ("--notify-cmd", f'echo "$RAUF_EVENT_TYPE $RAUF_LOOP_STATE $RAUF_CARD" > {told}')
    wait("--since-seq", "0", *notify)
    assert not told.exists()
    append(project.layout.events, event_line(2, "needs_human", itemId="002", reason="$(echo a)?"))
    wait("--since-seq", "2", *notify)
    assert told.read_text().startswith("needs_human RUNNING") and "$(echo a)?" in told.read_text()


def test_a_failing_notifier_is_only_a_warning(wait):
    result = wait("--notify-cmd", "exit 7")
    assert result.code == 11 and "--notify-cmd failed" in result.err


def test_a_bad_timeout(wait):
    assert wait("--timeout", "soon").code == 2
