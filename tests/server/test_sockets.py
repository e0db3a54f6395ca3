import json
import socket

import psutil
import pytest
from websockets.exceptions import ConnectionClosed

from loops.records.runs import RunFiles
from tests.support.project import wait_for
from tests.support.scripts import WORKS, gate, give, open_gate, reach_gate


class Run:
    """Writes a run's events as the runner does: to the live file and to its own copy."""

    def __init__(self, project, number):
        self.id, self.seq = f"20270101-000000-00{number}", 0
        files = RunFiles.of(project.layout, self.id)
        files.folder.mkdir(parents=True)
        files.run.write_text("{}")
        project.layout.events.unlink(missing_ok=True)
        self._paths = project.layout.events, files.events
        self.emit(runId=self.id)

    def emit(self, times=1, **fields):
        events = [{"type": "x", "seq": self.seq + n, **fields} for n in range(times)]
        self.seq += times
        for path in self._paths:
            with path.open("a") as file:
                file.writelines(json.dumps(event, ensure_ascii=False) + "\n" for event in events)

    def span(self, start=0):
        return [(self.id, seq) for seq in range(start, self.seq)]


def watch(api, query="", **settings):
    return api.server.socket(f"/ws/projects/{api.project.path.name}/events{query}", **settings)


def receive(client, number):
    got = []
    while len(got) < number:
        frame = json.loads(client.recv(20))
        got += [(frame["runId"], event["seq"]) for event in frame["events"]]
    return got


def test_a_real_run_arrives_whole_across_a_reconnect(api):
    give(api.project, f"{gate('work')}; {WORKS}")
    with watch(api) as client:
        api("POST", "/loop/start")
        reach_gate(api.project, "work")
        events = json.loads(client.recv(20))["events"]
    open_gate(api.project, "work")
    with watch(api, f"?since={len(events)}") as client:
        while events[-1]["type"] != "loop_completed":
            events += json.loads(client.recv(20))["events"]
    assert events == api.project.events()


def test_replay_then_live_and_on_into_the_next_run(api):
    first = Run(api.project, 1)
    first.emit(9)
    with watch(api, "?since=4") as client:
        assert receive(client, 6) == first.span(4)
        first.emit(3)
        second = Run(api.project, 2)
        second.emit(2)
        assert receive(client, 6) == first.span(10) + second.span()


def test_a_client_that_was_away_for_whole_runs_misses_nothing(api):
    runs = []
    for number in range(3):
        runs.append(Run(api.project, number))
        runs[-1].emit(4)
    with watch(api, f"?since=3&run={runs[0].id}") as client:
        assert receive(client, 12) == runs[0].span(3) + runs[1].span() + runs[2].span()
    for query in ("?since=99", "?since=3&run=pruned"):
        with watch(api, query) as client:
            assert receive(client, 5) == runs[2].span()


def test_a_stalled_client_costs_little_slows_nobody_and_loses_nothing(api):
    run = Run(api.project, 1)
    process = psutil.Process(api.server.process.pid)
    narrow = socket.socket()
    narrow.setsockopt(socket.SOL_SOCKET, socket.SO_RCVBUF, 2**16)
    narrow.connect(("127.0.0.1", api.server.port))
    with watch(api, sock=narrow, max_queue=1) as stalled, watch(api) as eager:
        assert receive(eager, 1) == run.span()
        before = process.memory_info().rss
        run.emit(2000, text="é" * 5000)  # 60 MB as it is sent
        assert receive(eager, 2000) == run.span(1)
        assert process.memory_info().rss - before < 30 * 2**20
        assert receive(stalled, run.seq) == run.span()

    def has_let_go():
        return not any(str(api.project.path) in file.path for file in process.open_files())

    wait_for(has_let_go)


def test_the_log_socket_sends_lines_and_changes_of_status(api):
    api.project.write(".rauf/rauf.log", "earlier\n")
    with api.server.socket(f"/ws/projects/{api.project.path.name}/log") as client:
        assert json.loads(client.recv(10)) == {"log": ["earlier"]}
        assert json.loads(client.recv(10))["status"]["backlogSummary"]["total"] == 0
        api.project.write(".rauf/rauf.log", "earlier\nlater\n")
        assert json.loads(client.recv(10)) == {"log": ["later"]}
        api("POST", "/backlog", {"title": "One"})
        assert json.loads(client.recv(10))["status"]["backlogSummary"]["total"] == 1


@pytest.mark.parametrize(
    ("path", "code", "close_code"),
    [
        ("/ws/projects/absent/events", "NOT_FOUND", 4404),
        ("/ws/nothing", "NOT_FOUND", 4404),
        ("/ws/projects/{}/events?since=soon", "VALIDATION_ERROR", 4400),
        ("/ws/projects/{}/events?backlog=..", "PATH_VIOLATION", 4400),
    ],
)
def test_a_wrong_address_is_told_why(api, path, code, close_code):
    with api.server.socket(path.format(api.project.path.name)) as client:
        assert json.loads(client.recv(10))["error"]["code"] == code
        with pytest.raises(ConnectionClosed, match=str(close_code)):
            client.recv(10)
