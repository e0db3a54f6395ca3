"""Lock files such as `index.lock`, which a killed git leaves behind to stop every other one."""

import time
from collections.abc import Iterable
from contextlib import suppress
from pathlib import Path

from projects.errors import Code, RaufError
from projects.git import Git, verb_of
from projects.layout import git_dir

_PATIENCE_SECONDS = 10
_POLL_SECONDS = 0.05
# rauf and editors keep these open for hours, and none takes a lock.
_LONG_LIVED_READERS = (
    "cat-file",
    "check-attr",
    "check-ignore",
    "diff-tree",
    "fsmonitor--daemon",
    "log",
    "show",
)


def clear_stale_locks(top: Path, locks: Iterable[Path]) -> list[str]:
    """Wait for the locks that are in use, and remove the stale ones, with a warning for each."""
    return [
        f"No git process was using {lock}, so it was removed."
        for lock in locks
        if _clear(top, lock)
    ]


def ref_locks(git: Git, branch: str) -> list[Path]:
    """Those that the run's own git commands take, which a power cut can leave behind."""
    common = git.folder / git("rev-parse", "--git-common-dir")
    own = git_dir(git.folder)
    return [
        *(own / f"{name}.lock" for name in ("HEAD", "ORIG_HEAD")),
        common / "packed-refs.lock",
        common / f"refs/heads/{branch}.lock",
        *common.glob("refs/rauf/**/*.lock"),
        *common.glob("worktrees/rauf-*/*.lock"),
    ]


def _clear(top: Path, lock: Path) -> bool:
    started = time.monotonic()
    while (found := _identity(lock)) is not None:
        time.sleep(_POLL_SECONDS)
        holder = _git_working_in(top)
        # A lock that has been taken anew meanwhile is another's.
        if holder is None and _identity(lock) == found:
            lock.unlink(missing_ok=True)
            return True
        if holder and time.monotonic() - started > _PATIENCE_SECONDS:
            raise RaufError(
                Code.GIT_ERROR,
                f"{lock} is held, and git is still running here as process {holder}.",
                "Let that command finish, then run `rauf resume`.",
            )
    return False


def _identity(lock: Path) -> tuple[int, int] | None:
    with suppress(FileNotFoundError):
        details = lock.stat()
        return details.st_ino, details.st_ctime_ns
    return None


def _git_working_in(top: Path) -> int | None:
    """Git does not keep the file open while it waits for an editor, so go by its directory."""
    import psutil

    for process in psutil.process_iter():
        with suppress(psutil.Error):
            is_here = process.name() == "git" and Path(process.cwd()).is_relative_to(top)
            if is_here and verb_of(process.cmdline()[1:]) not in _LONG_LIVED_READERS:
                return process.pid
    return None
