"""The scripted server bills the real claude a little under a cent for each reply."""

from tests.support.model_server import ModelServer
from tests.support.project import item
from tests.support.real_agents import agent_environment, run_command, say
from tests.support.scripts import DONE, RECORD, WRITE, give, saved_file

ENDLESS = [run_command("claude-cli", 'touch "$RAUF_ITEM_ID.txt"')]


def run_endless_claude(project, *flags):
    project.set_items(item("001"), item("002"))
    with ModelServer(ENDLESS) as server:
        result = project.run(*flags, env=agent_environment("claude-cli", server.url))
    return result, project.read_json(".rauf/state.json")["spending"]


def test_max_cost_is_passed_down_and_keeps_the_work(project):
    result, spent = run_endless_claude(project, "--max-cost=0.05")
    assert result.code == project.rauf("status").code == 4 and "Cost budget" in result.out
    assert 0.05 <= spent["costUsd"] < 0.07
    assert project.statuses() == {"001": "pending", "002": "pending"}
    assert saved_file(project, "001.txt") == ""


def test_max_cost_holds_across_workers(project):
    result, spent = run_endless_claude(project, "--max-cost=0.08", "--parallel=2")
    assert result.code == 4 and 0.08 <= spent["costUsd"] < 0.12


def test_max_item_cost_sets_each_item_aside(project):
    result, spent = run_endless_claude(project, "--max-item-cost=0.02")
    assert result.code == project.rauf("status").code == 4 and spent["costUsd"] < 0.08
    for stored in project.items().values():
        assert stored["deferred"] and "--max-item-cost" in stored["blockedReason"]
    assert saved_file(project, "002.txt", "002") == ""


def test_max_tokens_ends_a_running_session(project):
    result, spent = run_endless_claude(project, "--max-tokens=5000")
    assert result.code == 4 and "Token budget" in result.out and spent["inputTokens"] >= 5000
    assert "at least" in result.out
    assert project.statuses()["001"] == "pending"


def test_work_that_is_finished_within_the_last_reply_still_lands(project):
    project.set_items(item("001"))
    with ModelServer([*ENDLESS, say("RAUF_DONE")]) as server:
        result = project.run("--max-cost=1", env=agent_environment("claude-cli", server.url))
    assert result.code == 0 and "$0.0" in result.out and "billing: API key" in result.out


def test_until_ends_the_session_and_keeps_the_work(project):
    give(project, f"{WRITE}; sleep 60")
    result = project.run("--until=3s")
    assert result.code == 4 and "Time budget" in result.out
    assert saved_file(project, "001.txt") == "1" and project.statuses() == {"001": "pending"}


def test_a_cost_that_is_not_reported_is_unknown(project):
    give(project, f"{WRITE}; {DONE}")
    assert "cost unknown" in project.run().out
    assert "costUsd" not in project.read_json(".rauf/state.json")["spending"]


def test_escalation_follows_a_failed_attempt_for_that_item_only(project):
    first = item("001", acceptanceCriteria=["$ grep 2 001.txt"])
    give(project, f"{RECORD}; {WRITE}; {DONE}", first, "002")
    assert project.run("--model=cheap", "--escalate=strong").code == 0
    assert [event["model"] for event in project.events("llm_spawned")] == [
        "cheap",
        "strong",
        "cheap",
    ]
