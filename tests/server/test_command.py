import signal
import socket
import subprocess
import sys
from pathlib import Path

import httpx
import pytest

from tests.support.project import wait_for
from tests.support.server import Server

MANAGE = Path(__file__).parents[2] / "manage.py"


@pytest.fixture
def unstarted(tmp_path):
    server = Server(tmp_path / "root")
    yield server
    server.stop()


def browser(home):
    (home / "browser").write_text('#!/bin/sh\necho "$1" > "$HOME/opened"\n')
    (home / "browser").chmod(0o755)
    return str(home / "browser")


def test_a_daemon_starts_opens_the_browser_restarts_and_stops(unstarted, home, rauf):
    server = unstarted
    assert rauf("server", "status", "--json").json == {"running": False}
    flags = ("--daemon", "--port", 0, "--root", server.root)
    started = server.rauf("server", "start", *flags, env={"BROWSER": browser(home)})
    server.attach()
    assert server.sign_in_url in started.out
    opened = wait_for(lambda: (home / "opened").exists() and (home / "opened").read_text())
    assert opened.strip() == server.sign_in_url
    first = rauf("server", "status", "--json").json
    assert (first["port"], first["url"]) == (server.port, server.sign_in_url)
    again = rauf("server", "start")
    assert again.code == 2 and "already running" in again.err

    assert server.rauf("server", "restart").code == 0
    health = server.get("/api/health").json()["data"]
    assert health["pid"] != first["pid"] and health["rootDirectory"] == str(server.root)
    assert server.get("/api/projects").status_code == 200
    assert rauf("server", "stop", "--json").json == {"stopped": True, "runs": []}
    assert rauf("server", "status", "--json").json == {"running": False}
    assert rauf("server", "logs", "--tail", 1).out.endswith("] Stopped.\n")
    assert server.token not in rauf("server", "logs").out


def test_runserver_without_a_token_keeps_the_other_guards(unstarted, home):
    unstarted.env["BROWSER"] = browser(home)
    command = (sys.executable, MANAGE, "runserver")
    server = unstarted.start("--no-auth", "--foreground", "--no-open", command=command)
    assert "token=" not in server.output and "warning" in server.output
    project = server.project()
    with httpx.Client(base_url=server.url, trust_env=False, verify=False) as client:
        add = {"url": "/api/projects/shop/backlog", "json": {"title": "One"}}
        marked = {"X-Rauf-Request": "true"}
        for headers in (
            {},
            marked | {"Origin": "http://x.invalid"},
            marked | {"Host": "x.invalid"},
        ):
            assert client.post(**add, headers=headers).status_code == 403
        assert client.post(**add, headers=marked).status_code == 200
    assert list(project.items()) == ["001"]
    server.process.send_signal(signal.SIGINT)
    assert server.process.wait(30) == 0 and "Traceback" not in server.output
    assert not (home / "opened").exists()


def test_a_port_in_use_or_a_missing_root_is_refused(rauf, tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as taken:
        refused = rauf("server", "start", "--daemon", "--port", taken.getsockname()[1])
    assert refused.code == 2 and "Cannot listen on port" in refused.err
    refused = rauf("server", "start", "--daemon", "--port", 0, "--root", tmp_path / "absent")
    assert refused.code == 2 and "is not a directory" in refused.err
    assert rauf("server", "start", "--port", 70000).code == 2


def test_commands_load_nothing_of_the_server():
    script = (
        "import sys; sys.argv = ['rauf', 'help']; from rauf_site.cli import main; main(); "
        "import loops.cli.detached; print(*sys.modules, file=sys.stderr)"
    )
    done = subprocess.run([sys.executable, "-P", "-c", script], capture_output=True, text=True)
    loaded = set(done.stderr.split())
    assert "loops.cli.detached" in loaded
    assert not loaded & {"daphne", "twisted", "ninja", "channels", "huey", "redis"}
