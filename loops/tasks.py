"""The Huey queue and its consumer. Only the server and `rauf worker` import this."""

import logging
import os
import threading
from collections.abc import Callable

from huey import Huey, RedisHuey, SqliteHuey
from huey.consumer import Consumer, Worker

from loops.hosting import host
from loops.hosting.queue import tickets
from projects.environment import rauf_home
from projects.errors import Code, RaufError

QUEUE_URL = "RAUF_QUEUE_URL"
# A run occupies a worker until it ends. Further starts stay queued.
WORKERS = 16

_POLL_SECONDS = 0.1
_log = logging.getLogger(__name__)


class _TakingTurns(Worker):  # type: ignore[misc]
    """Idle workers poll one at a time, so that many cost no more than one."""

    _turn = threading.Lock()

    def sleep(self) -> None:
        with self._turn:
            super().sleep()


class _Consumer(Consumer):  # type: ignore[misc]
    worker_class = _TakingTurns


class Tasks:
    def __init__(self) -> None:
        self.in_redis = bool(os.environ.get(QUEUE_URL))
        self._huey = _redis(os.environ[QUEUE_URL]) if self.in_redis else _sqlite()
        self._host_run: Callable[[str, str], object] = self._huey.task()(host.host)
        self._sent: set[str] = set()

    def consumer(self) -> Consumer:
        return _Consumer(
            self._huey,
            workers=WORKERS,
            periodic=False,
            initial_delay=_POLL_SECONDS,
            max_delay=_POLL_SECONDS,
            scheduler_interval=60,
            # Its threads only wait for runs, which go on without them.
            shutdown_timeout=0,
        )

    def dispatch(self) -> None:
        """Tell the workers of each start that has become due. Telling them twice does no harm."""
        due = {ticket.start.id: ticket.start for ticket in tickets() if host.is_due(ticket)}
        self._sent &= due.keys()
        for start_id, start in due.items():
            if start_id not in self._sent and not host.drop_if_missed(start):
                self._host_run(start.layout.key, start_id)
                self._sent.add(start_id)

    def dispatch_until(self, stop: threading.Event) -> None:
        while not stop.wait(_POLL_SECONDS):
            try:
                self.dispatch()
            except Exception:  # noqa: BLE001 - Redis may come back
                _log.exception("Could not hand a start to the queue. Trying again shortly.")
                stop.wait(5)


def _sqlite() -> Huey:
    rauf_home().mkdir(parents=True, exist_ok=True)
    path = rauf_home() / "queue.sqlite3"
    return SqliteHuey("rauf", filename=str(path), results=False, fsync=False)


def _redis(url: str) -> Huey:
    from redis import RedisError

    try:
        huey = RedisHuey("rauf", url=url, results=False, socket_connect_timeout=5)
        huey.pending_count()
    except (RedisError, ValueError) as error:
        raise RaufError(
            Code.IO_ERROR,
            f"Cannot use the Redis of {QUEUE_URL}: {str(error).rstrip('.')}.",
            "Start it or correct the address. Without the variable, the queue is in SQLite.",
        ) from None
    return huey
