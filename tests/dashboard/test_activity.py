from loops.watching.status import derive_status
from loops.web.activity import workers
from projects.run_lock import run_lock
from tests.watching.files import ago, write_state


def test_each_lane_shows_only_its_own_set_up(project):
    lanes = [{"worker": n, "phase": "setup", "startedAt": ago(minutes=1)} for n in (1, 2)]
    started = {"type": "check_started", "timestamp": ago(), "stage": "Set-up"}
    events = [started | {"seq": n, "worker": n, "command": f"make {n}"} for n in (1, 2)]
    with run_lock(project.layout):
        write_state(project, "running", workers=2, lanes=lanes)
        shown = workers(derive_status(project.layout), events)
    assert [[line.text for line in worker.lines] for worker in shown] == [
        ["Set-up: running make 1"],
        ["Set-up: running make 2"],
    ]
