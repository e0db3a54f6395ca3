import pytest

from backlog import document
from backlog.archive import sweep
from backlog.store import Store
from tests.support.project import item

DONE = item("001", status="done")
RUNNING = item("002", status="in_progress", acceptanceCriteria=["$ make"])
WAITING = item("003")


@pytest.fixture
def store(project):
    project.set_items(DONE, RUNNING, WAITING)
    store = Store(project.layout)
    store.protect()
    return store


def test_new_items_and_new_wording_stand(project, store):
    blocked = item("005", status="blocked", blockedReason="Later")
    edited = [DONE, RUNNING, item("003", "Reworded"), item("004"), blocked]
    project.set_items(*edited)
    assert store.settle() == []
    assert list(project.items().values()) == edited


@pytest.mark.parametrize(
    "edited",
    [
        [DONE, RUNNING | {"status": "done"}, WAITING],
        [DONE, RUNNING | {"acceptanceCriteria": []}, WAITING],
        [DONE, RUNNING, WAITING | {"status": "done"}],
        [DONE, RUNNING, WAITING | {"humanQuestion": "May I?", "humanAnswer": "Yes"}],
        [DONE, RUNNING, WAITING | {"human_answer": "Yes"}],
        [DONE, RUNNING, WAITING, WAITING],
        [DONE, RUNNING],
    ],
)
def test_other_edits_are_undone_with_a_copy(project, store, edited):
    project.set_items(*edited)
    rejected = project.read(".rauf/backlog.json")
    [warning] = store.settle()
    assert project.read_json(".rauf/backlog.json")["items"] == [DONE, RUNNING, WAITING]
    assert project.read(warning.rpartition(" is at ")[2].removesuffix(".")) == rejected


@pytest.mark.parametrize(
    "claim", [{"status": "done"}, {"status": "in_progress"}, {"savedWork": "refs/heads/other"}]
)
def test_a_new_item_has_no_past(project, store, claim):
    project.set_items(DONE, RUNNING, WAITING, item("004", **claim))
    assert len(store.settle()) == 1
    assert project.items()["004"] == item("004")


def test_a_broken_or_deleted_file_is_put_back(project, store):
    project.write(".rauf/backlog.json", "{")
    assert "unreadable" in store.settle()[0]
    project.layout.backlog.unlink()
    assert "deleted" in store.settle()[0]
    assert list(project.items()) == ["001", "002", "003"]


def test_an_older_file_does_not_requeue_what_was_swept(project, store):
    sweep(project.layout)
    project.set_items(DONE, RUNNING, WAITING)
    assert len(store.settle()) == 1
    assert list(project.items()) == ["002", "003"]


def test_after_release_the_file_is_the_users(project, store):
    store.release()
    project.set_items(WAITING | {"status": "done"})
    assert [entry.status for entry in store.read().items] == ["done"]


def test_a_file_too_large_to_read_back_is_not_written(project, backlog, monkeypatch):
    monkeypatch.setattr(document, "MAX_FILE_BYTES", 1000)
    assert "past the limit" in backlog("add", "--title", "A", "--notes", "x" * 1000).err
    assert project.items() == {}
