"""Looks up git's names for objects through one long-lived process, which is ten times quicker."""

import os
import subprocess
import threading
from contextlib import suppress

from projects.errors import Code, RaufError
from projects.git import Git


class Names:
    def __init__(self, git: Git) -> None:
        self._git = git
        self._process: subprocess.Popen[bytes] | None = None
        self._lock = threading.Lock()

    def resolve(self, name: str) -> str | None:
        """The hash of what `name` stands for now, or None if there is no such thing."""
        with self._lock:
            # It ends by itself when its input closes, also if the runner is killed.
            self._process = self._process or self._git.start(
                "cat-file", "--batch-check=%(objectname)"
            )
            assert self._process.stdin and self._process.stdout
            with suppress(BrokenPipeError):
                os.write(self._process.stdin.fileno(), os.fsencode(f"{name}\n"))
            answer = self._process.stdout.readline().split()
        if not answer:
            raise RaufError(
                Code.GIT_ERROR,
                f"`git cat-file` ended unexpectedly in {self._git.folder}.",
                "Run `rauf resume` to carry on.",
            )
        return answer[0].decode() if len(answer) == 1 else None

    def close(self) -> None:
        if self._process:
            self._process.communicate()
            self._process = None
