"""A limit, an outage or a lost login costs no item an attempt."""

import json
import threading
import time
from datetime import UTC, datetime, timedelta
from http.server import BaseHTTPRequestHandler, HTTPServer

import pytest

from loops.agents.protocol import Fault, FaultKind
from loops.runner.limits.availability import absence_after
from projects import clock
from tests.support.model_server import ModelServer
from tests.support.project import item, wait_for
from tests.support.real_agents import agent_environment, http_error, plan_limit, run_command, say
from tests.support.scripts import RECORD, WORKS, WRITE, give, saved_file, sessions

NOW = datetime(2027, 1, 2, 22, tzinfo=UTC)
DONE = say("RAUF_DONE")


def shell(command, agent="claude-cli"):
    return run_command(agent, command)


def banner(seconds):
    return f'echo "Claude AI usage limit reached|$(($(date +%s) + {seconds}))"; exit 1'


def run_claude(project, server, *flags, login="subscription"):
    env = agent_environment("claude-cli", server.url, login) | {"CLAUDE_CODE_MAX_RETRIES": "0"}
    return project.run(*flags, env=env)


def wait_after(kind, strikes=0, resets_in=None, window="5h"):
    resets_at = None if resets_in is None else NOW + timedelta(minutes=resets_in)
    absence = absence_after(Fault(kind, "why", resets_at, window), "agent", strikes, NOW)
    return (absence.until - NOW).total_seconds() / 60 if absence.worth_waiting else None


def test_the_wait_is_until_the_reset_and_a_minute():
    assert wait_after(FaultKind.USAGE_LIMIT, resets_in=90) == 91
    assert wait_after(FaultKind.USAGE_LIMIT, resets_in=13 * 60) == 5 * 60 + 1
    assert wait_after(FaultKind.USAGE_LIMIT, resets_in=120, window="7d") == 121
    assert wait_after(FaultKind.USAGE_LIMIT, resets_in=3000, window="7d") is None


@pytest.mark.parametrize("resets_in", [None, -30, -0.99])
def test_a_limit_that_outlasts_its_time_or_gives_none_backs_off_within_bounds(resets_in):
    waits = [wait_after(FaultKind.USAGE_LIMIT, strikes, resets_in) for strikes in range(1, 30)]
    assert waits[:4] == [2, 5, 10, 20] and waits[-1] is None
    assert 5 * 60 < sum(filter(None, waits)) < 6 * 60


def test_an_outage_is_waited_out_for_an_hour_and_a_lost_login_not_at_all():
    assert 60 <= sum(filter(None, (wait_after(FaultKind.OUTAGE, n) for n in range(30)))) < 70
    assert wait_after(FaultKind.LOGIN) is wait_after(FaultKind.CREDIT) is None


def test_real_claude_hits_its_limit_mid_item_and_the_run_later_finishes_it(project):
    project.set_items(item("001", acceptanceCriteria=["$ test -e first -a -e second"]))
    # This takes a real minute, which is how long after a reset the run wakes.
    limit = plan_limit("claude-cli", time.time() + 2)
    steps = [shell("touch first"), limit, shell("test -e first && touch second"), DONE]
    with ModelServer(steps) as server:
        assert run_claude(project, server, "--retries=1", "--iterations=1").code == 0
    kinds = [e["type"] for e in project.events() if e["type"].startswith(("usage", "sleep"))]
    assert kinds == ["usage_limit_hit", "sleep_start", "sleep_end", "usage_limit_cleared"]
    woke = clock.parse(project.events("sleep_end")[0]["timestamp"])
    assert woke >= clock.parse(project.events("sleep_start")[0]["sleepUntil"])
    assert project.item_commits() == ["[rauf] 001: Item 001"]


def test_real_codex_finishes_the_item_when_real_claude_hits_its_limit(project):
    project.set_items(item("001", acceptanceCriteria=["$ test -e first -a -e second"]))
    with (
        ModelServer([shell("touch first"), plan_limit("claude-cli", time.time() + 3600)]) as claude,
        ModelServer([shell("test -e first && touch second", "codex"), DONE]) as codex,
    ):
        env = agent_environment("claude-cli", claude.url, "subscription")
        env |= agent_environment("codex", codex.url)
        assert project.run("--fallback=codex", "--model=opus", "--retries=1", env=env).code == 0
    spawned = [(e["provider"], e.get("model")) for e in project.events("llm_spawned")]
    assert spawned == [("claude-cli", "opus"), ("codex", None)]
    assert project.events("sleep_start") == []


def test_the_run_returns_from_its_fallback_when_the_limit_resets(project, home):
    limited_once = f'{RECORD}; [ -e "$HOME/hit" ] || {{ touch "$HOME/hit"; {banner(-57)}; }}'
    give(project, f"{limited_once}; {WORKS}", "001", "002")
    (home / "bin/pi").write_text(f"#!/bin/sh\nsleep 3.2; {WORKS}\n")
    (home / "bin/pi").chmod(0o755)
    assert project.run("--fallback=pi").code == 0
    spawned = [e["provider"] for e in project.events("llm_spawned")]
    assert spawned == ["generic-cli", "pi", "generic-cli"]


def test_a_far_weekly_limit_pauses_the_run(project):
    project.set_items(item("001"))
    reset = int(time.time()) + 3 * 86400
    with ModelServer([plan_limit("claude-cli", reset, weekly=True)]) as server:
        assert run_claude(project, server).code == 4
    status = project.rauf("status", "--json")
    assert (status.code, status.json["loopState"]) == (4, "WEEKLY_LIMIT")
    assert clock.parse(status.json["sleepUntil"]).timestamp() == reset + 60
    assert project.read(".rauf/DONE").startswith("weekly_limit:")


def test_no_sleep_pauses_with_the_work_kept_and_resume_carries_on(project):
    give(project, f"touch half; {banner(3600)}")
    assert project.run("--no-sleep-on-limit").code == 4
    assert project.rauf("status", "--json").json["loopState"] == "PAUSED_USAGE_LIMIT"
    assert project.statuses() == {"001": "pending"} and saved_file(project, "half") == ""
    project.set_agent(f"test -e half && {WORKS}")
    assert project.rauf("resume").code == 0


@pytest.mark.parametrize("flags", [(), ("--parallel=3",)])
def test_a_sleeping_run_says_so_starts_nothing_and_can_be_stopped(project, flags):
    give(project, f"{RECORD}; {WRITE}; {banner(3600)}", *"abcdef")
    run = project.start("loop", "run", *flags)
    wait_for(lambda: project.events("sleep_start"))
    status = project.rauf("status", "--json")
    assert (status.code, status.json["loopState"]) == (4, "SLEEPING_LIMIT")
    assert project.rauf("loop", "stop").code == 0
    assert project.finish(run).code == 0
    assert (
        len(sessions(project)) <= (3 if flags else 1)
        and len(project.events("usage_limit_hit")) == 1
    )
    assert set(project.statuses().values()) == {"pending"}


def test_a_sleep_that_would_outlast_until_is_not_begun(project):
    give(project, banner(7200))
    result = project.run("--until=1h")
    assert result.code == 4 and "outlasts --until" in result.out


def test_talk_of_rate_limits_is_no_limit(project):
    give(project, f"echo 'I added a rate limit; the usage limit is 5.'; {WORKS}")
    assert project.run().code == 0 and project.events("usage_limit_hit") == []


@pytest.mark.parametrize(
    ("error", "advice"),
    [
        (http_error(401, "authentication_error", "invalid x-api-key"), "Log the agent in"),
        (http_error(400, "invalid_request_error", "Your credit balance is too low"), "Add credit"),
        (http_error(500, "api_error", "Internal server error"), "500"),
    ],
)
def test_a_lost_login_empty_credit_or_an_outage_halts_and_blocks_nothing(project, error, advice):
    project.set_items(item("001"), item("002"))
    with ModelServer([shell("touch half"), error]) as server:
        result = run_claude(project, server, "--retries=1", "--no-sleep-on-limit", login="key")
    assert result.code == 1 and advice in result.out
    assert set(project.statuses().values()) == {"pending"} and saved_file(project, "half") == ""


def test_an_outage_is_slept_through(project):
    project.set_items(item("001"))
    with ModelServer([http_error(500, "api_error", "Internal server error")]) as server:
        env = agent_environment("claude-cli", server.url) | {"CLAUDE_CODE_MAX_RETRIES": "0"}
        run = project.start("loop", "run", env=env)
        (sleep,) = wait_for(lambda: project.events("sleep_start"))
        run.terminate()
        project.finish(run)
    assert "500" in sleep["reason"] and project.statuses() == {"001": "pending"}


def test_an_items_own_bad_model_blocks_that_item_alone(project):
    project.set_items(item("001", model="no-such-model"), item("002"))
    missing = http_error(404, "not_found_error", "model: no-such-model")
    with ModelServer([missing, missing, shell("touch a"), DONE]) as server:
        assert run_claude(project, server, login="key").code == 5
    assert project.statuses() == {"001": "blocked", "002": "done"}


def test_stop_at_usage_leaves_the_rest_of_the_plan_also_in_the_next_run(project):
    project.set_items(item("001"), item("002"))
    headers = {
        "anthropic-ratelimit-unified-status": "allowed",
        "anthropic-ratelimit-unified-5h-utilization": "0.85",
        "anthropic-ratelimit-unified-5h-reset": int(time.time()) + 3600,
    }
    steps = [shell("touch a") | {"headers": headers}, DONE | {"headers": headers}]
    with ModelServer(steps) as server:
        assert run_claude(project, server, "--stop-at-usage=80").code == 4
        assert project.statuses() == {"001": "done", "002": "pending"}
        again = run_claude(project, server, "--stop-at-usage=80")
    assert again.code == 4 and "85% of the 5-hour limit used" in again.out
    assert project.events("llm_spawned") == []


def test_the_usage_api_is_asked_only_when_wanted_and_pauses_before_any_session(
    project, usage_server
):
    project.set_items(item("001"))
    with ModelServer([shell("touch a"), DONE]) as server:
        env = agent_environment("claude-cli", server.url, "subscription")
        env["RAUF_USAGE_API_URL"] = usage_server.url
        assert project.run("--usage-api", "--no-sleep-on-limit", env=env).code == 4
        assert project.events("llm_spawned") == [] and usage_server.requests == 1
        assert project.run(env=env).code == 0 and usage_server.requests == 1


@pytest.fixture
def usage_server():
    class Full(BaseHTTPRequestHandler):
        def do_GET(self):
            server.requests += 1
            window = {
                "utilization": 100,
                "resets_at": clock.stamp(clock.now() + timedelta(hours=1)),
            }
            self.send_response(200)
            self.end_headers()
            self.wfile.write(json.dumps({"five_hour": window}).encode())

    with HTTPServer(("127.0.0.1", 0), Full) as server:
        server.requests, server.url = 0, f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, args=[0.05], daemon=True).start()
        yield server
        server.shutdown()
