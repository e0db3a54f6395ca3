import json
import os
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from loops.agents.protocol import PlanUsage
from loops.agents.registry import create_agent
from projects import clock
from projects.errors import RaufError

RESET = "2027-01-02T11:00:00+00:00"


class Endpoint(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.seen.append((self.path, self.headers["Authorization"]))
        self.send_response(self.server.status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(json.dumps(self.server.reply).encode())

    def log_message(self, *args):
        pass


@pytest.fixture
def server(home, monkeypatch):
    log_in(home / ".claude", "made-up")
    with HTTPServer(("127.0.0.1", 0), Endpoint) as server:
        server.seen, server.status = [], 200
        server.reply = {"five_hour": {"utilization": 42.0, "resets_at": RESET}, "seven_day": None}
        monkeypatch.setenv("RAUF_USAGE_API_URL", f"http://127.0.0.1:{server.server_port}")
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        yield server
        server.shutdown()


def log_in(folder, token):
    folder.mkdir(exist_ok=True)
    (folder / ".credentials.json").write_text(json.dumps({"claudeAiOauth": {"accessToken": token}}))


def plan_usage(**env):
    return create_agent("claude-cli", {}).plan_usage({**os.environ, **env})


def test_usage_is_read_with_the_stored_token(server):
    assert plan_usage() == [PlanUsage("5h", 42, clock.parse(RESET))]
    assert server.seen == [("/api/oauth/usage", "Bearer made-up")]


def test_the_token_is_the_one_that_claude_would_use(server, tmp_path):
    log_in(tmp_path, "other")
    plan_usage(CLAUDE_CONFIG_DIR=str(tmp_path))
    plan_usage(CLAUDE_CODE_OAUTH_TOKEN="given")
    assert [token for _, token in server.seen] == ["Bearer other", "Bearer given"]


def test_other_agents_have_nothing_to_report():
    assert create_agent("codex", {}).plan_usage(os.environ) == []


@pytest.mark.parametrize("status", [302, 401, 429])
def test_a_refusal_is_named_and_a_redirect_not_followed(server, status):
    server.status = status
    with pytest.raises(RaufError, match=f"HTTP {status}"):
        plan_usage()
    assert len(server.seen) == 1


def test_a_reply_without_figures(server):
    server.reply = ["what"]
    with pytest.raises(RaufError, match="no figures"):
        plan_usage()


def test_no_login(server, tmp_path):
    with pytest.raises(RaufError, match="no subscription login"):
        plan_usage(CLAUDE_CONFIG_DIR=str(tmp_path))
    assert server.seen == []


@pytest.mark.parametrize("host", ["localhost", "127.0.0.1:1@localhost"])
def test_only_a_literal_loopback_address_may_stand_in(server, host):
    with pytest.raises(RaufError, match="may only be"):
        plan_usage(RAUF_USAGE_API_URL=f"http://{host}:{server.server_port}")
    assert server.seen == []
