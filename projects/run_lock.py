"""One runner per working tree.

The operating system's lock decides. `.loop.lock` is written and honoured too, because the
TypeScript rauf knows only that file.
"""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from projects import clock
from projects.errors import Code, RaufError
from projects.files import read_json, write_json
from projects.layout import Layout
from projects.locks import is_locked, try_lock
from projects.schema import Record

# Outlasts a `status` that is probing the lock at the same instant.
_PATIENCE_SECONDS = 0.15


class Holder(Record):
    pid: int
    started_at: str
    process_start_time: int | None
    # Only this rauf writes it; its absence marks a lock of the TypeScript one.
    state_dir: str | None = None
    project: str | None = None
    backlog_root: str | None = None

    def layout(self) -> Layout | None:
        if self.project is None or self.backlog_root is None:
            return None
        return Layout(Path(self.project), Path(self.backlog_root))


def tree_holder(layout: Layout) -> Holder | None:
    """The live process that works in this tree, on whichever backlog."""
    if is_locked(layout.tree_dir / "run.lock"):
        return _read(layout.tree_dir / "holder.json")
    return _typescript_holder(layout)


def live_holder(layout: Layout) -> Holder | None:
    """The live process that works on this backlog."""
    holder = tree_holder(layout)
    return holder if holder and holder.state_dir in (None, str(layout.state_dir)) else None


def recorded_holder(layout: Layout) -> Holder | None:
    """Whoever `.loop.lock` names, alive or not."""
    return _read(layout.loop_lock)


@contextmanager
def run_lock(layout: Layout) -> Iterator[Holder]:
    """Hold the tree, or raise LOCK_CONFLICT having changed nothing."""
    lock = try_lock(layout.tree_dir / "run.lock", _PATIENCE_SECONDS)
    if lock is None:
        raise conflict(layout, tree_holder(layout))
    with lock:
        if other := _typescript_holder(layout):
            raise conflict(layout, other)
        holder = Holder(
            pid=os.getpid(),
            started_at=clock.stamp(),
            process_start_time=_start_ticks(os.getpid()),
            state_dir=str(layout.state_dir),
            project=str(layout.project),
            backlog_root=str(layout.backlog_root),
        )
        records = (layout.tree_dir / "holder.json", layout.loop_lock)
        try:
            for path in records:
                write_json(path, holder.to_json(), sync=False)
            yield holder
        finally:
            for path in records:
                path.unlink(missing_ok=True)


def conflict(layout: Layout, holder: Holder | None) -> RaufError:
    who = f" (process {holder.pid})" if holder else ""
    return RaufError(
        Code.LOCK_CONFLICT,
        f"Another run is working in {layout.top}{who}.",
        "Wait for it, or end it with `rauf loop stop`.",
    )


def _typescript_holder(layout: Layout) -> Holder | None:
    holder = recorded_holder(layout)
    if holder is None or holder.state_dir is not None or holder.pid < 1:
        return None
    import psutil  # rarely needed, and `status` would pay for it every time

    same_process = holder.process_start_time in (None, _start_ticks(holder.pid))
    return holder if same_process and psutil.pid_exists(holder.pid) else None


def _read(path: Path) -> Holder | None:
    with suppress(RaufError, FileNotFoundError):
        return Holder.checked(read_json(path), path)
    return None


def _start_ticks(pid: int) -> int | None:
    """Field 22 of Linux's /proc/PID/stat, which tells a process from a later one with its id."""
    with suppress(OSError):
        return int(Path(f"/proc/{pid}/stat").read_bytes().rpartition(b")")[2].split()[19])
    return None
