"""What an agent does by the way must neither lose the user's work nor spoil the proof."""

import pytest

from tests.support.scripts import (
    DONE,
    RECORD,
    WORKS,
    committed,
    gate,
    give,
    open_gate,
    reach_gate,
    sessions,
    warnings,
)


def test_force_keeps_staged_edits_when_saved_work_does_not_apply(project):
    give(project, "echo agent > README.md; echo RAUF_BLOCKED:no")
    project.run()
    project.write("README.md", "precious-edit\n")
    project.write("new.txt", "precious-new\n")
    project.git("add", "README.md", "new.txt")
    project.set_agent(WORKS)
    project.run("--force", "--retry-blocked")
    reachable = project.git("log", "--all", "-p")
    assert "precious-edit" in reachable + project.read("README.md")
    assert "precious-new" in reachable


@pytest.mark.parametrize("how", ["cp README.md .env", "cp README.md t; mv t .env"])
def test_an_overwritten_env_is_kept(project, how):
    project.write(".git/info/exclude", ".env\n")
    project.write(".env", "KEY=only-copy")
    give(project, f"{how}; {WORKS}")
    project.run()
    place = warnings(project).rpartition("before is in ")[2].removesuffix(".")
    assert (project.path / place / ".env").read_text() == "KEY=only-copy"


@pytest.mark.parametrize("hide", ["--skip-worktree", "--assume-unchanged", "--force-remove"])
def test_an_item_that_edits_a_file_which_git_does_not_see_is_flagged(project, hide):
    project.git("update-index", hide, "README.md")
    project.git("commit", "-q", "--allow-empty", "-m", "Hide it")
    give(project, f"echo new > README.md; {WORKS}")
    needs = project.run().out.partition("Needs you")[2]
    assert "was checked with files that its commit lacks: README.md" in needs


@pytest.mark.parametrize("flags", [(), ("--isolate",)])
def test_of_the_checks_files_only_a_lock_file_becomes_the_agents_work(project, flags):
    make = "[ -e deps.lock ] || echo base > deps.lock; date +%N > report.xml"
    give(project, f"echo leftpad >> deps.lock; {make}; {WORKS}", verify=make)
    project.set_options(setupCommand=make)
    project.run(*flags)
    assert project.git("show", "HEAD:deps.lock") == "base\nleftpad"
    assert "report.xml" not in committed(project)


@pytest.mark.parametrize("flags", [(), ("--isolate",)])
def test_git_rm_cached_untracks(project, flags):
    project.write("local.db", "x")
    project.commit("Oops")
    give(project, f"git rm -q --cached local.db; echo local.db >> .gitignore; {DONE}")
    result = project.run(*flags)
    assert result.code == 0 and "local.db" not in committed(project)


def test_backlog_changes_survive_an_agents_reset(project):
    give(
        project,
        f"{RECORD}; if [ $RAUF_ITEM_ID = 001 ]; then {gate('a')}; git checkout -q .; fi; {WORKS}",
        "001",
        "002",
        "003",
    )
    run = project.start("loop", "run")
    reach_gate(project, "a")
    assert project.rauf("backlog", "edit", "002", "--title=Reworded").code == 0
    deleted = project.rauf("backlog", "delete", "003", "--yes")
    assert deleted.code == 0
    open_gate(project, "a")
    project.finish(run)
    assert (project.items()["002"]["title"], sessions(project)) == ("Reworded", ["001", "002"])


@pytest.mark.parametrize("flags", [(), ("--isolate",)])
def test_what_a_check_regenerates_lands(project, flags):
    project.write("src", "1\n")
    project.write("gen", "1\n")
    project.commit("Sources")
    give(project, f"echo 2 > src; {DONE}", verify="cp src gen && cmp src gen")
    assert project.run(*flags).code == 0
    assert project.git("show", "HEAD:gen") == "2"


def test_a_file_turned_folder_can_be_set_aside(project):
    project.write("tool", "script\n")
    project.commit("Tool")
    give(
        project,
        f"rm tool; mkdir tool; echo x > tool/main.py; {DONE}",
        verify="[ -f tool ] || { touch tool/out.log; false; }",
    )
    first = project.run("--retries=1")
    second = project.rauf("reset")
    assert (first.code, second.code) == (5, 0)


def test_an_agents_commit_under_the_users_is_pointed_out(project):
    give(
        project,
        f"touch broken; git add broken; git commit -qm wip; {gate('a')}; {DONE}",
        verify="[ ! -e broken ]",
    )
    run = project.start("loop", "run", "--retries=1")
    reach_gate(project, "a")
    project.write("README.md", "Mine.")
    project.git("commit", "-qm", "Mine", "README.md")
    open_gate(project, "a")
    project.finish(run)
    assert "lies under a commit of yours" in warnings(project)


def test_untracked_files_survive_a_check_that_cleans(project):
    project.write("ideas.txt", "only-copy")
    give(project, WORKS, verify="[ ! -e 001.txt ] || git clean -fdq")
    project.run()
    assert (project.path / "ideas.txt").exists()


def test_an_agents_reset_does_not_take_back_an_earlier_item(project):
    give(project, f"[ $RAUF_ITEM_ID = 002 ] && git reset -q --hard HEAD~1; {WORKS}", "001", "002")
    result = project.run()
    assert result.code == 0 and {"001.txt", "002.txt"} <= committed(project)


def test_a_report_left_by_an_earlier_runs_checks_flags_nothing(project):
    project.write("report.xml", "old")
    give(project, WORKS, verify="date +%N > report.xml")
    assert "Needs you" not in project.run().out and warnings(project) == ""
