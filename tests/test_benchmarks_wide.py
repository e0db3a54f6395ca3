"""That the wide benchmark and the soak leave nothing out, and can fail. No time is judged."""

import pytest

from benchmarks import soak
from benchmarks.sandbox import sandbox
from benchmarks.wide.__main__ import uncovered
from benchmarks.wide.catalogue import PROBES
from benchmarks.wide.growth import Row
from benchmarks.wide.probes import Cost
from benchmarks.workload import stored_item, write_items


def test_a_command_route_socket_or_page_without_a_probe_is_named():
    dropped = ("backlog archive list", "PUT /api/config", "WS /ws/projects/{id}/log", "GET /pulse")
    names = uncovered([probe for probe in PROBES if probe.text not in dropped])
    assert names == ["backlog archive list", "PUT /api/config", "/ws/projects/{id}/log", "/pulse"]


@pytest.mark.parametrize(
    ("may_grow", "cpu_ms", "megabytes", "excess"),
    [
        (False, (200, 190, 230), (40, 40, 41), []),
        (False, (200, 245, 695), (40, 40, 41), ["time"]),
        (False, (200, 200, 200), (40, 49, 139), ["memory"]),
        (True, (200, 245, 695), (40, 49, 139), []),
        (True, (200, 250, 5200), (40, 49, 139), ["time"]),
    ],
)
def test_a_cost_may_grow_only_in_proportion_to_its_job(may_grow, cpu_ms, megabytes, excess):
    costs = [Cost(ms, ms, size) for ms, size in zip(cpu_ms, megabytes, strict=True)]
    assert Row("status", "items", may_grow, costs).excess == excess


def test_the_soak_notices_a_missing_commit_and_a_watcher_that_missed_an_event():
    with sandbox() as box:
        box.install("#!/bin/sh\necho done > done.txt\necho RAUF_DONE\n")
        write_items(box.repository, [stored_item(1)])
        box.commit()
        box.rauf("loop", "run")
        events = [*range(len((box.repository / ".rauf/events.ndjson").read_text().splitlines()))]
        assert [*soak.faults(box, 1, [events])] == []
        assert [*soak.faults(box, 2, [events, events[1:], [*events, 0]])] == [
            "these items do not have one commit: 2",
            "2 of the watchers did not get every event once",
        ]
