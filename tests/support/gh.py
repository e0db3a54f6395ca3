"""The real `gh`, which its own configuration points at a socket that the test serves."""

import json
import shutil
import socketserver
import tempfile
import threading
from http.server import BaseHTTPRequestHandler
from pathlib import Path

import pytest

from tests.support.project import OUTER_ENVIRONMENT, require

SHOP = "https://github.localhost/acme/shop"
TOOLS = Path(__file__).parents[2] / ".tools/gh/bin"


class JsonHandler(BaseHTTPRequestHandler):
    """A subclass's `respond` takes the request's JSON, and returns a status and the answer."""

    def do_GET(self):
        sent = json.loads(self.rfile.read(int(self.headers.get("Content-Length", 0))) or "{}")
        status, answer = self.respond(sent)
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(answer).encode())

    do_POST = do_PATCH = do_GET  # noqa: N815

    def log_message(self, *arguments):
        pass


@pytest.fixture
def gh_server(home, monkeypatch):
    """Puts gh on the PATH. Set the server's `RequestHandlerClass` to a JsonHandler."""
    program = shutil.which("gh", path=f"{TOOLS}:{OUTER_ENVIRONMENT['PATH']}")
    (home / "bin/gh").symlink_to(require(program, "gh is not installed"))
    # A socket's path may be only about 100 bytes long.
    with (
        tempfile.TemporaryDirectory() as folder,
        socketserver.UnixStreamServer(f"{folder}/api", JsonHandler) as server,
    ):
        settings = f'version: "1"\nhttp_unix_socket: {folder}/api\ntelemetry: disabled\n'
        Path(folder, "config.yml").write_text(settings)
        monkeypatch.setenv("GH_CONFIG_DIR", folder)
        monkeypatch.setenv("GH_HOST", "github.localhost")
        monkeypatch.setenv("GH_TOKEN", "made-up")
        monkeypatch.setenv("GH_NO_UPDATE_NOTIFIER", "1")
        # A user may have these set, and gh's JSON must still be readable.
        monkeypatch.setenv("GH_FORCE_TTY", "1")
        monkeypatch.setenv("CLICOLOR_FORCE", "1")
        threading.Thread(target=server.serve_forever, args=(0.01,)).start()
        yield server
        server.shutdown()
