import pytest

from backlog.archive import archived_ids
from backlog.store import Store
from projects import clock
from tests.support.project import item

MAY = item("002", status="done", completedAt="2026-05-31T23:00:00-08:00", own="kept")
JUNE = item("003", status="done", completedAt="2026-06-01T10:00:00.000Z", unverified=True)
WAITING = item("001", dependsOn=["002", "003"])


@pytest.fixture(autouse=True)
def items(project):
    project.set_items(WAITING, MAY, JUNE)


def satisfied(project):
    return archived_ids(project.layout, Store(project.layout).read())


def test_sweep_list_and_view(project, backlog):
    result = backlog("sweep", "--yes", "--json").json
    assert (result["archivedCount"], result["archivedMonths"]) == (2, ["2026-05", "2026-06"])
    assert project.items() == {"001": WAITING}
    assert project.read_json(".rauf/archive/2026-05.json") == {"month": "2026-05", "items": [MAY]}
    assert backlog("archive", "list", "--json").json == [
        {"month": "2026-05", "count": 1},
        {"month": "2026-06", "count": 1},
    ]
    assert "done (unverified)" in backlog("archive", "view", "2026-06").out
    assert "done (unverified)" in backlog("show", "003").out


@pytest.mark.parametrize("purge", [None, [], ["--month", "2026-06"]])
def test_swept_and_purged_items_satisfy_dependants_and_keep_their_ids(project, backlog, purge):
    backlog("sweep", "--yes")
    if purge is not None:
        result = backlog("archive", "purge", "--yes", "--json", *purge)
        assert result.json["purgedMonths"] == (["2026-06"] if purge else ["2026-05", "2026-06"])
        assert len(backlog("archive", "list", "--json").json) == (1 if purge else 0)
    assert satisfied(project) == {"002", "003"}
    assert backlog("validate").code == 0
    assert backlog("add", "--title", "A", "--depends-on", "003").out == "004\n"


def test_a_dry_run_or_a_missing_yes_changes_nothing(project, backlog):
    assert "Would archive 002, 003" in backlog("sweep", "--dry-run").out
    assert backlog("sweep").code == 2
    assert len(project.items()) == 3 and not project.layout.archive_dir.exists()


def test_the_minimum_age(project, backlog):
    project.set_items(MAY, item("003", status="done", completedAt=clock.stamp()))
    assert backlog("sweep", "--yes", "--min-age-days", "-1").code == 2
    backlog("sweep", "--yes", "--min-age-days", "1")
    assert list(project.items()) == ["003"]


def test_an_odd_time_goes_under_this_month(project, backlog):
    project.set_items(item("001", status="done", completedAt="../../x"))
    assert backlog("sweep", "--yes", "--json").json["archivedMonths"] == [f"{clock.now():%Y-%m}"]


def test_a_sweep_that_was_cut_off_leaves_no_duplicate(project, backlog):
    project.write_json(".rauf/archive/2026-05.json", {"month": "2026-05", "items": [MAY]})
    backlog("sweep", "--yes")
    assert project.read_json(".rauf/archive/2026-05.json")["items"] == [MAY]
    assert list(project.items()) == ["001"]


def test_an_item_in_the_backlog_outranks_its_archived_namesake(project, backlog):
    backlog("sweep", "--yes")
    project.set_items(WAITING, item("002"))
    assert satisfied(project) == {"003"}


def test_a_pending_item_is_not_swept_with_its_done_namesake(project, backlog):
    project.set_items(MAY, item("002"))
    assert backlog("sweep", "--yes", "--json").json["archivedCount"] == 0


def test_a_broken_month_is_named_and_not_overwritten(project, backlog):
    project.write(".rauf/archive/2026-05.json", "{")
    assert "2026-05.json" in backlog("sweep", "--yes").err
    assert len(project.items()) == 3 and project.read(".rauf/archive/2026-05.json") == "{"


def test_months_that_are_not_there(project, backlog):
    backlog("sweep", "--yes")
    assert "no month 2020-01" in backlog("archive", "view", "2020-01").err
    for month in ("../backlog", ""):
        assert "not a month" in backlog("archive", "purge", "--yes", "--month", month).err
    assert backlog("archive", "purge", "--yes", "--month", "2020-01").code == 0
    assert backlog("archive", "purge").code == 2
    assert len(backlog("archive", "list", "--json").json) == 2
