from tests.support.project import item


def test_a_deleted_id_is_not_reused(project, backlog):
    project.set_items(item("001"), item("002"))
    assert backlog("delete", "002", "--yes", "--json").json == {"deleted": "002", "strandedIds": []}
    assert backlog("add", "--title", "A").out == "003\n"
    assert list(project.items()) == ["001", "003"]


def test_dependants_of_an_unfinished_item_are_named(project, backlog):
    project.set_items(item("001"), item("002", dependsOn=["001"]))
    assert "002" in backlog("delete", "001", "--yes").err
    assert backlog("validate").code == 1


def test_a_done_item_still_satisfies_its_dependants(project, backlog):
    project.set_items(item("001", dependsOn=["002"]), item("002", status="done"))
    assert backlog("delete", "002", "--yes").err == ""
    assert backlog("validate").code == 0
    assert backlog("add", "--title", "A").out == "003\n"


def test_it_needs_confirmation(project, backlog):
    project.set_items(item("001"))
    assert "--yes" in backlog("delete", "001").err
    assert list(project.items()) == ["001"]


def test_a_shared_id_is_refused(project, backlog):
    project.set_items(item("001", "A"), item("001", "B"))
    assert "More than one" in backlog("delete", "001", "--yes").err
    assert len(project.read_json(".rauf/backlog.json")["items"]) == 2
