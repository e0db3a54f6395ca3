import shutil

from loops.workspaces.pool import Provisioning, existing_slots
from loops.workspaces.provision import worktree_environment
from tests.support.project import item
from tests.support.scripts import (
    DONE,
    RECORD,
    WORKS,
    committed,
    gate,
    give,
    open_gate,
    prompt,
    reach_gate,
    sessions,
)

SETUP = 'cat package-lock.json >> "$HOME/setups"; mkdir -p deps; touch deps/lib; ln -sf deps link'


def setups(project):
    return (project.scratch / "setups").read_text().split()


def with_setup(project, command=SETUP):
    project.write("package-lock.json", "one\n")
    project.commit("Lock")
    project.set_options(setupCommand=command)


def test_set_up_runs_once_for_a_worktree_and_again_when_a_lock_file_changes(project):
    with_setup(project)
    script = f"[ $RAUF_ITEM_ID = b ] && echo two > package-lock.json; git add -A; {WORKS}"
    give(project, script, *"abc", verify="test -e deps/lib")
    assert project.run("--isolate").code == 0
    give(project, WORKS, "d")
    assert project.run("--isolate").code == 0
    assert setups(project) == ["one", "two"]
    assert not {"deps/lib", "link"} & committed(project)


def test_listed_files_are_copied_and_never_committed(project):
    project.write("local/settings.ini", "secret")
    project.set_options(copyFiles=["local/*.ini", "missing"])
    give(project, WORKS, verify="grep secret local/settings.ini")
    assert project.run("--isolate").code == 0 and "local/settings.ini" not in committed(project)


def test_a_failing_set_up_halts_and_is_no_items_fault(project):
    with_setup(project, "echo registry is down; false")
    give(project, f"{RECORD}; {WORKS}", "a", "b")
    result = project.run("--parallel=2")
    assert (
        result.code == 1
        and "_setup-" in result.out
        and "registry is down" in result.out
        and "profile set setup" in result.out
    )
    assert sessions(project) == [] and set(project.statuses().values()) == {"pending"}


def test_an_item_that_breaks_the_set_up_is_told_and_may_mend_it(project):
    with_setup(project, "grep -v broken package-lock.json")
    script = (
        "[ $RAUF_ATTEMPT = 1 ] && echo broken > package-lock.json || echo two > package-lock.json"
    )
    give(project, f"{RECORD}; {script}; {DONE}")
    assert project.run("--isolate").code == 0 and "grep -v broken" in prompt(project, attempt=2)


def test_one_items_leftovers_do_not_reach_the_next(project):
    clean = item("b", acceptanceCriteria=["$ test ! -e a.txt -a ! -e litter-a"])
    script = f"{WORKS}; [ $RAUF_ITEM_ID = a ] && touch litter-a && echo RAUF_BLOCKED:no"
    give(project, script, "a", clean)
    project.run("--isolate")
    assert project.statuses() == {"a": "blocked", "b": "done"}


def test_a_deleted_worktree_is_made_again(project, home):
    give(project, WORKS, "a")
    project.run("--isolate")
    shutil.rmtree(home / ".rauf/worktrees")
    give(project, WORKS, "b")
    assert project.run("--isolate").code == 0
    assert len(project.git("worktree", "list").split("\n")) == 2


def test_prune_removes_idle_worktrees_on_request(project, home):
    give(project, WORKS, "a", "b")
    project.run("--parallel=2")
    assert "--worktrees" in project.rauf("prune").out
    assert len(project.rauf("prune", "--worktrees", "--json").json["worktrees"]) == 2
    assert len(project.git("worktree", "list").split("\n")) == 1
    assert not list(home.glob(".rauf/worktrees/*/*"))


def test_paths_into_the_checkout_are_turned_to_the_worktree(tmp_path):
    checkout, top = tmp_path.resolve() / "shop", tmp_path / "tree"
    names = ("PATH", "PYTHONPATH", "NODE_PATH", "VIRTUAL_ENV", "UV_PROJECT_ENVIRONMENT")
    turned = worktree_environment(dict.fromkeys(names, f"{checkout}/x:/usr"), checkout, top, ".")
    assert turned == dict.fromkeys(names, f"{top}/x:/usr")


def test_each_worker_has_a_number_to_derive_its_ports_from(project):
    give(project, f'echo $RAUF_WORKER >> "$HOME/workers"; {gate("$RAUF_ITEM_ID")}; {WORKS}', *"ab")
    run = project.start("loop", "run", "--parallel=2")
    for name in "ab":
        reach_gate(project, name)
    assert sorted((project.scratch / "workers").read_text().split()) == ["1", "2"]
    for name in "ab":
        open_gate(project, name)
    assert project.finish(run).code == 0


def test_uninstall_removes_worktrees_and_names_one_that_holds_work(project, rauf):
    give(project, WORKS, "a", "b")
    project.run("--parallel=2")
    idle, retired = existing_slots(project.layout.repository)
    retired.write(Provisioning(retired=True))
    result = rauf("uninstall", project.path, "--yes")
    assert not idle.top.exists() and str(idle.top) not in project.git("worktree", "list")
    assert retired.top.exists() and str(retired.top) in result.err
