"""The server: events to many clients, the time to start a run, large pages, and idle CPU."""

import asyncio
import json
import shutil
import statistics
import sys
import threading
import time
from collections.abc import Sequence
from contextlib import AsyncExitStack
from pathlib import Path

from websockets.asyncio.client import ClientConnection

from benchmarks.sandbox import Sandbox, sandbox
from benchmarks.scorecard import Scorecard, add_count, argument_parser
from benchmarks.serving import PATIENCE_SECONDS, Server, serving
from benchmarks.workload import stored_item, write_items
from projects.layout import Layout

_EVENTS_PER_SECOND = 50
_AGENT = '#!/bin/sh\ntouch "$HOME/agent-started"\necho "RAUF_BLOCKED: only timed"\n'


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argument_parser("server", __doc__, repeats=9)
    add_count(parser, "--clients", 200, "websockets")
    add_count(parser, "--seconds", 10, "of events, and of idling")
    add_count(parser, "--projects", 200, "in the overview")
    add_count(parser, "--items", 10_000, "in the large backlog")
    args, card = parser.parse_args(arguments), Scorecard()
    with sandbox() as box:
        root = _prepare(box, args.projects)
        with serving(box, root) as server:
            card.at_most(
                "idle server, of one core", server.process.cpu_percent(args.seconds), 2, "%"
            )
            starts = [_start_seconds(box, server) for _ in range(args.repeats)]
            card.at_most("start request to agent running", statistics.median(starts), 1, " s")
            overview = _page_ms(server, "/", args.repeats)
            card.at_most(f"overview of {args.projects:,} projects", overview, 150, " ms")
            _fill(root / "p0", args.items)
            backlog = _page_ms(server, "/projects/p0/backlog", args.repeats)
            card.at_most(f"page of a {args.items:,}-item backlog", backlog, 150, " ms")
            delays = asyncio.run(_event_delays(server, root / "p0", args.clients, args.seconds))
    p95 = statistics.quantiles(delays, n=20)[-1] * 1000
    card.at_most(f"event written to received, p95, {args.clients} clients", p95, 100, " ms")
    card.at_most(
        "events dropped", args.clients * args.seconds * _EVENTS_PER_SECOND - len(delays), 0, ""
    )
    return card.finish()


def _prepare(box: Sandbox, projects: int) -> Path:
    """One project to run, and copies of it with twenty items each. Returns their root."""
    box.install(_AGENT)
    _fill(box.repository, 1)
    box.commit()
    for number in range(max(projects - 1, 1)):
        shutil.copytree(box.repository, box.folder / f"p{number}")
        _fill(box.folder / f"p{number}", 20)
    return box.folder


def _fill(project: Path, items: int) -> None:
    write_items(project, map(stored_item, range(1, items + 1)))


def _start_seconds(box: Sandbox, server: Server) -> float:
    prefix = f"/api/projects/{box.repository.name}"
    sign = Path(box.env["HOME"]) / "agent-started"
    began = time.time()
    server.http.post(f"{prefix}/loop/start", json={"retryBlocked": True}).raise_for_status()
    while not sign.exists() or server.process.children():
        if time.time() - began > PATIENCE_SECONDS:
            sys.exit(f"The run did not end: {server.http.get(f'{prefix}/status').text}")
        time.sleep(0.1)
    seconds = sign.stat().st_mtime - began
    sign.unlink()
    return seconds


def _page_ms(server: Server, path: str, repeats: int) -> float:
    """Warm: the first visits, which fill the index, do not count."""
    times = []
    for _ in range(2 + repeats):
        began = time.perf_counter()
        server.http.get(path).raise_for_status()
        times.append(time.perf_counter() - began)
    return statistics.median(times[2:]) * 1000


async def _event_delays(server: Server, project: Path, clients: int, seconds: int) -> list[float]:
    """The delay of each event that a client got in its turn."""
    total, delays = seconds * _EVENTS_PER_SECOND, list[float]()

    async def listen(client: ClientConnection) -> None:
        expected = 0
        while expected < total:
            for event in json.loads(await client.recv())["events"]:
                if event["seq"] == expected:
                    delays.append(time.time() - event["written"])
                expected = event["seq"] + 1

    async with AsyncExitStack() as stack:
        opening = (server.socket(f"/ws/projects/{project.name}/events") for _ in range(clients))
        opened = [await stack.enter_async_context(client) for client in opening]
        writer = threading.Thread(target=_write_events, args=(Layout.of(project).events, total))
        writer.start()
        listeners = [asyncio.create_task(listen(client)) for client in opened]
        await asyncio.wait(listeners, timeout=seconds + PATIENCE_SECONDS)
        writer.join()
    return delays


def _write_events(path: Path, total: int) -> None:
    began = time.monotonic()
    with path.open("a", buffering=1) as file:
        for seq in range(total):
            time.sleep(max(0, began + seq / _EVENTS_PER_SECOND - time.monotonic()))
            event = {"type": "llm_text", "runId": "timed", "text": "Some words. " * 15, "seq": seq}
            file.write(json.dumps(event | {"written": time.time()}) + "\n")


if __name__ == "__main__":
    sys.exit(main())
