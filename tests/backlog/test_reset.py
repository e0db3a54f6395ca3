import pytest

from backlog.archive import archived_ids
from backlog.store import Store
from projects.install.templates import template
from tests.support.project import item


@pytest.fixture(autouse=True)
def after_a_run(project):
    done = item("001", status="done", completedAt="2026-05-01T00:00:00.000Z")
    project.set_items(done, item("002", status="in_progress"), item("003", status="blocked"))
    for name in ("state.json", "DONE", "CANCEL", "rauf.log", "progress.md"):
        project.write(f".rauf/{name}", "old")


def archived(project, name):
    return [path.read_text() for path in project.layout.archive_dir.glob(f"*-{name}")]


def test_reset(project, backlog):
    assert backlog("reset", "--yes", "--json").json == {
        "sweptCount": 1,
        "sweptMonths": ["2026-05"],
        "stalledResetCount": 1,
        "stateCleared": True,
        "doneCleared": True,
        "cancelCleared": True,
        "backlogCleared": False,
        "progressArchived": False,
        "logArchived": False,
    }
    assert project.statuses() == {"002": "pending", "003": "blocked"}
    assert not project.layout.state.exists() and project.read(".rauf/progress.md") == "old"


def test_clear_keeps_a_copy_of_everything(project, backlog):
    copy = backlog("reset", "--yes", "--clear", "--json").json["unfinishedCopy"]
    assert project.items() == {} and project.read_json(".rauf/backlog.json")["project"] == "test"
    assert [entry["id"] for entry in project.read_json(copy)["items"]] == ["002", "003"]
    assert project.read(".rauf/progress.md") == template("progress.md")
    assert archived(project, "rauf.log") == ["old"]
    backlog("reset", "--yes", "--clear")
    assert sorted(archived(project, "progress.md")) == sorted(["old", template("progress.md")])


def test_clear_starts_a_cycle_that_owes_nothing_to_the_last(project, backlog):
    backlog("delete", "003", "--yes")
    backlog("reset", "--yes", "--clear")
    assert "no item 001" in backlog("add", "--title", "A", "--depends-on", "001").err
    assert backlog("add", "--title", "A").out == "001\n"
    for status in ("in_progress", "done"):
        backlog("edit", "001", "--status", status)
    backlog("sweep", "--yes")
    assert archived_ids(project.layout, Store(project.layout).read()) == {"001"}
    assert backlog("show", "001", "--json").json["title"] == "A"


@pytest.mark.parametrize(
    ("flag", "kept", "moved"),
    [("--keep-progress", "progress.md", "rauf.log"), ("--keep-log", "rauf.log", "progress.md")],
)
def test_keep_flags(project, backlog, flag, kept, moved):
    backlog("reset", "--yes", "--clear", flag)
    assert project.read(f".rauf/{kept}") == "old"
    assert (archived(project, kept), archived(project, moved)) == ([], ["old"])


def test_refusals(project, backlog, start_run):
    assert "--yes" in backlog("reset").err
    journal = project.write(project.layout.tree_dir / "journal.json", "{}")
    assert "`rauf reset`" in backlog("reset", "--yes").err
    journal.unlink()
    start_run()
    assert "Another run" in backlog("reset", "--yes").err
    assert len(project.items()) == 3 and project.layout.state.exists()
