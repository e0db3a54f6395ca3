"""The text of a pull request. rauf's part lies between two marks; the rest is people's."""

import re
from collections.abc import Iterable
from itertools import chain

MAX_CHARACTERS = 65_536  # GitHub's limit

_START, _END = "<!-- rauf:start -->", "<!-- rauf:end -->"
# The marks count only as whole lines, and no line of a report is an agent's alone.
_OWN_PART = re.compile(rf"^{_START}$.*?^{_END}$", re.MULTILINE | re.DOTALL)
# An item's URL may be any text, and an agent can add items.
_CLOSES = re.compile(r"Closes https?://[\w.:-]+/[\w.-]+/[\w.-]+/issues/[0-9]+")
_LEFT_OUT = "Not everything fits here; `rauf report` has the rest."


def compose(existing: str, issue_urls: Iterable[str], reports: Iterable[str]) -> str:
    """`reports` are newest first, and those that do not fit are never asked for."""
    existing = existing.replace("\r\n", "\n")
    found = _OWN_PART.search(existing)
    if found:
        before, after = existing[: found.start()], existing[found.end() :]
    else:
        before, after = existing and f"{existing}\n\n", ""
    # Earlier links stay, since their runs' records may have been pruned.
    lines = [*(found[0].split("\n") if found else ()), *(f"Closes {url}" for url in issue_urls)]
    links = dict.fromkeys(filter(_CLOSES.fullmatch, lines))
    room = MAX_CHARACTERS - len("\n\n".join([before, _START, _LEFT_OUT, _END, after]))
    parts = []
    for part in chain(links, reports):
        if (room := room - len(part) - 2) < 0:
            parts.append(_LEFT_OUT)
            break
        parts.append(part.strip())
    return before + "\n\n".join([_START, *parts, _END]) + after
