"""The last that an agent said of its plan's use, remembered between runs."""

from contextlib import suppress
from pathlib import Path

from loops.agents.protocol import PlanUsage, Window
from projects import clock
from projects.environment import rauf_home
from projects.errors import RaufError
from projects.files import read_json, write_json
from projects.schema import Record


class _Seen(Record):
    percent: float
    resets_at: str


class _SeenFile(Record):
    windows: dict[Window, _Seen]


def last_seen(agent_id: str) -> dict[Window, PlanUsage]:
    """The windows that have not reset since."""
    with suppress(RaufError):
        stored = _SeenFile.checked(read_json(_path(agent_id)), agent_id)
        return {
            window: PlanUsage(window, seen.percent, resets_at)
            for window, seen in stored.windows.items()
            if (resets_at := clock.parse(seen.resets_at)) and resets_at > clock.now()
        }
    return {}


def remember(agent_id: str, windows: dict[Window, PlanUsage]) -> None:
    seen = {
        window: _Seen(percent=usage.percent, resets_at=clock.stamp(usage.resets_at))
        for window, usage in windows.items()
        if usage.resets_at
    }
    write_json(_path(agent_id), _SeenFile(windows=seen).to_json(), sync=False)


def window_name(window: Window) -> str:
    return "weekly" if window == "7d" else "5-hour"


def _path(agent_id: str) -> Path:
    return rauf_home() / "usage" / f"{agent_id}.json"
