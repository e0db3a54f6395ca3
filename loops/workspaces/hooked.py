"""Git commands that run the user's hooks or signer, which may hang or leave processes behind."""

import os
import time
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from loops.processes.supervisor import Command, Supervisor, keep_end
from projects.errors import Code, RaufError
from projects.git import Git
from projects.text import duration, printable

_TAIL_BYTES = 4000
_PATIENCE_SECONDS = 2
# Maintenance would go into the background, only to be ended with the command's other leftovers.
_NO_MAINTENANCE = ("-c", "gc.auto=0", "-c", "maintenance.auto=false")
# Git exits with 1 when a hook refuses, and with 128 when it cannot do its own part.
_HOOK_REFUSED = 1


class StoppedError(Exception):
    """The user asked to stop at once."""


@dataclass(frozen=True)
class Hooks:
    """The checkout's hooks, which its worktrees use too."""

    folder: Path
    # Newer gits also take hooks from their configuration.
    are_configured: bool = False

    @classmethod
    def of(cls, git: Git) -> "Hooks":
        folder = git.folder / git("rev-parse", "--git-path", "hooks")
        return cls(folder, git.ask("config", "--get-regexp", r"^hook\.") is not None)

    def exist(self) -> bool:
        names = os.listdir(self.folder) if self.folder.is_dir() else []  # noqa: PTH208
        return self.are_configured or not all(name.endswith(".sample") for name in names)


@dataclass(frozen=True)
class HookedGit:
    git: Git
    supervisor: Supervisor
    timeout: float
    must_stop: Callable[[], bool]
    settings: tuple[str, ...] = ()

    def run(self, *arguments: str) -> tuple[int, str]:
        """The exit code and the end of the output."""
        output = bytearray()
        started = time.monotonic()

        def should_stop() -> bool:
            # Even a stop lets a quick command finish, since git is best not interrupted.
            elapsed = time.monotonic() - started
            return elapsed > self.timeout or (elapsed > _PATIENCE_SECONDS and self.must_stop())

        argv = [self.git.program, *_NO_MAINTENANCE, *self.settings, *arguments]
        command = Command(argv, self.git.env, self.git.folder, patience=_PATIENCE_SECONDS)
        code = self.supervisor.run(command, should_stop, keep_end(output, _TAIL_BYTES))
        if code and should_stop():
            if self.must_stop():
                raise StoppedError
            raise RaufError(
                Code.GIT_ERROR,
                f"`git {arguments[0]}` did not finish in {duration(self.timeout)}: "
                "a hook or the signing program hangs.",
                "Make it work without a prompt, then run `rauf resume`.",
            )
        return code, printable(output.decode(errors="replace")).strip()

    def commit(self, message: str, *arguments: str) -> str | None:
        """Returns what a hook said if it refused. Any other failure is no item's fault."""
        code, output = self.run(
            "commit", "-q", "--allow-empty", "--cleanup=whitespace", "-m", message, *arguments
        )
        if code == _HOOK_REFUSED:
            return output or "(the hook printed nothing)"
        if code:
            raise RaufError(
                Code.GIT_ERROR,
                f"`git commit` failed: {output}",
                "Make `git commit` work here without a prompt, then run `rauf resume`.",
            )
        return None
