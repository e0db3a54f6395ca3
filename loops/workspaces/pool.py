"""The worktrees of one repository. They outlive a run, so that dependencies and caches do."""

import hashlib
import json
import os
import shutil
import threading
from contextlib import suppress
from dataclasses import dataclass
from itertools import count
from pathlib import Path

from pydantic import Field

from projects.environment import rauf_home
from projects.errors import RaufError
from projects.files import write_atomic
from projects.git import Git
from projects.layout import git_dir
from projects.schema import Record

# Git reads every worktree's entry while adding one, and trips over an entry that is half made.
_adding = threading.Lock()


class Provisioning(Record):
    fingerprint: str = Field("", description="Of what the set-up last ran on.")
    files: list[str] = Field(default_factory=list, description="Untracked files that it made.")
    retired: bool = Field(False, description="It holds work that exists nowhere else.")


@dataclass(frozen=True)
class Slot:
    top: Path

    def read(self) -> Provisioning:
        with suppress(RaufError, FileNotFoundError, ValueError):
            return Provisioning.checked(json.loads(self._record.read_bytes()), self._record)
        return Provisioning()

    def write(self, provisioning: Provisioning) -> None:
        # Unlike rauf's other files, it must hold names that are not valid UTF-8.
        write_atomic(self._record, json.dumps(provisioning.model_dump()).encode(), sync=False)

    def ensure(self, checkout: Git, commit: str) -> None:
        """Make it a worktree of the checkout's repository, if it is not one."""
        if not self._is_linked():
            self.remove()
            self.top.parent.mkdir(parents=True, exist_ok=True)
            # Forced twice, to replace the entry of one that a crash left locked and half made.
            flags = ("-q", "-f", "-f", "--detach", "--no-checkout")
            with _adding:
                checkout("worktree", "add", *flags, str(self.top), commit)

    def remove(self) -> None:
        if self._is_linked():
            shutil.rmtree(git_dir(self.top))
        shutil.rmtree(self.top, ignore_errors=True)
        self._record.unlink(missing_ok=True)

    @property
    def _record(self) -> Path:
        return self.top.with_name(f"{self.top.name}.json")

    def _is_linked(self) -> bool:
        with suppress(OSError):
            entry = git_dir(self.top)
            link = entry / os.fsdecode((entry / "gitdir").read_bytes()).strip()
            is_whole = (entry / "commondir").exists() and not (entry / "locked").exists()
            return is_whole and link.resolve() == (self.top / ".git").resolve()
        return False


def pool_folder(repository: Path) -> Path:
    key = hashlib.sha256(os.fsencode(repository)).hexdigest()[:12]
    return rauf_home().resolve() / "worktrees" / f"{repository.name}-{key}"


def free_slots(repository: Path, wanted: int) -> list[Slot]:
    slots: list[Slot] = []
    for number in count(1):
        slot = Slot(pool_folder(repository) / f"rauf-{number}")
        if not (slot.read().retired and slot.top.exists()):
            slots.append(slot)
        if len(slots) == wanted:
            break
    return slots


def existing_slots(repository: Path) -> list[Slot]:
    return [Slot(top) for top in sorted(pool_folder(repository).glob("rauf-*")) if top.is_dir()]
