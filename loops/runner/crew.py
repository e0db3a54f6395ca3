"""A run's workspaces, and the work in them that belongs to no item."""

from dataclasses import replace
from functools import partial

from loops.records.appending import OutputLog
from loops.runner.context import Context
from loops.verdict import Verdict
from loops.workspaces.branch import Branch
from loops.workspaces.checkout import Checkout
from loops.workspaces.hooked import Hooks
from loops.workspaces.merge_queue import MergeQueue
from loops.workspaces.outfitter import Outfitter
from loops.workspaces.pool import free_slots
from loops.workspaces.workspace import Workspace
from loops.workspaces.worktree import Shared
from projects.text import one_line


def workspaces(run: Context, outfitter: Outfitter, checkout: Checkout) -> list[Workspace]:
    if not run.options.isolated:
        return [checkout]
    git = checkout.tree.git
    project = run.marker.options
    shared = Shared(
        Branch(outfitter.journal.header.branch, checkout.tree),
        MergeQueue(lambda queue: run.recorder.update(queue=queue)),
        Hooks.of(git),
        project.setup_command,
        project.copy_files or [],
        partial(_run_setup, run),
    )
    slots = free_slots(git.folder, run.options.parallel)
    return [outfitter.worktree(n, slot.top, shared) for n, slot in enumerate(slots, 1)]


def warm_up(run: Context, workspace: Workspace) -> None:
    run.recorder.enter(workspace.worker, "setup")
    workspace.supervisor.start()
    workspace.prepare()


def check_baseline(run: Context, workspace: Workspace) -> None:
    """Find out whether the checks pass before any work."""
    warm_up(run, workspace)
    if not run.verify or workspace.tree.forced:
        return
    run.recorder.enter(workspace.worker, "checks")
    with OutputLog(run.recorder.files.attempt("_baseline").checks) as log:
        run.red_baseline = run.checks(run.verify, workspace, log, "Baseline").run()
    workspace.tidy(run.ref_name("_baseline"))
    run.guards.shelter.excuse_edits()
    if run.red_baseline:
        run.recorder.warn(
            f"The checks fail before any work: {run.red_baseline.reason} The first item gets a "
            f"chance to put that right. The output is in {log.path}."
        )


def _run_setup(run: Context, workspace: Workspace, command: str) -> Verdict | None:
    run.recorder.enter(workspace.worker, "setup")
    with OutputLog(run.recorder.files.attempt(f"_setup-{workspace.worker}").checks) as log:
        failure = run.checks([command], workspace, log, "Set-up").run()
    if failure is None:
        return None
    said = one_line(failure.output[-300:], 300)
    return replace(failure, reason=f'{failure.reason} It ended "{said}"; see {log.path}.')
