"""Creates the sample project, with rauf installed and a backlog to work."""

import sys
import tomllib
from pathlib import Path

from backlog.editing import NewItem, add_items
from projects.git import Git
from projects.install.installer import install
from projects.layout import Layout
from projects.marker import edit_marker

SCRIPTED = "scripted"

_HERE = Path(__file__).parent


def create_sample(project: Path, agent: str) -> None:
    sample = tomllib.loads((_HERE / "sample.toml").read_text())
    for name, text in sample["files"].items():
        (project / name).parent.mkdir(parents=True, exist_ok=True)
        (project / name).write_text(text)
    git = Git(project)
    git("init", "--initial-branch=main")
    git("config", "user.name", "rauf demo")
    git("config", "user.email", "demo@example.invalid")
    git("add", "--all")
    git("commit", "--message=Start tally")

    install(project, agent="generic-cli" if agent == SCRIPTED else agent)
    if agent == SCRIPTED:
        with edit_marker(project) as marker:
            marker.options.provider_config = {
                "binary": sys.executable,
                "args": ["-I", str(_HERE / "agent.py")],
                "displayName": "Scripted demo agent (no model)",
            }
    add_items(Layout.of(project), map(NewItem.model_validate, sample["items"]))
