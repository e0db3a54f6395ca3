"""A real server in a sandbox, on a free port of the loopback interface."""

from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

import httpx
import psutil
from websockets.asyncio.client import connect

from benchmarks.sandbox import Sandbox
from projects.files import read_json

PATIENCE_SECONDS = 30


@dataclass(frozen=True)
class Server:
    http: httpx.Client
    process: psutil.Process

    def socket(self, path: str) -> connect:
        base = self.http.base_url
        return connect(
            f"ws://{base.host}:{base.port}{path}",
            additional_headers={"Authorization": self.http.headers["Authorization"]},
            proxy=None,
            max_size=None,
        )


@contextmanager
def serving(box: Sandbox, root: Path) -> Iterator[Server]:
    box.rauf("server", "start", "--daemon", "--no-open", "--port=0", f"--root={root}")
    try:
        home = Path(box.env["HOME"]) / ".rauf"
        record, token = read_json(home / "server.json"), (home / "token").read_text()
        with httpx.Client(
            base_url=f"http://127.0.0.1:{record['port']}",
            headers={"Authorization": f"Bearer {token}", "X-Rauf-Request": "true"},
            timeout=PATIENCE_SECONDS,
            follow_redirects=True,
            trust_env=False,
        ) as http:
            yield Server(http, psutil.Process(record["pid"]))
    finally:
        box.rauf("server", "stop", "--force")


def cpu_seconds(process: psutil.Process) -> float:
    """With that of the children which it has waited for."""
    times = process.cpu_times()
    return times.user + times.system + times.children_user + times.children_system
