"""The marked blocks that rauf owns inside the user's files. Every byte outside them is kept.

A block is appended as a line break, its marked lines, and nothing else. So taking it out gives
the old bytes back, with or without a final newline, and only a file that rauf created starts
with one.
"""

import re
from contextlib import suppress
from typing import NamedTuple


class Block(NamedTuple):
    start: str
    end: str


RULES = Block("<!-- rauf:managed:start -->", "<!-- rauf:managed:end -->")
AGENTS = Block("<!-- rauf:agents:start -->", "<!-- rauf:agents:end -->")
CLAUDE = Block("<!-- rauf:start -->", "<!-- rauf:end -->")
IGNORES = Block("# rauf:start", "# rauf:end")

# Either instruction file may be a symlink to the other, and so hold the other's block.
BLOCKS = {"AGENTS.md": (AGENTS, CLAUDE), "CLAUDE.md": (AGENTS, CLAUDE), ".gitignore": (IGNORES,)}


class BrokenMarkersError(ValueError):
    """It cannot be told where rauf's text ends and the user's begins."""


def without_managed_text(name: str, data: bytes) -> bytes:
    """The user's part of the file with this base name. A broken block counts as the user's."""
    with suppress(BrokenMarkersError):
        return without_blocks(data, *BLOCKS.get(name, ())) or b""
    return data


def with_block(data: bytes | None, block: Block, body: str) -> bytes:
    """`data` (None for no file) with the block holding `body`, in the file's own line endings."""
    if data and (found := _find(data, block)):
        start, end = found
        return data[: start.end()] + _lines(body, start["eol"]) + data[end.start("marker") :]
    eol = b"\r\n" if data and b"\r\n" in data else b"\n"
    marked = _lines(block.start, eol) + _lines(body, eol) + _lines(block.end, eol)
    return marked if data is None else data + eol + marked


def without_blocks(data: bytes, *blocks: Block) -> bytes | None:
    """`data` without these blocks; None if the file was created for them."""
    found = filter(None, (_find(data, block) for block in blocks))
    limit = len(data)
    for start, end in sorted(found, key=lambda pair: -pair[0].start()):
        if end.start() >= limit:
            raise BrokenMarkersError("two of its rauf blocks overlap")
        limit = start.start()
        before, after = data[: start.start("marker")], data[end.end() :]
        if not before and not after:
            return None
        shortened = before.removesuffix(start["eol"])
        # The line break stays where it alone keeps two of the user's lines apart.
        joins_lines = after and shortened and not shortened.endswith(b"\n")
        data = (before if joins_lines else shortened) + after
    return data


def _find(data: bytes, block: Block) -> tuple[re.Match[bytes], re.Match[bytes]] | None:
    starts, ends = (list(_marker_line(marker).finditer(data)) for marker in block)
    if not starts and not ends:
        return None
    if len(starts) != 1 or len(ends) != 1 or ends[0].start() < starts[0].start():
        raise BrokenMarkersError(f"it needs one `{block.start}` line and then one `{block.end}`")
    return starts[0], ends[0]


def _marker_line(marker: str) -> re.Pattern[bytes]:
    """A marker counts on a line of its own, not where it is quoted in prose or indented code."""
    line = rb"(?<![^\r\n])(?:\xef\xbb\xbf)?(?P<marker> {0,3}%b)[ \t]*(?P<eol>\r\n?|\n|\Z)"
    return re.compile(line % re.escape(marker.encode()))


def _lines(text: str, eol: bytes) -> bytes:
    return b"".join(line + eol for line in text.encode(errors="replace").splitlines())
