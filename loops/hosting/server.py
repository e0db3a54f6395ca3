"""The server's record and token, and starting and ending its process."""

import os
import secrets
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from projects import clock
from projects.environment import rauf_home
from projects.errors import Code, RaufError
from projects.files import read_json, read_text, write_atomic, write_json
from projects.locks import is_locked, locked, try_lock
from projects.schema import Record
from projects.version import __version__

HOST = "127.0.0.1"
# Ends the server and leaves its runs alone, where SIGTERM asks them to stop.
LEAVE = signal.SIGUSR1

_START_SECONDS = 120
_END_SECONDS = 5
_MAX_LOG_BYTES = 8 * 2**20


class Launch(Record):
    """What the server process is told on its command line."""

    port: int
    root: Path | None = None
    auth: bool = True
    # The listening socket. The command opens it, so that a port in use is its error.
    socket: int = -1
    foreground: bool = False
    open_browser: bool = False
    as_json: bool = False
    quiet: bool = False

    def command(self) -> list[str]:
        return [sys.executable, "-P", "-m", "rauf_site.server", self.model_dump_json()]


class Server(Record):
    pid: int
    port: int
    started_at: str
    version: str
    directory: Path
    root: Path | None = None
    auth: bool = True

    @property
    def address(self) -> str:
        return f"http://{HOST}:{self.port}/"

    @property
    def sign_in_address(self) -> str:
        return f"{self.address}?token={read_token()}" if self.auth else self.address

    @property
    def uptime(self) -> int:
        return int((clock.now() - (clock.parse(self.started_at) or clock.now())).total_seconds())


def log_path() -> Path:
    return rauf_home() / "server.log"


def read_token() -> str:
    """Made on first use. Deleting the file and restarting signs everybody out."""
    path = rauf_home() / "token"
    with locked(rauf_home() / "token.lock"):
        if not read_text(path).strip():
            write_atomic(path, secrets.token_urlsafe(32).encode(), mode=0o600)
        path.chmod(0o600)
        return read_text(path).strip()


def running_server() -> Server | None:
    """The server of this `$RAUF_HOME`, from the moment that it answers."""
    if is_locked(_lock_path()):
        with suppress(RaufError, FileNotFoundError):
            return Server.checked(read_json(_record_path()), _record_path())
    return None


@contextmanager
def sole_server() -> Iterator[None]:
    lock = try_lock(_lock_path(), patience=0.5)
    if lock is None:
        raise already_running()
    with lock:
        try:
            _record_path().unlink(missing_ok=True)
            yield
        finally:
            _record_path().unlink(missing_ok=True)


def already_running() -> RaufError:
    server = running_server()
    where = f" at {server.address} (process {server.pid})" if server else ""
    return RaufError(
        Code.CONFLICT,
        f"The server is already running{where}.",
        "`rauf server status` prints the address to open; `rauf server restart` starts it anew.",
    )


def record_server(launch: Launch) -> Server:
    server = Server(
        pid=os.getpid(),
        port=launch.port,
        started_at=clock.stamp(),
        version=__version__,
        directory=Path.cwd(),
        root=launch.root,
        auth=launch.auth,
    )
    write_json(_record_path(), server.to_json(), sync=False)
    return server


@contextmanager
def listening(launch: Launch) -> Iterator[Launch]:
    """`launch` with an open socket that a child inherits. Port 0 is any free one."""
    try:
        listener = socket.create_server((HOST, launch.port), backlog=1024)
    except OSError as error:
        raise RaufError(
            Code.CONFLICT,
            f"Cannot listen on port {launch.port}: {os.strerror(error.errno or 0)}.",
            "Choose another with --port or `rauf config set port N`.",
        ) from None
    with listener:
        listener.set_inheritable(True)
        opened = {"socket": listener.fileno(), "port": listener.getsockname()[1]}
        yield launch.model_copy(update=opened)


def open_log() -> int:
    """A descriptor that appends to the log. A long log is first set aside."""
    path = log_path()
    path.parent.mkdir(parents=True, exist_ok=True)
    if path.exists() and path.stat().st_size > _MAX_LOG_BYTES:
        path.replace(path.with_suffix(".log.1"))
    return os.open(path, os.O_WRONLY | os.O_CREAT | os.O_APPEND, 0o600)


def start_daemon(launch: Launch) -> Server:
    """The running server; if there is none, a new one in the background, once it answers."""
    with locked(rauf_home() / "server-start.lock"):
        if server := running_server():
            return server
        with listening(launch) as launch, os.fdopen(open_log(), "ab") as log:
            process = subprocess.Popen(
                launch.command(),
                stdin=subprocess.DEVNULL,
                stdout=log,
                stderr=log,
                pass_fds=[launch.socket],
                start_new_session=True,
            )
        _wait(lambda: process.poll() is not None or running_server(), _START_SECONDS)
        if server := running_server():
            return server
        process.kill()
        process.wait()
    last_words = read_text(log_path()).strip().rpartition("\n")[2]
    raise RaufError(
        Code.IO_ERROR, f"The server did not start: {last_words}", "See `rauf server logs`."
    )


def end_server(server: Server) -> None:
    """End the process, by force if it does not go. Hosted runs are left alone."""
    for number in (LEAVE, signal.SIGKILL):
        with suppress(ProcessLookupError):
            os.kill(server.pid, number)
        if _wait(lambda: not is_locked(_lock_path()), _END_SECONDS):
            return


def _wait(condition: Callable[[], object], seconds: float) -> bool:
    deadline = time.monotonic() + seconds
    while not (met := bool(condition())) and time.monotonic() < deadline:
        time.sleep(0.02)
    return met


def _record_path() -> Path:
    return rauf_home() / "server.json"


def _lock_path() -> Path:
    return rauf_home() / "server.lock"
