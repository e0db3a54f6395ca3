"""One session of a real CLI, started with its adapter's own arguments."""

import json
import os
import pwd
import shutil
import tempfile
import time
from pathlib import Path

import pytest

from loops.agents.protocol import Retrying, ToolEnded
from loops.agents.registry import create_agent
from tests.agents.sessions import request, run_session
from tests.support.model_server import ModelServer
from tests.support.real_agents import (
    INSTALLED,
    agent_environment,
    http_error,
    plan_limit,
    run_command,
    say,
    write_file,
)

CLAUDE = "claude-cli"
DONE = say("RAUF_DONE")


@pytest.fixture
def session(project):
    def run(agent, *steps, login="key", config=None, **options):
        with ModelServer(steps) as server:
            env = agent_environment(agent, server.url, login)
            result = run_session(agent, request(project.path, env=env, **options), config)
        result.requests = server.requests
        return result

    return run


def claude_settings(home, **settings):
    (home / ".claude").mkdir()
    (home / ".claude/settings.json").write_text(json.dumps(settings))


@pytest.mark.parametrize(
    ("login", "env", "settings", "authenticated", "billing"),
    [
        ("subscription", {}, {}, True, "subscription"),
        ("subscription", {"ANTHROPIC_API_KEY": "made-up"}, {}, True, "API key"),
        (None, {"ANTHROPIC_AUTH_TOKEN": "made-up"}, {}, True, "API key"),
        (None, {}, {"apiKeyHelper": "echo made-up"}, True, "API key"),
        (None, {}, {}, False, "unknown"),
    ],
)
def test_claudes_login_and_billing(login, env, settings, authenticated, billing, home):
    claude_settings(home, **settings)
    with ModelServer([]) as server:
        env = {**os.environ, **agent_environment(CLAUDE, server.url, login), **env}
        readiness = create_agent(CLAUDE).probe(env, home)
    assert (readiness.authenticated, readiness.billing) == (authenticated, billing)
    assert bool(readiness.problem) != authenticated


def test_a_cloud_account_is_not_refused(home):
    with ModelServer([]) as server:
        bedrock = {
            "CLAUDE_CODE_USE_BEDROCK": "1",
            "CLAUDE_CODE_SKIP_BEDROCK_AUTH": "1",
            "ANTHROPIC_BEDROCK_BASE_URL": server.url,
            "AWS_EC2_METADATA_DISABLED": "true",
        }
        env = {**os.environ, **agent_environment(CLAUDE, server.url, None), **bedrock}
        readiness = create_agent(CLAUDE).probe(env, home)
    assert (readiness.installed, readiness.problem) == (True, "")


def test_claude_may_use_git_but_not_commit_or_push(session):
    denied = ["git commit -m x", "ls && git push", "git -C . push", "git -c a.b=c commit -m x"]
    steps = [run_command(CLAUDE, command) for command in ["git log --grep commit", *denied]]
    allowed, *refused = session(CLAUDE, *steps, DONE).of(ToolEnded)
    assert not allowed.failed
    assert ["has been denied" in call.output for call in refused] == [True] * len(denied)


def test_claude_works_as_a_normal_user(project):
    """As root, the other tests cover root and this one steps down; otherwise they all cover it."""
    user = pwd.getpwnam("nobody") if os.geteuid() == 0 else None
    process = {"user": user.pw_uid, "group": user.pw_gid, "extra_groups": []} if user else {}
    # pytest's own folders are closed to other users, as the checkout may be.
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        steps = [write_file(CLAUDE, folder / "a", "a"), run_command(CLAUDE, "id -u > id"), DONE]
        with ModelServer(steps) as server:
            env = agent_environment(CLAUDE, server.url) | {"HOME": name, "TMPDIR": name}
            binary = shutil.copy(INSTALLED / "claude", folder)
            if user:
                os.chown(folder, user.pw_uid, user.pw_gid)
            result = run_session(CLAUDE, request(folder, env=env), {"binary": binary}, **process)
        assert (result.signal, (folder / "a").read_text()) == ("done", "a")
        assert int((folder / "id").read_text()) != 0


def test_claude_rides_out_a_brief_overload_with_few_retries(session):
    result = session(CLAUDE, http_error(529, "overloaded_error", "Overloaded"), DONE)
    assert (result.signal, result.fault, len(result.of(Retrying))) == ("done", None, 1)
    assert b'"max_retries":5,' in result.output


def test_claude_ends_at_a_limit_even_if_its_settings_say_to_wait(session, home):
    claude_settings(home, env={"CLAUDE_CODE_RETRY_WATCHDOG": "1"})
    until = int(time.time()) + 3 * 86400
    fault = session(
        CLAUDE, plan_limit(CLAUDE, until, weekly=True), login="subscription"
    ).reply.fault
    assert (fault.kind, fault.resets_at.timestamp(), fault.window) == ("usage_limit", until, "7d")


def test_claude_starts_no_background_task(session):
    step = run_command(CLAUDE, "sleep 5")
    step["input"]["run_in_background"] = True
    result = session(CLAUDE, step, DONE)
    assert result.signal == "done"
    assert b"task_started" not in result.output


def test_claude_stops_at_its_cost_cap(session):
    result = session(CLAUDE, run_command(CLAUDE, "true"), max_cost_usd=0.001)
    assert (result.fault, len(result.requests)) == ("budget", 1)


def test_claude_without_credit(session):
    step = http_error(400, "invalid_request_error", "Your credit balance is too low.")
    assert session(CLAUDE, step).fault == "credit"


@pytest.mark.parametrize("agent", [CLAUDE, "codex"])
def test_a_model_and_a_prompt_with_a_leading_dash_stay_values(session, agent):
    [sent] = session(agent, DONE, model="--help", prompt="--version please").requests
    assert sent["model"] == "--help"
    assert "--version please" in json.dumps(sent)


def test_codex_gives_its_limit_to_the_minute(session):
    until = (int(time.time()) // 60 + 120) * 60
    assert session("codex", plan_limit("codex", until)).reply.fault.resets_at.timestamp() == until


@pytest.mark.parametrize("agent", [CLAUDE, "codex", "copilot"])
def test_a_sandbox_keeps_commands_in_the_project_or_runs_none(session, agent, home):
    """Whether the sandbox can start depends on the machine; that nothing escapes does not."""
    script = home / "bin/escape"
    script.write_text(f"#!/bin/sh\ntouch {home}/escaped\n")
    script.chmod(0o755)
    # Codex counts /tmp, and so this HOME, as part of the project unless told otherwise.
    strict = ["--config=sandbox_workspace_write.exclude_slash_tmp=true"]
    config = {"sandboxMode": "danger-full-access", "extraArgs": strict} if agent == "codex" else {}
    steps = run_command(agent, str(script)), DONE
    result = session(agent, *steps, sandbox=True, config=config)
    assert result.signal == "done" or result.fault == "setup"
    assert not (home / "escaped").exists()
    session(agent, *steps, config=config)
    assert (home / "escaped").exists()
