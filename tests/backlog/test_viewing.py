from backlog.budget import estimate_iterations
from backlog.items import Item
from tests.support.project import item


def test_list_and_its_filters(project, backlog):
    project.set_items(
        item("001", status="done", unverified=True),
        item("002", type="bug", dependsOn=["001"]),
        item("003", status="blocked", needsHuman=True),
    )
    assert backlog("list").out.splitlines() == [
        "ID   STATUS             PRI  TYPE      TITLE",
        "001  done (unverified)  2    feature   Item 001",
        "002  pending            2    bug       Item 002 (after 001)",
        "003  needs human        2    feature   Item 003",
        "3 items: 1 done (unverified), 1 pending, 1 needs human",
    ]
    assert [entry["id"] for entry in backlog("list", "--type", "bug", "--json").json] == ["002"]
    assert [entry["id"] for entry in backlog("list", "--status", "done", "--json").json] == ["001"]


def test_json_gives_an_item_as_it_is_stored(project, backlog):
    unknown = {"owner": "QA", "due": None, "agentDelegation": {"strategy": "Split.", "by": [1]}}
    project.set_items(item("001", **unknown))
    assert backlog("list", "--json").json == [item("001", **unknown)]
    assert backlog("show", "001", "--json").json == item("001", **unknown, attempts=[])


def test_a_pipe_gets_all_of_a_long_list(project):
    project.set_items(*(item(f"{n:04}") for n in range(1000)))
    assert len(project.rauf("backlog", "list", "--json").json) == 1000


def test_an_empty_list_says_what_to_do(backlog):
    assert "backlog add" in backlog("list").out
    assert backlog("list", "--json").json == []


def test_show(project, backlog):
    fields = {"status": "blocked", "needsHuman": True, "blockedReason": "Which port?"}
    project.set_items(item("001", acceptanceCriteria=["$ make"], model="opus", **fields))
    shown = backlog("show", "001").out
    assert "Question\n  Which port?" in shown and "  - $ make" in shown and "opus" in shown
    assert backlog("show", "001", "--json").json["needsHuman"] is True
    assert backlog("show", "404").code == 2


def test_an_items_text_cannot_steer_the_terminal(project, backlog):
    project.set_items(item("001", "A\x1b[2J\nB", description="\x1b]0;title\x07C"))
    assert "A B" in backlog("list").out
    assert "\x1b" not in backlog("list").out + backlog("show", "001").out


def test_a_bad_item_is_named_with_its_field(project, backlog):
    project.set_items(item("001"), item("007", status="complete"))
    result = backlog("list")
    assert result.code == 2 and "items.1.status in item 007" in result.err


def estimate(*stored):
    return estimate_iterations(map(Item.model_validate, stored))


def test_the_iteration_budget():
    large = estimate(item("1", estimatedIterations=20), item("2"), item("3", status="blocked"))
    assert large.to_json() == {"cap": 37, "pending": 2, "avgIters": 10.5, "needed": 37}
    small = estimate(item("1"))
    assert small.describe() == "20 iterations (1 pending x 1 each x 1.5 + 5 = 7, raised to 20)"
    assert estimate(item("1", status="done")).cap == 0
