"""A small process that starts a worker's commands and sees that nothing outlives them.

It is apart from the runner so that it can still do so after the runner gets `kill -9`.
"""

import os
import select
import signal
import socket
import sys
import time

from loops.processes import wire

STOP = "stop"
CANNOT_START = 127

_PR_SET_CHILD_SUBREAPER = 36
# On Linux orphans become our children, whatever their session or environment. Elsewhere the
# tag is the only trace of them.
_ADOPTS_ORPHANS = sys.platform == "linux"


class _Keeper:
    def __init__(self, link: socket.socket, tag: str, worker: str) -> None:
        self.link, self.tag, self.worker = link, tag, worker
        self.wakeups, wake = os.pipe()
        os.set_blocking(wake, False)
        signal.set_wakeup_fd(wake, warn_on_full_buffer=False)
        # Only the runner's death ends a keeper. A handler, unlike SIG_IGN, is not inherited.
        for number in (signal.SIGCHLD, signal.SIGTERM, signal.SIGINT, signal.SIGHUP):
            signal.signal(number, lambda *_: None)
        self.child = 0
        self.exit_code: int | None = None

    def serve(self) -> None:
        while True:
            request, streams = wire.receive(self.link)
            if isinstance(request, tuple):  # not a stop that came just too late
                wire.send(self.link, self._run(streams, *request))

    def _run(
        self, streams: list[int], argv: list[str], env: dict[str, str], folder: str, patience: float
    ) -> int:
        if not self._spawn(streams, argv, env, folder):
            return CANNOT_START
        try:
            if self._wait([self.link], None):
                wire.receive(self.link)
        except (EOFError, ConnectionError):
            self._wait([], patience)
            raise
        finally:
            self._sweep()
        return -signal.SIGKILL if self.exit_code is None else self.exit_code

    def _spawn(self, streams: list[int], argv: list[str], env: dict[str, str], folder: str) -> bool:
        self.exit_code = None
        try:
            os.chdir(folder)
            os.environ["PATH"] = env.get("PATH", os.defpath)
            for stream in streams:
                os.set_inheritable(stream, False)
            self.child = os.posix_spawnp(
                argv[0],
                argv,
                {**env, "PWD": folder, self.tag: self.worker},
                file_actions=[(os.POSIX_SPAWN_DUP2, fd, n) for n, fd in enumerate(streams)],
                setsid=True,
                setsigdef=(signal.SIGPIPE, signal.SIGXFSZ),  # Python ignores these two
            )
        except (OSError, ValueError) as error:
            os.write(streams[2], os.fsencode(f"Cannot start {argv[0]}: {error}\n"))
            return False
        finally:
            for stream in streams:
                os.close(stream)
        return True

    def _wait(self, links: list[socket.socket], seconds: float | None) -> bool:
        """Wait for the command to exit. Returns True if a message comes first."""
        deadline = time.monotonic() + (seconds or 0)
        while self.exit_code is None:
            left = None if seconds is None else max(0, deadline - time.monotonic())
            watched = [self.wakeups, *(link.fileno() for link in links)]
            ready, _, _ = select.select(watched, [], [], left)
            if self.wakeups not in ready:
                return bool(ready)
            os.read(self.wakeups, 4096)
            self._reap()
        return False

    def _reap(self) -> bool:
        """Collect the children that have exited. Returns whether any are left."""
        try:
            while (ended := os.waitpid(-1, os.WNOHANG))[0]:
                if ended[0] == self.child:
                    self.exit_code = os.waitstatus_to_exitcode(ended[1])
        except ChildProcessError:
            return False
        return True

    def _sweep(self) -> None:
        if not self._reap() and _ADOPTS_ORPHANS:
            return
        from loops.processes import sweep  # psutil is slow to import, and rarely needed

        if _ADOPTS_ORPHANS:
            sweep.end(sweep.descendants)
        else:
            sweep.end(lambda: sweep.descendants() + sweep.tagged(self.tag, [self.worker]))
        self._reap()


def main(descriptor: str, tag: str, worker: str, heartbeat: str) -> None:
    if _ADOPTS_ORPHANS:
        import ctypes

        ctypes.CDLL(None).prctl(_PR_SET_CHILD_SUBREAPER, 1, 0, 0, 0)
    link = socket.socket(fileno=int(descriptor))
    link.set_inheritable(False)
    try:
        _Keeper(link, tag, worker).serve()
    except (EOFError, ConnectionError):
        # Tells recovery that any file written after now is the user's.
        if os.access(heartbeat, os.W_OK):
            os.utime(heartbeat)
    os._exit(0)
