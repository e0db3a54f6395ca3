from tests.support.scripts import (
    DONE,
    RECORD,
    WORKS,
    committed,
    gate,
    give,
    hook,
    open_gate,
    reach_gate,
)


def during_the_check(project, act, script=WORKS):
    give(
        project,
        script,
        verify=f'[ -z "$RAUF_ITEM_ID" ] || {{ ls >> "$HOME/checked"; {gate("check")}; }}',
    )
    run = project.start("loop", "run", "--isolate")
    reach_gate(project, "check")
    act()
    open_gate(project, "check")
    return project.finish(run)


def test_uncommitted_and_staged_edits_stay_as_they_are(project):
    project.write("README.md", "Unstaged.")
    project.write("staged.txt", "Staged.")
    project.git("add", "staged.txt")
    give(project, WORKS, "a", "b")
    assert project.run("--parallel=2").code == 0
    assert project.git("status", "--porcelain") == " M README.md\nA  staged.txt"


def test_an_item_is_checked_again_on_top_of_the_users_new_commit(project):
    def commit():
        project.write("mine.txt", "")
        project.git("add", "mine.txt")
        project.git("commit", "-qm", "Mine")

    assert during_the_check(project, commit).code == 0
    assert project.git("log", "-1", "--format=%s", f"{project.items()['001']['commit']}^") == "Mine"
    assert "mine.txt" in (project.scratch / "checked").read_text()


def test_work_waits_on_a_branch_when_an_edit_is_in_the_way(project):
    result = during_the_check(
        project, lambda: project.write("README.md", "Mine."), f"echo new >> README.md; {DONE}"
    )
    assert result.code == 5 and project.statuses() == {"001": "blocked"}
    assert project.read("README.md") == "Mine." and project.item_commits() == []
    branch = project.git("branch", "--list", "rauf-held/*", "--format=%(refname:short)")
    assert branch in result.out and "rauf backlog unblock 001" in result.out
    assert project.git("show", f"{branch}:README.md") == "A project.\nnew"
    project.git("checkout", "README.md")
    project.set_agent(DONE)
    assert project.run("--isolate", "--retry-blocked").code == 0
    assert project.read("README.md") == "A project.\nnew\n" and not project.git(
        "branch", "--list", "rauf-held/*"
    )


def test_an_ignored_file_of_the_users_is_not_overwritten(project):
    def write():
        project.write(".git/info/exclude", "001.txt\n")
        project.write("001.txt", "mine")

    assert during_the_check(project, write).code == 5 and project.read("001.txt") == "mine"


def test_work_lands_on_the_runs_branch_after_the_user_has_left_it(project):
    assert during_the_check(project, lambda: project.git("checkout", "-qb", "mine")).code == 0
    assert "001.txt" not in committed(project) and project.git("show", "main:001.txt") == "1"


def test_switching_branch_during_an_isolated_run_does_not_redo_items(project):
    give(project, f"{RECORD}; {gate('a')}; date +%N >> work.txt; {DONE}")
    run = project.start("loop", "run", "--isolate")
    reach_gate(project, "a")
    project.git("switch", "-qc", "mine")
    open_gate(project, "a")
    project.finish(run)
    project.write("README.md", "Mine.")
    project.git("commit", "-qam", "Mine")
    project.git("switch", "-q", "main")
    project.run("--isolate")
    assert len(project.item_commits()) == 1


def test_a_hook_that_stages_all_does_not_commit_the_users_edit(project):
    give(project, WORKS)
    hook(project, "pre-commit", "git add -u")
    project.write("README.md", "half-finished\n")
    project.run("--isolate")
    assert project.git("show", "HEAD:README.md") == "A project."


def test_a_branch_named_rauf_can_hold_work(project):
    give(project, f"echo agent > README.md; {DONE}")
    project.write("README.md", "mine\n")
    result = project.run("--isolate", "--create-branch=rauf")
    assert result.code == 5


def test_notes_survive_the_users_reset(project):
    note = "echo lesson-$RAUF_ITEM_ID >> .rauf/progress.md"
    give(project, f"{note}; [ $RAUF_ITEM_ID = 002 ] && {{ {gate('a')}; }}; {WORKS}", "001", "002")
    run = project.start("loop", "run", "--isolate")
    reach_gate(project, "a")
    project.git("checkout", "-q", ".")
    open_gate(project, "a")
    project.finish(run)
    assert "lesson-001" in project.read(".rauf/progress.md")
