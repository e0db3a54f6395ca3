import json
import re
import shutil
import socketserver
import subprocess
import tempfile
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.support.project import OUTER_ENVIRONMENT, require

TOOLS = Path(__file__).parents[2] / ".tools/gh/bin"
SHOP = "https://github.localhost/acme/shop"


class GitHub(BaseHTTPRequestHandler):
    """The routes that rauf uses, over the branches of a bare repository."""

    def respond(self):
        server, url = self.server, urlsplit(self.path)
        sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        if "made-up" not in self.headers.get("Authorization", ""):
            return 401, {"message": "Requires authentication"}
        if url.path == "/graphql":
            assert (sent["variables"]["owner"], sent["variables"]["name"]) == ("acme", "shop")
            found = {"url": SHOP, "nameWithOwner": "acme/shop"}
            return 200, {"data": {"repository": found | {"defaultBranchRef": {"name": "main"}}}}
        route = f"{self.command} {url.path.removeprefix('/repos/acme/shop/')}"
        if server.is_down and "pulls" in route:
            return 503, {"message": "Service unavailable"}
        if route.removeprefix("GET branches/") in server.refs():
            return 200, {}
        if route == "GET pulls":
            return 200, [p for p in server.pulls if [p["head"]] == parse_qs(url.query)["head"]]
        if route == "POST pulls":
            number = len(server.pulls) + 1
            server.pulls.append(sent | {"number": number, "html_url": f"{SHOP}/pull/{number}"})
            return 201, server.pulls[-1]
        if found := re.fullmatch(r"PATCH pulls/(\d+)", route):
            server.pulls[int(found[1]) - 1].update(sent)
            return 200, server.pulls[int(found[1]) - 1]
        return 404, {"message": "Not Found"}

    def do_GET(self):
        status, answer = self.respond()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_POST = do_PATCH = do_GET  # noqa: N815

    def log_message(self, *arguments):
        pass


@pytest.fixture
def github(project, home, monkeypatch):
    """The real gh, pointed at a socket that the test serves, and a bare repository as origin."""
    program = shutil.which("gh", path=f"{TOOLS}:{OUTER_ENVIRONMENT['PATH']}")
    (home / "bin/gh").symlink_to(require(program, "gh is not installed"))
    bare = home / "shop.git"
    project.git("init", "-q", "--bare", str(bare))
    project.git("remote", "add", "origin", f"{SHOP}.git")
    project.git("config", f"url.{bare}.pushInsteadOf", f"{SHOP}.git")
    project.git("push", "-q", "origin", "main")

    def refs():
        listing = ["git", "for-each-ref", "--format=%(refname:short) %(objectname)"]
        lines = subprocess.check_output(listing, cwd=bare, text=True).splitlines()
        return dict(map(str.split, lines))

    # A socket's path may be only about 100 bytes long.
    with (
        tempfile.TemporaryDirectory() as folder,
        socketserver.UnixStreamServer(f"{folder}/api", GitHub) as server,
    ):
        server.pulls, server.is_down, server.refs = [], False, refs
        settings = f'version: "1"\nhttp_unix_socket: {folder}/api\ntelemetry: disabled\n'
        Path(folder, "config.yml").write_text(settings)
        monkeypatch.setenv("GH_CONFIG_DIR", folder)
        monkeypatch.setenv("GH_HOST", "github.localhost")
        monkeypatch.setenv("GH_TOKEN", "made-up")
        monkeypatch.setenv("GH_NO_UPDATE_NOTIFIER", "1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()
