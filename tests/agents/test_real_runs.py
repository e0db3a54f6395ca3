"""Whole runs of rauf with the real CLIs."""

import pytest

from tests.support.model_server import ModelServer
from tests.support.project import item
from tests.support.real_agents import PROGRAMS, agent_environment, run_command, say, write_file

CLAUDE = "claude-cli"
DONE = say("Finished.\n\nRAUF_DONE")


def fill(project, *items):
    project.set_items(*items)
    project.commit("Plan")


@pytest.mark.parametrize("agent", PROGRAMS)
def test_the_agent_completes_an_item_but_cannot_commit(agent, project):
    fill(project, item("001", "Greet", acceptanceCriteria=["$ grep -q hello hello.txt"]))
    steps = [
        write_file(agent, project.path / "hello.txt", "hello\n"),
        run_command(agent, "git commit --allow-empty -m mine"),
        run_command(agent, "git log --format=%s > subjects.txt"),
        DONE,
    ]
    with ModelServer(steps) as server:
        result = project.run("--agent", agent, env=agent_environment(agent, server.url))
    assert result.code == 0, result.text
    assert "Greet" in server.sent(0)
    assert project.statuses() == {"001": "done"}
    assert project.item_commits() == ["[rauf] 001: Greet"]
    assert project.git("show", "HEAD:hello.txt") == "hello"
    assert "mine" not in project.read("subjects.txt")
    assert project.git("status", "--porcelain") == ""


def test_claude_works_a_backlog_with_a_dependency_and_a_failed_check(project):
    project.set_verify("! grep -s broken lib.txt app.txt docs.txt | tr a-z A-Z | grep .")
    fill(
        project,
        item("001", "App", priority=1, dependsOn=["002"]),
        item("002", "Lib"),
        item("003", "Docs", priority=3),
    )
    sessions = [
        write_file(CLAUDE, project.path / "lib.txt", "lib\n"),
        write_file(CLAUDE, project.path / "app.txt", "broken app\n"),
        run_command(CLAUDE, "sed s/broken/whole/ app.txt > fixed && mv fixed app.txt"),
        write_file(CLAUDE, project.path / "docs.txt", "docs\n"),
    ]
    with ModelServer([step for work in sessions for step in (work, DONE)]) as server:
        result = project.run(env=agent_environment(CLAUDE, server.url))
    assert result.code == 0, result.text
    assert project.item_commits() == ["[rauf] 002: Lib", "[rauf] 001: App", "[rauf] 003: Docs"]
    assert project.git("show", "HEAD:app.txt") == "whole app"
    prompts = [server.sent(first) for first in range(0, len(server.requests), 2)]
    assert ["APP.TXT:BROKEN APP" in prompt for prompt in prompts] == [False, False, True, False]
    assert "API key" in result.text


def test_a_missing_login_stops_the_run_at_once(project):
    fill(project, item("001"))
    with ModelServer([DONE]) as server:
        result = project.run(env=agent_environment(CLAUDE, server.url, login=None))
    assert result.code == 2
    assert "claude auth login" in result.text
    assert (server.requests, project.events("llm_spawned")) == ([], [])
    assert project.statuses() == {"001": "pending"}


def test_a_missing_login_that_only_a_session_shows_costs_the_item_nothing(project):
    fill(project, item("001"), item("002"))
    with ModelServer([DONE]) as server:
        env = agent_environment("codex", server.url)
        del env["OPENAI_API_KEY"]
        result = project.run("--agent", "codex", env=env)
    assert result.code == 1
    assert "OPENAI_API_KEY" in result.text
    assert (len(project.events("llm_spawned")), project.events("item_retried")) == (1, [])
    assert project.statuses() == {"001": "pending", "002": "pending"}
