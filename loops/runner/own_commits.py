"""The commits of rauf's own files at the start and at the end of a run."""

from loops.runner.context import Context
from loops.workspaces.bookkeeping import commit_elsewhere, commit_own, own_changes
from loops.workspaces.checkout import Checkout
from loops.workspaces.hooked import StoppedError
from projects.errors import RaufError
from projects.text import count, listing, one_line


def commit_at_start(run: Context, checkout: Checkout) -> None:
    tree = checkout.tree
    name = one_line(run.store.read().stored.get("project") or run.layout.project.name, 60)
    verb = "update" if tree.objects.resolve(f"HEAD:{tree.own.backlog}") else "seed"
    if left := _commit(run, checkout, f"[rauf] backlog: {verb} {name}"):
        # Or rauf's blocks in CLAUDE.md and the like would be taken for an item's work.
        digests = {path: tree.own.digest(path) for path in left if path not in tree.own}
        tree.own.uncommitted.update(digests)
        checkout.journal.update_header(uncommitted_own=digests)
    if tree.last_scan.head is None and tree.git.commit_of("HEAD") is None:
        root = tree.git("commit-tree", tree.git("mktree"), text="[rauf] backlog: start")
        tree.git("update-ref", "HEAD", root)


def commit_at_end(run: Context, checkout: Checkout) -> None:
    landed = len(run.recorder.state.completed_items)
    outcome = f" that landed {count(landed, 'item')}" if landed else ""
    try:
        _commit(run, checkout, f"[rauf] backlog: record a run{outcome}")
    except StoppedError:
        run.recorder.warn("The backlog's changes are left uncommitted; the next run commits them.")
    except RaufError as error:
        run.recorder.warn(f"The backlog's changes are left uncommitted. {error.message}")


def _commit(run: Context, checkout: Checkout, subject: str) -> list[str]:
    """Returns the paths that a hook refused."""
    tree = checkout.tree
    tree.unlock_index()
    scan = tree.scan()
    paths = own_changes(tree.git, tree.own, scan)
    if paths and tree.branch and scan.branch != tree.branch:
        # Or the branch would have the items' commits, and a backlog that wants them done again.
        is_recorded = commit_elsewhere(checkout.hooked, tree.branch, paths, subject)
        run.recorder.warn(
            f"The checkout has left {tree.branch}, so rauf's changes to {listing(paths, 5)} are "
            f"uncommitted here{', and committed there' if is_recorded else ''}."
        )
        return []
    if paths and (said := commit_own(checkout.hooked, paths, subject)):
        run.recorder.warn(
            f"A commit hook refused rauf's own changes to {listing(paths, 5)}, so they stay "
            f"uncommitted: {one_line(said[-300:], 300)}"
        )
        return paths
    return []
