import pytest

from loops.housekeeping import prune_old
from loops.records.runs import run_ids
from projects.run_lock import run_lock
from tests.support.project import Project, item
from tests.watching.files import ago, write_run

WANTED, ORPHAN = (f"refs/rauf/saved/20200101-000000-000/{name}" for name in ("001-1", "002-1"))


def runs(project, *ages):
    return [write_run(project.layout, started=ago(days=age)) for age in ages]


def refs(project):
    return project.git("for-each-ref", "--format=%(refname)", "refs/rauf").split()


@pytest.fixture
def prune(project, rauf):
    project.set_items(item("001", savedWork=WANTED))
    for ref in (WANTED, ORPHAN):
        project.git("update-ref", ref, "HEAD")
    return lambda *flags: rauf("prune", project.path, *flags)


def test_keeps_thirty_days_and_the_newest_fifty(project):
    assert prune_old(project.layout) == []
    old = runs(project, *range(90, 38, -1))
    assert prune_old(project.layout) == old[:2]
    recent = runs(project, *(n / 2 for n in range(55, 0, -1)))
    prune_old(project.layout)
    assert run_ids(project.layout) == recent


def test_older_than_spares_only_the_newest_run(project, prune):
    ids = runs(project, 20, 10, 3, 2)
    other = project.write(".rauf/runs/notes/mine.txt", "")
    assert prune("--older-than", "5", "--dry-run", "--json").json["runs"] == ids[:2]
    assert run_ids(project.layout) == ids
    assert "Removed the records of 3 runs" in prune("--older-than", "0").out
    assert run_ids(project.layout) == ids[3:] and other.exists()


def test_saved_work_is_only_listed(project, prune):
    text = prune("--yes").out
    assert ORPHAN in text and "item 001 will get it back" in text
    assert refs(project) == [WANTED, ORPHAN]


def test_saved_work_goes_on_request_unless_an_item_wants_it(project, prune):
    assert prune("--saved-work").code == 2
    assert "Would delete" in prune("--saved-work", "--dry-run").out
    assert prune("--saved-work", "--yes", "--older-than", "36000").code == 0
    assert refs(project) == [WANTED, ORPHAN]
    result = prune("--saved-work", "--yes", "--json").json
    assert [work["ref"] for work in result["deletedWork"]] == [ORPHAN]
    assert refs(project) == [WANTED]


@pytest.mark.parametrize("place", ["backlog", "project", "worktree"])
def test_work_wanted_elsewhere_in_the_repository_stays(project, prune, tmp_path, place):
    wanting = item("007", savedWork=ORPHAN)
    if place == "backlog":
        project.write_json("plans/backlog.json", {"items": [wanting]})
    elif place == "project":
        Project.create(project.path / "web", commit=False, init=False).set_items(wanting)
    else:
        project.git("worktree", "add", "-q", str(tmp_path / "other"))
        Project(tmp_path / "other").set_items(wanting)
    assert prune("--saved-work", "--yes").code == 0
    assert refs(project) == [WANTED, ORPHAN]


def test_nothing_is_deleted_beside_a_live_run_or_an_unreadable_backlog(project, prune):
    with run_lock(project.layout):
        assert "Another run" in prune("--saved-work", "--yes").err
    project.write("plans/backlog.json", "{")
    assert "not valid JSON" in prune("--saved-work", "--yes").err
    assert refs(project) == [WANTED, ORPHAN]


@pytest.mark.parametrize("days", ["-1", "week", "9" * 20])
def test_a_bad_age(prune, days):
    assert prune("--older-than", days).code == 2
