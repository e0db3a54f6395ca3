"""Items left in progress by a run that kept no journal, such as the TypeScript rauf's."""

import os
from pathlib import Path

from backlog.items import Item
from backlog.store import Store
from loops.options import RunOptions
from loops.records.appending import OutputLog
from loops.runner.attempts.checks import Checks, check_commands
from loops.runner.attempts.outcomes import done_fields
from loops.runner.attempts.saved_work import commit_subject
from loops.runner.recovering.recovery import Recovery
from loops.watching.status import read_state
from loops.workspaces.bookkeeping import own_changes
from loops.workspaces.outfitter import Outfitter, new_journal
from loops.workspaces.own_files import OwnFiles
from loops.workspaces.scan import scan_tree
from projects.git import Git
from projects.layout import Layout
from projects.marker import read_marker


def settle_stalled(layout: Layout, git: Git, recovery: Recovery) -> None:
    """An item whose commit that run made is done if its checks pass now. The rest are requeued."""
    store = Store(layout)
    doubtful = [i for i in store.read().items if i.status == "in_progress" or i.deferred]
    if not doubtful:
        return
    commits = _commits_of_last_run(layout, git)
    for item in doubtful:
        commit = commits.get(commit_subject(item))
        is_verified = _checks_pass(layout, git, item, recovery) if commit else False
        with store.edit() as backlog:
            if is_verified is not False:
                backlog.change(item.id, **done_fields(commit, is_verified=bool(is_verified)))
                recovery.landed.append(item.id)
            elif item.status == "in_progress":
                backlog.change(item.id, status="pending")
                recovery.interrupted.append(item.id)


def is_clean(layout: Layout, git: Git) -> bool:
    own = OwnFiles.of(layout)
    scan = scan_tree(git)
    return not {path for path in scan.changed if path not in own} - {*own_changes(git, own, scan)}


def _commits_of_last_run(layout: Layout, git: Git) -> dict[str, str]:
    """By subject. Ids start again after a reset, so an older commit must never count."""
    state = read_state(layout)
    base = state and state.base_commit_hash and git.commit_of(state.base_commit_hash)
    if not base or not is_clean(layout, git):
        return {}
    lines = git("log", "--reverse", "--format=%H %s", f"{base}..HEAD", "--").split("\n")
    return {subject: commit for commit, _, subject in (line.partition(" ") for line in lines)}


def _checks_pass(layout: Layout, git: Git, item: Item, recovery: Recovery) -> bool | None:
    """None if there is no check to run."""
    commands = check_commands(read_marker(layout.project), item)
    if not commands:
        return None
    journal = new_journal(layout, "", git.branch() or "", [])
    timeout = RunOptions().check_timeout_minutes * 60
    with (
        Outfitter(layout, journal, recovery.warnings.append) as outfitter,
        OutputLog(Path(os.devnull)) as log,
    ):
        failure = Checks(commands, outfitter.checkout(1), log, timeout, lambda *_, **__: None).run()
    journal.remove()
    if failure:
        recovery.warnings.append(f"Item {item.id} has a commit, but is not done: {failure.reason}")
    return failure is None
