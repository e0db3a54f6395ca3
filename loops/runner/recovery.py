"""Finishes or undoes what a dead run was in the middle of. The caller holds the run lock."""

import json
import time
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from backlog.items import Item
from backlog.store import Store
from loops.processes.supervisor import HELPER
from loops.records.appending import AppendFile
from loops.records.runs import Outcome, RunFiles, read_attempts
from loops.runner.outcomes import done_fields
from loops.runner.saved_work import snapshot_message
from loops.workspaces import reflog
from loops.workspaces.bookkeeping import restore_deleted
from loops.workspaces.branch import Branch
from loops.workspaces.checkout import Checkout
from loops.workspaces.git_locks import clear_stale_locks, ref_locks
from loops.workspaces.hooked import Hooks
from loops.workspaces.journal import Entry, Journal
from loops.workspaces.merge_queue import MergeQueue
from loops.workspaces.outfitter import Outfitter
from loops.workspaces.shelter import Shelter
from loops.workspaces.workspace import Workspace
from loops.workspaces.worktree import Shared
from projects import guard
from projects.layout import STATE_DIR_NAME, Layout
from projects.marker import read_marker
from projects.text import listing

# Keepers need a little over four seconds for an agent that ignores SIGTERM.
_KEEPER_SECONDS = 6


@dataclass
class Recovery:
    landed: list[str] = field(default_factory=list)
    interrupted: list[str] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)


def recover(layout: Layout) -> Recovery:
    """The dead run may have worked another backlog of this tree."""
    recovery = Recovery()
    journal = Journal.left_behind(layout)
    if journal is None:
        return recovery
    project = (layout.repository or layout.project) / journal.header.project
    layout = Layout(project, project / (journal.header.backlog or STATE_DIR_NAME))
    died = _end_leftovers(journal)
    store = Store(layout)
    recovery.warnings += [*guard.undo_edits(layout), *store.settle()]
    with Outfitter(layout, journal, recovery.warnings.append) as outfitter:
        git = outfitter.checkout(0).tree.git
        recovery.warnings += clear_stale_locks(git.folder, ref_locks(git, journal.header.branch))
        if not layout.runs_dir.exists():
            restore_deleted(git, outfitter.own)
        for worker, entry in journal.open_entries.items():
            item = _running_item(store, entry)
            if item and not _finish_if_landed(outfitter, store, item, entry, recovery):
                _requeue(outfitter, store, item, worker, died, recovery)
            journal.close_entry(worker)
    shelter = open_shelter(layout)
    recovery.warnings += shelter.inspect(edits=False)
    recovery.warnings += release_guards(layout, store, shelter)
    journal.remove()
    return recovery


def open_shelter(layout: Layout) -> Shelter:
    return Shelter(layout.repository or layout.project, layout.tree_dir / "untracked")


def release_guards(layout: Layout, store: Store, shelter: Shelter) -> list[str]:
    warnings = [*guard.undo_edits(layout), *store.release()]
    guard.release(layout)
    shelter.close()
    return warnings


def _end_leftovers(journal: Journal) -> float:
    """See that nothing of the dead run is alive. Returns when the last of it stopped writing."""
    from loops.processes import sweep

    tag = journal.header.tag
    sweep.wait_until_gone(lambda: sweep.tagged(tag, [HELPER]), _KEEPER_SECONDS)
    had_survivors = sweep.end(lambda: sweep.tagged(tag))
    return time.time() if had_survivors else journal.path.stat().st_mtime


def _running_item(store: Store, entry: Entry) -> Item | None:
    items = (item for item in store.read().items if item.id == entry.item_id)
    return next((item for item in items if item.status == "in_progress"), None)


def _finish_if_landed(
    outfitter: Outfitter, store: Store, item: Item, entry: Entry, recovery: Recovery
) -> bool:
    """Only what the journal says had passed counts. A commit's subject proves nothing."""
    checkout = outfitter.checkout(0)
    branch = f"refs/heads/{outfitter.journal.header.branch}"
    commit = entry.passed_tree and checkout.landed_commit(entry.base, entry.passed_tree)
    if entry.passed_commit and checkout.tree.git.is_ancestor(entry.passed_commit, branch):
        commit = entry.passed_commit
    if not commit:
        return False
    has_checks = read_marker(outfitter.layout.project).profile.verify.strip() or item.commands
    _amend_attempt(outfitter, entry, outcome=Outcome.LANDED, commit=commit)
    with store.edit() as backlog:
        backlog.change(item.id, **done_fields(commit, is_verified=bool(has_checks)))
    recovery.landed.append(item.id)
    return True


def _requeue(
    outfitter: Outfitter, store: Store, item: Item, worker: int, died: float, recovery: Recovery
) -> None:
    entry = outfitter.journal.entry(worker)
    name = f"{outfitter.journal.header.run_id}/{entry.attempt}"
    message, checkout = snapshot_message(item, None), outfitter.checkout(worker)
    if workspace := _reopen(outfitter, checkout, entry, died):
        ref = workspace.set_aside(name, message)
    else:
        work = checkout.work_in_flux()
        ref = checkout.tree.save(work, name, message) if work else None
    _amend_attempt(outfitter, entry, saved_work=ref, reason="The run was killed.")
    with store.edit() as backlog:
        backlog.change(item.id, status="pending", saved_work=ref or item.saved_work)
    recovery.interrupted.append(item.id)


def _reopen(
    outfitter: Outfitter, checkout: Checkout, entry: Entry, died: float
) -> Workspace | None:
    """The workspace as the dead worker had it, or None if it no longer holds that work."""
    workspace: Workspace = checkout
    if entry.worktree:
        if not (Path(entry.worktree) / ".git").exists():
            return None
        branch = Branch(outfitter.journal.header.branch, checkout.tree.git, checkout.tree.names)
        shared = Shared(
            branch, MergeQueue(lambda _: None), Hooks(Path()), None, [], lambda *_: None
        )
        workspace = outfitter.worktree(checkout.worker, Path(entry.worktree), shared)
    workspace.tree.base, workspace.tree.kept = entry.base, set(entry.kept)
    if not entry.worktree and not _sort_out_later_edits(checkout, entry, died):
        return None
    return workspace


def _sort_out_later_edits(checkout: Checkout, entry: Entry, died: float) -> bool:
    """The user may have worked here since. Returns False if they have left the branch."""
    tree = checkout.tree
    scan = tree.scan()
    if scan.branch != tree.branch and not reflog.agent_branched_off(tree.git, entry.base):
        tree.warn(
            f"The checkout has left {tree.branch} since item {entry.item_id} was interrupted, "
            "so any edits in it are left as they are."
        )
        return False

    def is_later(path: str) -> bool:
        with suppress(OSError):
            return (tree.top / path).lstat().st_mtime > died
        return False

    tree.kept.update(filter(is_later, tree.without_own(scan.untracked)))
    checkout.note()
    if edited := list(filter(is_later, tree.without_own(scan.changed))):
        tree.warn(f"Edits made since the run died go with item {entry.item_id}: {listing(edited)}.")
    return True


def _amend_attempt(outfitter: Outfitter, entry: Entry, **changes: object) -> None:
    layout, run_id = outfitter.layout, outfitter.journal.header.run_id
    for attempt in read_attempts(layout, run_id):
        if attempt.name == entry.attempt:
            line = json.dumps(attempt.model_copy(update=changes).to_json())
            with AppendFile(RunFiles.of(layout, run_id).attempts) as file:
                file.write(f"\n{line}\n".encode())
