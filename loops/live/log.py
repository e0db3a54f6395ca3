"""Feeds a client the log's lines, and the status whenever it changes."""

import asyncio
import json
from collections.abc import AsyncGenerator, Iterator
from itertools import count
from typing import Any

from loops.watching.log import LogReader
from loops.watching.status import derive_status
from projects.layout import Layout
from projects.text import head

_FIRST_LINES = 50
_POLL_SECONDS = 0.25
_POLLS_PER_STATUS = 4
# Together these keep a frame under daphne's 1 MiB, with every character escaped.
_LINES_PER_FRAME = 20
_MAX_LINE = 4000
# These change with the clock alone.
_TICKING = {"elapsed": True, "health": {"seconds_since_activity"}}


async def log_frames(layout: Layout) -> AsyncGenerator[str, None]:
    reader = LogReader(layout.log)
    lines = reader.tail(_FIRST_LINES)
    shown: dict[str, Any] = {}
    for poll in count():
        for frame in _frames(lines):
            yield frame
        if poll % _POLLS_PER_STATUS == 0:
            status = await asyncio.to_thread(derive_status, layout)
            if shown != (shown := status.model_dump(exclude=_TICKING)):  # type: ignore[arg-type]
                yield json.dumps({"status": status.to_json()})
        await asyncio.sleep(_POLL_SECONDS)
        lines = reader.read()


def _frames(lines: list[str]) -> Iterator[str]:
    for start in range(0, len(lines), _LINES_PER_FRAME):
        batch = lines[start : start + _LINES_PER_FRAME]
        yield json.dumps({"log": [head(line, _MAX_LINE) for line in batch]})
