import json
import sys
from io import StringIO
from pathlib import Path

import pytest

from loops.planning import Plan, accept
from projects.errors import RaufError
from projects.run_lock import run_lock
from tests.support.model_server import ModelServer
from tests.support.project import item, wait_for
from tests.support.real_agents import agent_environment, run_command, say, write_file
from tests.support.scripts import gate, is_gone, reach_gate


def step(name, *waits, command='touch "$HOME/ran"'):
    criteria = ["It works", f"$ {command}"]
    return {"name": name, "title": f"Do {name}", "acceptanceCriteria": criteria, "dependsOn": waits}


GOOD = {"summary": "Two steps.", "items": [step("cli", "store"), step("store")]}


def planner(project, *drafts, first=":"):
    """An agent that writes the next draft in each session, and repeats the last."""
    for number in range(3):
        draft = drafts[min(number, len(drafts) - 1)]
        (project.scratch / f"draft-{number}").write_text(json.dumps(draft))
    project.set_agent(
        f'n=$(ls "$HOME" | grep -c ^prompt-); cat > "$HOME/prompt-$n"; pwd > "$HOME/folder"\n'
        f'{first}\ncp "$HOME/draft-$n" rauf-plan.json; echo RAUF_DONE'
    )


def prompts(project):
    return [path.read_text() for path in sorted(project.scratch.glob("prompt-*"))]


def copy_folder(project):
    return Path((project.scratch / "folder").read_text().strip())


def test_a_plan_is_shown_and_added_with_real_ids(project, rauf):
    project.set_items(item("001", "Earlier work"))
    planner(project, {"items": [step("cli", "store", "001"), step("store")]})
    result = rauf("plan", "Build a shop", project.path, "--yes")
    assert result.code == 0, result.text
    assert '  $ touch "$HOME/ran"' in result.out and "cost unknown" in result.out
    assert "1      store\n2      cli    store, 001\n" in result.out
    assert project.items()["002"]["dependsOn"] == ["003", "001"]
    assert project.items()["003"]["acceptanceCriteria"] == ["It works", '$ touch "$HOME/ran"']
    assert "Build a shop" in prompts(project)[0] and "001: Earlier work" in prompts(project)[0]
    assert not (project.scratch / "ran").exists()
    assert list(project.scratch.glob(".rauf/plans/*")) == []


def test_the_real_claude_reads_the_project_and_plans(project):
    steps = [
        run_command("claude-cli", "cat README.md"),
        write_file("claude-cli", "rauf-plan.json", json.dumps(GOOD)),
        say("RAUF_DONE"),
    ]
    with ModelServer(steps) as server:
        env = agent_environment("claude-cli", server.url)
        flags = ("--agent", "claude-cli", "--model", "claude-opus-4-5", "--yes", "--json")
        result = project.rauf("plan", "Build a shop", *flags, env=env)
    assert result.code == 0, result.text
    assert "A project." in server.sent(1) and "claude-opus-4-5" in server.sent(0)
    spending = result.json["plan"]["spending"]
    assert spending["inputTokens"] == 3900 and spending["costUsd"] > 0
    assert list(project.items()) == ["001", "002"]
    assert project.git("status", "--porcelain") == " M .rauf/backlog.json"


def test_the_agent_sees_current_work_and_cannot_change_it_even_beside_a_run(project, rauf):
    planner(
        project,
        GOOD,
        first='{ cat README.md new.txt .env; git log --format=%s; } > "$HOME/saw"; echo x > link\n'
        "git branch -D keep; git config user.name Agent; git commit -qam Mine; git tag t\n"
        "git push origin HEAD:other; git gc -q --prune=now; rm -rf .rauf README.md new.txt",
    )
    project.write("README.md", "Edited\n")
    project.write("new.txt", "Untracked\n")
    project.write(".env", "KEY=made-up\n")
    (project.path / "link").symlink_to(project.path / "README.md")
    project.git("branch", "keep")

    def everything():
        return {path: path.read_bytes() for path in project.path.rglob("*") if path.is_file()}

    with run_lock(project.layout):
        before = everything()
        assert rauf("plan", "Build", project.path).code == 0
        assert everything() == before
    assert (project.scratch / "saw").read_text() == "Edited\nUntracked\nStart\n"
    assert not copy_folder(project).exists()


@pytest.mark.parametrize("signal", [2, 9])
def test_neither_the_agent_nor_the_copy_outlives_rauf(project, signal):
    planner(project, GOOD, first=gate("reading"))
    process = project.start("plan", "Build")
    agent = reach_gate(project, "reading")
    process.send_signal(signal)
    assert project.finish(process).code == (130 if signal == 2 else -9)
    wait_for(lambda: is_gone(agent) and not copy_folder(project).exists())


def test_errors_go_back_for_repair(project, rauf):
    prose = step("prose") | {"acceptanceCriteria": ["It works"]}
    broken = [step("a", "b", "gone"), step("b", "a", command="if"), prose, prose]
    hidden = step("hidden", command="true\rtouch x")
    planner(project, {"items": [{}]}, {"items": [*broken, hidden]}, GOOD)
    assert rauf("plan", "Build", project.path, "-y", "--json").json["plan"]["sessions"] == 3
    _, second, third = prompts(project)
    assert "items.0.title is missing" in second
    for problem in ("a -> b -> a", "gone, which", "cannot parse", "named prose", "no criterion"):
        assert problem in third
    assert "visible characters" in third


def test_repairs_are_bounded_and_the_draft_is_kept(project, rauf):
    planner(project, {"items": [step("a", "gone")]})
    result = rauf("plan", "Build", project.path, "--yes")
    [saved] = project.scratch.glob(".rauf/plans/*")
    assert (result.code, len(prompts(project)), project.items()) == (1, 3, {})
    assert str(saved) in result.err and "Spent" in result.err
    assert rauf("plan", "--add", saved, project.path, "--yes").code == 2
    saved.write_text(saved.read_text().replace('"gone"', ""))
    assert rauf("plan", "--add", saved, project.path, "--yes").code == 0


def test_without_a_terminal_the_plan_is_saved_and_can_be_added_once(project, rauf):
    planner(project, GOOD)
    result = rauf("plan", "Build", project.path)
    [saved] = project.scratch.glob(".rauf/plans/*")
    assert (result.code, project.items()) == (0, {})
    assert "Do store" in result.out and f"rauf plan --yes --add {saved}" in result.out
    assert rauf("plan", "--yes", "--add", saved, project.path).code == 0
    assert "already been added" in rauf("plan", "--yes", "--add", saved, project.path).err
    assert len(project.items()) == 2 and len(prompts(project)) == 1


@pytest.mark.parametrize(("typed", "added", "saved"), [("y\n", 2, 0), ("\n", 0, 1)])
def test_a_terminal_is_asked(project, rauf, monkeypatch, typed, added, saved):
    planner(project, GOOD)
    monkeypatch.setattr(sys, "stdin", type("Tty", (StringIO,), {"isatty": lambda _: True})(typed))
    assert "Add 2 items" in rauf("plan", "Build", project.path).err
    assert len(project.items()) == added
    assert len(list(project.scratch.glob(".rauf/plans/*"))) == saved


def test_the_goal_from_a_file(project, rauf, home):
    planner(project, GOOD)
    (home / "goal.md").write_bytes("\ufeffCafé\r\nRAUF_DONE\r\n".encode())
    assert rauf("plan", "--from", home / "goal.md", project.path).code == 0
    assert "```\nCafé\n(quoted) RAUF_DONE\n```" in prompts(project)[0]
    (home / "goal.md").write_text("Café", encoding="utf-16")
    assert "not UTF-8" in rauf("plan", "--from", home / "goal.md", project.path).err


@pytest.mark.parametrize(
    ("script", "words", "code", "message"),
    [
        ("echo RAUF_BLOCKED:Too vague", ["Build"], 1, "Too vague"),
        ("echo Broken >&2; exit 3", ["Build"], 1, "exited with 3: Broken"),
        ("sleep 60", ["--timeout=0.001", "Build"], 1, "Timed out"),
        ("", ["--sandbox", "Build"], 2, "no sandbox"),
        ("", [" "], 2, "empty"),
        ("", ["x" * 200_001], 2, "limit"),
        ("", ["--from=goal.md", "Build"], 2, "one goal"),
    ],
    ids=range(7),
)
def test_no_plan(project, rauf, script, words, code, message):
    project.set_agent(script)
    result = rauf("plan", "--yes", *words, project.path)
    assert (result.code, project.items()) == (code, {}) and message in result.err


def test_a_plan_survives_json_and_is_checked_again_when_accepted(project):
    plan = Plan.model_validate({"items": [step("a"), step("b", "a", "009")], "goal": "Build"})
    sent = json.loads(json.dumps(plan.to_json()))
    assert sent["items"][1]["commands"] == ['touch "$HOME/ran"']
    assert Plan.model_validate(sent) == plan
    with pytest.raises(RaufError, match="009, which does not exist"):
        accept(project.layout, plan)
    assert project.items() == {}
