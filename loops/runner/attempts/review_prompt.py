"""The reviewer's prompt: the reviewed items, and their own diffs only."""

from collections.abc import Sequence

from backlog.items import Item
from loops.runner.attempts.prompt import describe_item, fenced
from loops.runner.attempts.saved_work import commit_subject
from loops.workspaces.diffs import read_diff
from projects.files import read_tail, read_text
from projects.git import Git
from projects.install.templates import render, template
from projects.layout import Layout
from projects.text import head, printable

_DIFF_CHARACTERS = 100_000
_ITEM_CHARACTERS = 100_000
_PROGRESS_BYTES = 8000


def review_prompt(layout: Layout, git: Git, items: Sequence[Item], verify: Sequence[str]) -> str:
    details, diffs = [], []
    for item in items:
        commit = _commit_of(git, item)
        diff = git("diff-tree", "-p", "-M", "--root", "--no-commit-id", commit) if commit else ""
        flags = read_diff(diff.split("\n")).flags([*verify, *item.commands])
        notes = [
            f"Commit: {commit}" if commit else "Its commit was not found.",
            *(f"Look closely: it {flag}." for flag in flags),
        ]
        description = head(describe_item(item), _ITEM_CHARACTERS // len(items) + 200)
        details.append("\n\n".join([f"### Item {item.id}", description, *notes]))
        diffs.append(diff)
    shown = [
        f"### Item {item.id}\n\n{fenced(head(diff, room))}"
        + ("\n\nThis diff is cut short; `git show` has the rest." if len(diff) > room else "")
        for item, diff, room in zip(items, diffs, _shares(diffs), strict=True)
        if diff
    ]
    variables = {
        "verifyCommand": " && ".join(verify) or "None is configured.",
        "completedItemsDetail": "\n\n".join(details),
        "gitDiff": "\n\n".join(shown),
        "progressContent": fenced(read_tail(layout.progress, _PROGRESS_BYTES)),
    }
    instructions = read_text(layout.instructions("REVIEW.md")) or template("REVIEW.md")
    return printable(render(instructions, variables))


def _commit_of(git: Git, item: Item) -> str | None:
    """The recorded commit; after a rebase, or for the TypeScript rauf's items, by its subject."""
    if (commit := item.commit and git.commit_of(item.commit)) and git.is_ancestor(commit, "HEAD"):
        return commit
    subject = commit_subject(item)
    found = git("log", "--fixed-strings", f"--grep={subject}", "--format=%H %s").split("\n")
    matching = (line.partition(" ") for line in found)
    return next((hashed for hashed, _, text in matching if text == subject), commit or None)


def _shares(diffs: Sequence[str]) -> list[int]:
    """Room for each diff, such that one huge diff cannot crowd out the others."""
    shares, left = [0] * len(diffs), _DIFF_CHARACTERS
    for taken, position in enumerate(sorted(range(len(diffs)), key=lambda n: len(diffs[n]))):
        shares[position] = max(2, min(len(diffs[position]), left // (len(diffs) - taken)))
        left -= shares[position]
    return shares
