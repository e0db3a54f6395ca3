"""What the server and its command tell the person who starts or stops it."""

import os
import subprocess
import sys
from typing import Any

from loops.hosting.server import Server
from projects.cli.output import Output
from projects.environment import user_environment
from projects.layout import Layout


def server_json(server: Server) -> dict[str, Any]:
    extra = {"uptime": server.uptime, "url": server.sign_in_address}
    return {"running": True, **server.to_json(), **extra}


def announce(out: Output, server: Server, *, open_browser: bool) -> None:
    out.data(server_json(server))
    out.line("The dashboard is at ", (server.sign_in_address, "info"))
    if not server.auth:
        out.warning("Without the token, any user of this machine can run commands as you.")
    if open_browser and _has_screen():
        # In a process of its own, because some browsers do not return until they are closed.
        subprocess.Popen(
            [sys.executable, "-P", "-m", "webbrowser", "-t", server.sign_in_address],
            env=user_environment(),
            stdin=subprocess.DEVNULL,
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )


def say_stopping(out: Output, runs: list[Layout]) -> None:
    for layout in runs:
        out.note(f"The run in {layout.project} stops when the items in hand are finished.")
    if runs:
        out.note(("`rauf loop stop PATH --now` ends one at once and keeps its work.", "muted"))


def _has_screen() -> bool:
    """Without one, Python would start a text browser that nobody can see."""
    hints = ("DISPLAY", "WAYLAND_DISPLAY", "BROWSER", "WSL_DISTRO_NAME")
    return sys.platform == "darwin" or any(os.environ.get(name) for name in hints)
