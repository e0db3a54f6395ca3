"""Tells an agent's commits from the user's.

Git labels each reflog entry with GIT_REFLOG_ACTION, which rauf sets for all that it starts.
"""

from projects.git import Git

LABEL = "rauf-run"
LABEL_ENV = {"GIT_REFLOG_ACTION": LABEL}

# A commit's entry goes on with its subject; a checkout's is the label alone.
_COMMIT = f"{LABEL}:"
_MAX_ENTRIES = 1000


def last_outside_commit(git: Git, branch: str, base: str) -> tuple[str, str | None]:
    """Where someone outside the run last left the branch, or `base` if nobody has moved it.

    Also gives the newest of the agent's commits that this has buried, if any.
    """
    outside = None
    for commit, action in _entries(git, f"refs/heads/{branch}"):
        if not action.startswith(LABEL):
            outside = outside or commit
        elif outside and commit != base and git.is_ancestor(commit, outside):
            return outside, commit
        if commit == base:
            break
    return outside or base, None


def agent_switched(git: Git) -> bool:
    """Whether the last switch of branch was the agent's."""
    actions = (action for _, action in _entries(git, "HEAD"))
    return next((action for action in actions if not action.startswith(_COMMIT)), "") == LABEL


def agent_branched_off(git: Git, base: str) -> bool:
    """Whether the agent left the branch, and HEAD is `base` plus only the agent's own commits."""
    made = {commit for commit, action in _entries(git, "HEAD") if action.startswith(_COMMIT)}
    return (
        agent_switched(git)
        and git.is_ancestor(base, "HEAD")
        and made.issuperset(git("rev-list", f"{base}..HEAD").split())
    )


def _entries(git: Git, ref: str) -> list[tuple[str, str]]:
    """Newest first."""
    listing = git.ask("reflog", "show", f"-n{_MAX_ENTRIES}", "--format=%H %gs", ref, "--") or ""
    parts = (line.partition(" ") for line in listing.split("\n") if line)
    return [(commit, action) for commit, _, action in parts]
