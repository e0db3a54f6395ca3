"""Each of these ends with the work kept and a true message."""

import subprocess

import pytest

from tests.support.project import Project, wait_for
from tests.support.scripts import (
    DONE,
    RECORD,
    WORKS,
    committed,
    give,
    hook,
    is_clean,
    recorded_pids_are_gone,
    saved_file,
    sessions,
    warnings,
)

both_workspaces = pytest.mark.parametrize("flags", [(), ("--isolate",)])


@both_workspaces
def test_a_hook_that_reformats_and_fails_once_costs_no_attempt(project, flags):
    give(
        project,
        f"{RECORD}; echo messy > code; {DONE}",
        verify="[ ! -e code ] || cat code > $HOME/checked",
    )
    hook(project, "pre-commit", "if grep -qs messy code; then echo tidy > code; exit 1; fi")
    assert project.run(*flags).code == 0
    assert project.git("show", "HEAD:code") == "tidy" and sessions(project) == ["001"]
    assert (project.scratch / "checked").read_text() == "tidy\n" and is_clean(project)


def test_a_hook_that_stages_every_tracked_file_is_fine(project):
    give(project, WORKS)
    hook(project, "pre-commit", "git add -u")
    assert project.run("--retries=1").code == 0


@both_workspaces
def test_hooks_in_an_ignored_folder_apply(project, flags):
    project.write(".git/info/exclude", ".hooks/\n")
    project.write(".hooks/commit-msg", '#!/bin/sh\necho "\nHooked: yes" >> "$1"\n', executable=True)
    project.git("config", "core.hooksPath", ".hooks")
    give(project, WORKS)
    project.run(*flags)
    assert "Hooked: yes" in project.git("log", "-1", project.items()["001"]["commit"])


def signer(project, script):
    program = project.scratch / "signer"
    program.write_text(f"#!/bin/sh\n{script}\n")
    program.chmod(0o755)
    project.git("config", "commit.gpgSign", "true")
    project.git("config", "gpg.program", str(program))


SIGNS = """cat > /dev/null; printf '\\n[GNUPG:] SIG_CREATED \\n' >&2
printf -- '-----BEGIN PGP SIGNATURE-----\\n\\nx\\n-----END PGP SIGNATURE-----\\n'"""
HANGS = 'echo $$ >> "$HOME/pids"; exec sleep 300'


@both_workspaces
def test_commits_are_signed(project, flags):
    give(project, WORKS)
    signer(project, SIGNS)
    assert project.run(*flags).code == 0
    assert "gpgsig" in project.git("cat-file", "commit", project.items()["001"]["commit"])


@pytest.mark.parametrize("script", ["exit 127", HANGS])
def test_a_signer_that_is_missing_or_hangs_refuses_the_run(project, script):
    give(project, f"{RECORD}; {WORKS}")
    project.set_options(commitTimeout=0.01)
    signer(project, script)
    result = project.run()
    assert result.code == 2 and "signing fails" in result.err and sessions(project) == []


@both_workspaces
@pytest.mark.parametrize(("script", "said"), [("exit 2", "failed to sign"), (HANGS, "hangs")])
def test_a_signer_that_breaks_during_the_run_halts_it(project, flags, script, said):
    give(project, f'touch "$HOME/broken"; {WORKS}', "001", "002")
    project.set_options(commitTimeout=0.02)
    signer(project, f'if [ -e "$HOME/broken" ]; then {script}; fi\n{SIGNS}')
    result = project.run(*flags)
    assert result.code == 1 and said in result.out
    assert project.statuses() == {"001": "pending", "002": "pending"}
    assert saved_file(project, "001.txt") == "1"
    assert script != HANGS or recorded_pids_are_gone(project, 2)


def test_a_stale_index_lock_is_removed(project):
    give(project, f"touch .git/index.lock; {WORKS}")
    project.write(".git/index.lock", "")
    assert project.run().code == 0
    assert warnings(project).count("No git process was using") == 2


def test_an_index_lock_in_use_is_waited_for(project):
    give(project, WORKS)
    project.write("README.md", "Mine.")
    editor = "sleep 2; echo Mine >"
    with subprocess.Popen(
        ["git", "-c", f"core.editor={editor}", "commit", "-q", "README.md"], cwd=project.path
    ) as commit:
        assert project.run("--isolate").code == 0
    assert commit.returncode == 0 and "No git process" not in warnings(project)


@pytest.fixture
def with_submodule(project, tmp_path):
    library = Project.create(tmp_path / "library")
    project.git(
        "-c", "protocol.file.allow=always", "submodule", "add", "-q", str(library.path), "lib"
    )
    project.commit("Add a submodule")
    return project


@both_workspaces
def test_a_submodule_is_there_for_the_checks(with_submodule, flags):
    give(with_submodule, WORKS, verify="test -e lib/README.md")
    assert with_submodule.run(*flags).code == 0 and is_clean(with_submodule)


@both_workspaces
@pytest.mark.parametrize("then", ["true", "git -C lib commit -qam edit"])
def test_work_inside_a_submodule_halts_the_run_and_stays(with_submodule, flags, then):
    project = with_submodule
    give(project, f'pwd > "$HOME/where"; echo edited > lib/README.md; {then}; {WORKS}')
    result = project.run(*flags)
    assert result.code == 1 and "inside the submodule" in result.out
    assert project.item_commits() == [] and saved_file(project, "001.txt") == "1"
    edited = project.path / (project.scratch / "where").read_text().strip() / "lib/README.md"
    project.set_agent(WORKS)
    project.run(*flags)
    assert edited.read_text() == "edited\n"


def test_an_agent_that_deletes_raufs_folder_loses_nothing(project):
    project.write(".rauf/archive/2026-01.json", '{"month": "2026-01", "items": []}')
    note = "echo lesson >> .rauf/progress.md"
    script = f"[ $RAUF_ITEM_ID = 002 ] && rm -r .rauf .rauf.json || {note}; {WORKS}"
    give(project, script, "001", "002", "003")
    assert project.run().code == 0
    assert len(project.item_commits()) == 3 and is_clean(project)
    assert {".rauf/RAUF.md", ".rauf.json", ".rauf/archive/2026-01.json"} <= committed(project)
    assert project.read(".rauf/progress.md").count("lesson") == 2
    assert project.events()[0]["seq"] == 0 and "backlog.json was deleted" in warnings(project)
    assert len(project.rauf("report", "--json").json["items"]) == 3


@both_workspaces
def test_an_agent_that_branches_off_is_brought_back(project, flags):
    give(project, f"git checkout -qb side; touch a; git add a; git commit -qm a; {WORKS}")
    assert project.run(*flags).code == 0
    assert project.git("branch", "--show-current") == "main" and {"a", "001.txt"} <= committed(
        project
    )
    assert "switched to side" in warnings(project)


def test_a_switch_to_the_users_other_branch_halts_and_takes_nothing_from_it(project):
    give(project, f"git checkout -q wip; {WORKS}")
    project.commit("Backlog")
    project.git("checkout", "-qb", "wip")
    project.write("wip.txt", "not ready")
    project.commit("Not ready")
    wip = project.git("rev-parse", "HEAD")
    project.git("checkout", "-q", "main")
    result = project.run()
    assert result.code == 1 and "was switched to wip" in result.out
    assert project.git("rev-parse", "wip") == wip and saved_file(project, "001.txt") == "1"
    assert project.git("branch", "--show-current") == "main"
    project.set_agent(DONE)
    assert project.rauf("resume").code == 0
    assert "001.txt" in committed(project) and "wip.txt" not in committed(project)


def test_an_edit_made_while_the_run_sleeps_halts_it_and_is_left_alone(project):
    give(project, 'echo "Claude AI usage limit reached|$(($(date +%s) - 57))"; exit 1')
    run = project.start("loop", "run")
    wait_for(lambda: project.events("sleep_start"))
    project.write("README.md", "Mine.")
    result = project.finish(run)
    assert result.code == 1 and "edited between two items: README.md" in result.out
    assert project.read("README.md") == "Mine."


def with_filter(project, smudge):
    """As Git LFS does, it stores other bytes than the working tree has."""
    for key, value in {"clean": "tr a-z A-Z", "smudge": smudge, "required": "true"}.items():
        project.git("config", f"filter.big.{key}", value)
    project.write(".gitattributes", "*.big filter=big\n")
    project.write("old.big", "old\n")
    project.commit("A filter")


def test_filters_apply_in_a_worktree_and_make_nothing_look_changed(project):
    with_filter(project, "tr A-Z a-z")
    give(project, f"echo new > new.big; {DONE}", verify="grep old old.big")
    assert project.run("--isolate").code == 0
    commit = project.items()["001"]["commit"]
    assert project.git("show", "--format=", "--name-only", commit) == "new.big"
    assert (project.git("show", "HEAD:new.big"), project.read("new.big")) == ("NEW", "new\n")


def test_a_rollback_that_fails_halts_the_run_before_the_next_item(project):
    with_filter(project, "false")
    give(project, f"{RECORD}; echo half > old.big; echo RAUF_BLOCKED:no", "001", "002")
    assert project.run().code == 1
    assert sessions(project) == ["001"] and project.item_commits() == []
    saved = project.git("for-each-ref", "--format=%(refname)", "refs/rauf/saved")
    assert project.git("show", f"{saved}:old.big") == "HALF"
