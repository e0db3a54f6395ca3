import pytest

from tests.support.scripts import (
    DONE,
    WORKS,
    WRITE,
    committed,
    gate,
    give,
    is_clean,
    open_gate,
    reach_gate,
    saved_file,
    warnings,
)

BLOCKS = "echo RAUF_BLOCKED:no"


def test_install_add_and_run_need_no_git_step(project):
    project.git("rm", "-rq", ".rauf", ".rauf.json", ".gitignore")
    project.write("CLAUDE.md", "My rules.\n")
    project.commit("Without rauf")
    assert project.rauf("install", "--test-cmd", "true").code == 0
    project.set_agent(WORKS)
    project.rauf("backlog", "add", "--title", "First")
    assert project.run().code == 0
    assert is_clean(project)
    assert (
        project.git("show", "--format=", "--name-only", project.items()["001"]["commit"])
        == "001.txt"
    )


def test_the_users_own_edit_beside_raufs_block_refuses_the_run(project):
    project.write("CLAUDE.md", "My rules.\n")
    project.commit("Rules")
    project.rauf("install")
    project.write("CLAUDE.md", project.read("CLAUDE.md") + "A draft.\n")
    give(project, WORKS)
    result = project.run()
    assert result.code == 2 and "CLAUDE.md" in result.err


def test_force_gives_uncommitted_changes_to_the_first_item(project):
    give(project, WORKS)
    project.write("README.md", "Half done.\n")
    assert project.run("--force").code == 0
    assert project.git("show", f"{project.items()['001']['commit']}:README.md") == "Half done."


@pytest.mark.parametrize("ending", [DONE, BLOCKS])
def test_untracked_files_and_the_checks_files_are_neither_committed_nor_removed(project, ending):
    project.write("notes/mine.txt", "mine")
    give(
        project,
        f"{WRITE}; git add -A; {ending}",
        "001",
        "002",
        verify='touch "report-$RAUF_ITEM_ID.xml"',
    )
    project.run()
    assert not [name for name in committed(project) if name.startswith(("notes", "report"))]
    assert project.read("notes/mine.txt") == "mine" and (project.path / "report-.xml").exists()


def test_untracked_files_and_secrets_that_an_agent_cleans_away_come_back(project):
    project.write(".gitignore", project.read(".gitignore") + ".env\n")
    project.commit("Ignore")
    project.write("draft.txt", "mine")
    project.write(".env", "KEY=1")
    give(project, f"git clean -qfdx; {WORKS}")
    assert project.run().code == 0
    assert (project.read("draft.txt"), project.read(".env")) == ("mine", "KEY=1")
    assert project.events()[0]["type"] == "loop_started" and "put back" in warnings(project)


@pytest.mark.parametrize("ending", [DONE, BLOCKS])
def test_files_that_an_agent_unignores_are_still_the_users(project, ending):
    project.write(".gitignore", project.read(".gitignore") + "data/\n")
    project.commit("Ignore")
    project.write("data/private.csv", "mine")
    give(project, f"grep -v data .gitignore > x; mv x .gitignore; touch data/new.py; {ending}")
    project.run()
    assert project.read("data/private.csv") == "mine" and "data/private.csv" not in committed(
        project
    )
    assert ("data/new.py" in committed(project)) == (ending == DONE)


def test_secrets_dependencies_and_forced_files_are_never_committed(project):
    project.write(".gitignore", project.read(".gitignore") + "*.local\n")
    project.commit("Ignore")
    script = f"""
        mkdir -p node_modules/a myenv/lib nested
        touch node_modules/a/i.js myenv/pyvenv.cfg myenv/lib/a.py
        echo KEY=1 > .env; echo KEY= > .env.example; touch a.local
        echo '-----BEGIN RSA PRIVATE KEY-----' > deploy.pem
        echo '-----BEGIN CERTIFICATE-----' > ca.pem
        git add -f .env a.local; git commit -qm oops; git -C nested init -q; {DONE}"""
    give(project, script)
    before = committed(project)
    assert project.run().code == 0
    assert committed(project) - before == {".env.example", "ca.pem"}
    assert project.git("log", "--all", "--format=%s", "--", ".env") == ""
    for name in (".env", "deploy.pem", "a.local", "node_modules", "myenv", "nested"):
        assert name in warnings(project) and (project.path / name).exists()


def test_a_blocked_items_work_is_saved_whole_and_the_stash_is_untouched(project):
    project.write("dir/file", "x")
    project.write("old", "x")
    project.commit("More")
    project.write("README.md", "stashed")
    project.git("stash", "-q")
    stash = project.git("stash", "list", "--format=%H")
    script = "rm -r dir old; ln -s README.md dir; mkdir old; echo new > old/new; chmod +x README.md"
    give(project, f"{script}; {BLOCKS}")
    project.run()
    assert is_clean(project) and project.read("dir/file") == "x"
    assert saved_file(project, "old/new") == "new" and saved_file(project, "dir") == "README.md"
    assert project.git("stash", "list", "--format=%H") == stash


@pytest.mark.parametrize("ending", [DONE, BLOCKS])
def test_an_edit_made_during_an_attempt_lands_or_is_saved(project, ending):
    give(project, f"{WRITE}; {gate('agent')}; {ending}")
    run = project.start("loop", "run")
    reach_gate(project, "agent")
    project.write("README.md", "Edited meanwhile.")
    open_gate(project, "agent")
    project.finish(run)
    kept = project.items()["001"].get("savedWork", "HEAD")
    assert project.git("show", f"{kept}:README.md") == "Edited meanwhile."


def test_a_commit_that_the_user_makes_during_an_attempt_stays_theirs(project):
    give(project, f"{WRITE}; {gate('agent')}; {DONE}")
    run = project.start("loop", "run")
    reach_gate(project, "agent")
    project.write("README.md", "Mine.")
    project.git("commit", "-qm", "My commit", "README.md")
    mine = project.git("rev-parse", "HEAD")
    open_gate(project, "agent")
    assert project.finish(run).code == 0
    assert project.git("rev-parse", f"{project.items()['001']['commit']}^") == mine


def test_an_agents_stash_does_not_lose_earlier_notes_or_statuses(project):
    note = 'echo "lesson $RAUF_ITEM_ID" >> .rauf/progress.md'
    script = f"[ $RAUF_ITEM_ID = 002 ] && git checkout -q .; {note}; {WORKS}"
    give(project, script, "001", "002")
    assert project.run().code == 0
    assert project.read(".rauf/progress.md") == "# Progress\nlesson 001\nlesson 002\n"
    assert len(project.item_commits()) == 2


def test_bulk_and_build_output_draw_a_warning(project):
    give(project, f"mkdir dist; touch dist/a.js b c; {DONE}")
    project.set_options(commitWarnFileThreshold=2)
    project.run()
    (warning,) = project.events("commit_warning")
    assert warning["reasons"] == ["build_output", "large_commit"]
    assert warning["buildOutputSample"] == ["dist/a.js"]


def test_the_build_output_warning_can_be_turned_off(project):
    give(project, f"mkdir dist; touch dist/a.js; {DONE}")
    project.set_options(commitWarnBuildOutput=False)
    assert project.run().code == 0 and project.events("commit_warning") == []


def test_runtime_files_stay_out_of_commits_without_ignore_rules(project):
    project.write(".gitignore", "")
    project.commit("No rules")
    give(project, f"{WRITE}; git add -A; {DONE}")
    before = committed(project)
    assert project.run().code == 0
    assert committed(project) - before == {"001.txt"}


def test_a_wholly_ignored_rauf_directory_works(project):
    project.write(".gitignore", ".rauf/\n.rauf.json\n")
    project.git("rm", "-rq", "--cached", ".rauf", ".rauf.json")
    project.commit("Keep rauf to myself")
    give(project, f"{WRITE}; [ $RAUF_ITEM_ID = 001 ] && {BLOCKS} || {DONE}", "001", "002")
    assert project.run().code == 5
    assert committed(project) == {".gitignore", "README.md", "002.txt"} and is_clean(project)


@pytest.mark.parametrize("flags", [(), ("--isolate",)])
def test_new_source_that_an_ignore_rule_hides_is_pointed_out(project, flags):
    project.write(".gitignore", project.read(".gitignore") + "lib/\ndist/\n__pycache__/\n*.log\n")
    project.commit("Ignore")
    made = "mkdir lib dist __pycache__; touch lib/a.py dist/a.js __pycache__/a.pyc check.log"
    give(project, f"{made}; {WORKS}", verify="touch check.log")
    project.run(*flags)
    assert warnings(project) == "lib/ is new but ignored by git, so it is not committed."


def test_deletions_do_not_count_as_bulk(project):
    for name in "abc":
        project.write(f"old/{name}", name)
    project.commit("Old files")
    give(project, f"rm -r old; {DONE}")
    project.set_options(commitWarnFileThreshold=2)
    assert project.run().code == 0 and project.events("commit_warning") == []
