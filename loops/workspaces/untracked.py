"""Which of a tree's untracked files are an item's work."""

import re
from collections.abc import Callable, Iterable
from contextlib import suppress
from pathlib import Path

from loops.workspaces.own_files import OwnFiles
from loops.workspaces.scan import Scan
from loops.workspaces.withheld import GENERATED, is_build_output, sort_new_files

_LOCK_FILE = re.compile(r"(\.lock|\.lockb|-lock\.(json|yaml)|(^|/)go\.sum)$")
_NOT_WORTH_A_WARNING = ("__pycache__", ".DS_Store")


class Untracked:
    def __init__(self, top: Path, own: OwnFiles, warn: Callable[[str], None]) -> None:
        self._top, self._own, self._warn = top, own, warn
        # Not the agent's: never committed and never removed.
        self.kept: set[str] = set()
        # What the current item has written and its commit will lack, caches aside.
        self.left_out: set[str] = set()
        # What was ignored when the run began at `started`. An agent may have changed the rules.
        self.once_ignored: tuple[str, ...] = ()
        self.started = 0.0
        # The kept files that checks or the set-up made, and their times before the session.
        self._by_products: dict[str, int | None] = {}
        self._known_ignored: set[str] | None = None
        self._reported: set[str] = set()

    def start_from(self, scan: Scan) -> None:
        """All that is there now was there before."""
        self.kept = self._found(scan)
        self._known_ignored = set(scan.ignored)

    def keep_by_products(self, scan: Scan) -> None:
        """All that has appeared was made by a check, a hook or the set-up."""
        self.provided(self._found(scan) - self.kept)
        self._known_ignored = set(scan.ignored)

    def provided(self, paths: Iterable[str]) -> None:
        for path in paths:
            self.kept.add(path)
            self._by_products[path] = None

    def sweep(self, scan: Scan, provided: Iterable[str]) -> None:
        """For a worktree: remove the rest. Ignored files, dependencies and caches stay."""
        self.kept, self._by_products = set(), {}
        self.provided(provided)
        removable, _ = sort_new_files(self._top, set(scan.untracked) - self.kept)
        for path in removable:
            (self._top / path).unlink()
        self.kept.update(set(scan.untracked) - set(removable))
        self._known_ignored = set(scan.ignored)

    def before_session(self) -> None:
        self._by_products = {
            path: self._modified_at(path) for path in self._by_products if path in self.kept
        }

    def after_session(self) -> None:
        """A by-product that the agent has written is its work only if it is a lock file.

        Any other is likelier to be a report, written again when the agent ran the checks.
        """
        for path, before in list(self._by_products.items()):
            if self._modified_at(path) in (before, None):
                continue
            if _LOCK_FILE.search(path):
                self.kept.discard(path)
            elif not is_build_output(path) and sort_new_files(self._top, [path])[0]:
                self._report(path, f"{path} was first made by a check, so it is not committed.")

    def work(self, scan: Scan) -> list[str]:
        candidates = [
            path
            for path in scan.untracked
            if path not in self._own and path not in self.kept and not self._was_ignored(path)
        ]
        wanted, withheld = sort_new_files(self._top, candidates)
        for path, reason in withheld.items():
            if reason != GENERATED:
                self.left_out.add(path)
            if reason != GENERATED or not path.endswith(_NOT_WORTH_A_WARNING):
                self._report(path, f"{self._top / path} {reason}, so it is not committed.")
        self._report_new_ignored(scan)
        return wanted

    def _found(self, scan: Scan) -> set[str]:
        return {p for p in (*scan.untracked, *scan.littered_submodules) if p not in self._own}

    def _report_new_ignored(self, scan: Scan) -> None:
        """The checks could pass on source that a broad rule, such as `lib/`, keeps out of git."""
        if self._known_ignored is None:
            return
        new = [p for p in scan.ignored if p not in self._known_ignored and p not in self._own]
        _, withheld = sort_new_files(self._top, (path.rstrip("/") for path in new))
        for path in new:
            if path.rstrip("/") not in withheld and not is_build_output(path):
                self.left_out.add(path)
                self._report(path, f"{path} is new but ignored by git, so it is not committed.")

    def _was_ignored(self, path: str) -> bool:
        if not path.startswith(self.once_ignored):
            return False
        return path in self.once_ignored or (self._modified_at(path) or 0) < self.started * 1e9

    def _modified_at(self, path: str) -> int | None:
        with suppress(OSError):
            return (self._top / path).lstat().st_mtime_ns
        return None

    def _report(self, path: str, warning: str) -> None:
        if path not in self._reported:
            self._reported.add(path)
            self._warn(warning)
