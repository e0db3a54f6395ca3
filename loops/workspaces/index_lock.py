"""`index.lock`, which a killed git leaves behind and which then stops every other one."""

import time
from contextlib import suppress
from pathlib import Path

from projects.errors import Code, RaufError

_PATIENCE_SECONDS = 10
_POLL_SECONDS = 0.05


def clear_index_lock(top: Path, git_dir: Path) -> str | None:
    """Wait for a lock that is in use, and move a stale one aside. Returns a warning if it did."""
    lock = git_dir / "index.lock"
    started = time.monotonic()
    while lock.exists():
        time.sleep(_POLL_SECONDS)
        holder = _git_working_in(top)
        if holder is None:
            with suppress(FileNotFoundError):
                lock.replace(lock.with_name("index.lock.stale"))
                return f"No git process was using {lock}, so it was moved aside."
        elif time.monotonic() - started > _PATIENCE_SECONDS:
            raise RaufError(
                Code.GIT_ERROR,
                f"{lock} is held, and git is still running here as process {holder}.",
                "Let that command finish, then run `rauf resume`.",
            )
    return None


def _git_working_in(top: Path) -> int | None:
    """Git does not keep the file open while it waits for an editor, so go by its directory."""
    import psutil

    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if process.name() == "git" and Path(process.cwd()).is_relative_to(top):
                return process.pid
    return None
