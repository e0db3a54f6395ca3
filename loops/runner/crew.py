"""A run's workspaces, and the work in them that belongs to no item."""

from functools import partial

from loops.records.appending import OutputLog
from loops.runner.context import Context
from loops.verdict import Verdict
from loops.workspaces.branch import Branch
from loops.workspaces.checkout import Checkout
from loops.workspaces.merge_queue import MergeQueue
from loops.workspaces.outfitter import Outfitter
from loops.workspaces.pool import free_slots
from loops.workspaces.workspace import Workspace
from loops.workspaces.worktree import Shared
from projects.layout import Layout
from projects.marker import Options


def workspaces(run: Context, outfitter: Outfitter, checkout: Checkout) -> list[Workspace]:
    if not run.options.isolated:
        return [checkout]
    git = checkout.tree.git
    setup_command, copy_files = worktree_needs(run.layout, run.marker.options)
    shared = Shared(
        Branch(outfitter.journal.header.branch, git, checkout.tree.names),
        MergeQueue(lambda queue: run.recorder.update(queue=queue)),
        git.folder / git("rev-parse", "--git-path", "hooks"),
        setup_command,
        copy_files,
        partial(_run_setup, run),
    )
    slots = free_slots(git.folder, run.options.parallel)
    return [outfitter.worktree(n, slot.top, shared) for n, slot in enumerate(slots, 1)]


def worktree_needs(layout: Layout, options: Options) -> tuple[str | None, list[str]]:
    """The set-up command and the files to copy: the project's own choice, else detected."""
    from projects.profiles.detect import detect_copies, detect_setup

    command, files = options.setup_command, options.copy_files
    return (
        detect_setup(layout.project) if command is None else command,
        detect_copies(layout.project) if files is None else files,
    )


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
    if run.red_baseline:
        run.recorder.warn(
            f"The checks fail before any work: {run.red_baseline.reason} The first item gets a "
            f"chance to put that right. The output is in {log.path}."
        )


def _run_setup(run: Context, workspace: Workspace, command: str) -> Verdict | None:
    run.recorder.enter(workspace.worker, "setup")
    with OutputLog(run.recorder.files.attempt(f"_setup-{workspace.worker}").checks) as log:
        return run.checks([command], workspace, log, "Set-up").run()
