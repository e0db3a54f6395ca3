"""The machine's live runs, from the entries that runners keep in `$RAUF_HOME/active/`."""

from contextlib import suppress
from pathlib import Path

from projects.environment import rauf_home
from projects.errors import RaufError
from projects.files import read_json
from projects.layout import Layout
from projects.run_lock import live_holder
from projects.schema import Record


class ActiveLoop(Record):
    state_dir: Path
    project_path: Path
    backlog_root: Path
    pid: int
    started_at: str
    status: str

    @property
    def layout(self) -> Layout:
        return Layout(self.project_path, self.project_path / self.backlog_root)


def active_loops() -> list[ActiveLoop]:
    """Oldest first. The entry of a run that died is removed."""
    loops = []
    for path in (rauf_home() / "active").glob("*.json"):
        with suppress(RaufError, OSError, ValueError):
            loop = ActiveLoop.checked(read_json(path), path)
            if live_holder(loop.layout):
                loops.append(loop)
            else:
                path.unlink()
    return sorted(loops, key=lambda loop: loop.started_at)
