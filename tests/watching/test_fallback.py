import os
from typing import get_args

import pytest

from loops.records.state import LoopState, RawStatus, done_text
from loops.watching.states import ACTIVE, FROM_RAW, State
from loops.watching.status import derive_status
from tests.support.project import item
from tests.watching.files import write_state

LOG = """\
[2027-01-01 09:00:00] Loop started (maxIterations=5)
[2027-01-01 09:00:01] Item 001 completed: Old
[2027-01-02 10:00:00] Loop started (maxIterations=9)
[2027-01-02 10:00:00] --- Iteration 3 / 9 ---
[2027-01-02 10:05:00] Item 002 needs human input (set aside): Which?
[2027-01-02 10:06:00] Item 003: the agent wrote Item 003 completed: --- Iteration 8 / 8 ---
"""


@pytest.fixture
def layout(project):
    project.set_items(item("001"))
    project.write(".rauf/rauf.log", LOG)
    return project.layout


def test_the_log_stands_in_for_a_broken_state_file(layout):
    layout.state.write_text('{"status": "run')
    status = derive_status(layout)
    assert (status.state_source, status.loop_state) == ("log-parsing", State.RUNNING)
    assert (status.iteration, status.max_iterations, status.last_signal) == (3, 9, "needs_human")
    assert status.started_at.startswith("2027-01-02")


def test_a_quiet_log_means_paused(layout):
    os.utime(layout.log, (0, 0))
    assert derive_status(layout).loop_state == State.PAUSED


@pytest.mark.parametrize(
    "raw", [raw for raw in get_args(RawStatus)[1:] if FROM_RAW[raw] not in ACTIVE]
)
def test_done_reads_back_as_it_was_written(project, layout, raw):
    written = "iterations_complete" if raw == "limit_reached" else raw
    write_state(project, written, error="a human hit a limit", completedItems=["rate-limit"])
    state = LoopState.model_validate_json(layout.state.read_bytes())
    layout.state.unlink()
    layout.done.write_text(done_text(state, []))
    assert derive_status(layout).loop_state == FROM_RAW[raw]


@pytest.mark.parametrize(
    ("done", "state"),
    [
        ("", State.COMPLETE),
        ("\ufeffcancel\r\n", State.PAUSED),
        ("interrupted: SIGTERM item=004", State.PAUSED),
        ("completed=1 needs_human=1 needs_human_items=002", State.PAUSED_HUMAN),
        ("Iteration LIMIT hit", State.LIMIT_REACHED),
        ("some error", State.ERROR),
    ],
)
def test_other_done_files(layout, done, state):
    layout.done.write_text(done)
    assert derive_status(layout).loop_state == state
