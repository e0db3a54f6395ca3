"""Reads git's objects through long-lived processes, which answer ten times sooner than new ones."""

import os
import subprocess
import threading
from collections.abc import Iterator
from contextlib import suppress
from typing import BinaryIO

from projects.errors import Code, RaufError
from projects.git import Git, verb_of

_LOOK_UP = ("cat-file", "--batch-check=%(objectname)")
_DIFF = ("-c", "core.quotePath=false", "diff-tree", "--stdin", "-p", "-M")
# diff-tree echoes a line that names no object. No line of a patch starts like this.
_END_OF_DIFF = b"~\n"
_PIECE_BYTES = 2**16


class Objects:
    """The processes end by themselves when their input closes, also if the runner is killed."""

    def __init__(self, git: Git) -> None:
        self._git = git
        self._processes: dict[tuple[str, ...], subprocess.Popen[bytes]] = {}
        self._lock = threading.Lock()

    def resolve(self, name: str) -> str | None:
        """The hash of what `name` stands for now, or None if there is no such thing."""
        with self._lock:
            answer = next(self._ask(_LOOK_UP, os.fsencode(f"{name}\n"))).split()
        return answer[0].decode() if len(answer) == 1 else None

    def write_patch(self, old_commit: str, new_tree: str, file: BinaryIO) -> None:
        question = f"{self.resolve(f'{old_commit}^{{tree}}')} {new_tree}\n".encode()
        with self._lock:
            pieces = self._ask(_DIFF, question + _END_OF_DIFF)
            at_line_start = True
            for piece in pieces:
                if at_line_start and piece == _END_OF_DIFF:
                    break
                if not (at_line_start and piece == question):
                    file.write(piece)
                at_line_start = piece.endswith(b"\n")

    def close(self) -> None:
        while self._processes:
            self._processes.popitem()[1].communicate()

    def _ask(self, command: tuple[str, ...], question: bytes) -> Iterator[bytes]:
        """The lines of the answer, long ones in pieces. The caller knows where it ends."""
        if command not in self._processes:
            self._processes[command] = self._git.start(*command, errors=subprocess.DEVNULL)
        process = self._processes[command]
        assert process.stdin and process.stdout
        with suppress(BrokenPipeError):
            os.write(process.stdin.fileno(), question)
        while piece := process.stdout.readline(_PIECE_BYTES):
            yield piece
        raise RaufError(
            Code.GIT_ERROR,
            f"`git {verb_of(command)}` ended unexpectedly in {self._git.folder}.",
            "Run `rauf resume` to carry on.",
        )
