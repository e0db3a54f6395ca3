"""Reading one file again and again."""

import json
from pathlib import Path

import pytest

from backlog.document import Backlog
from projects.errors import RaufError


def parse(source, *titles):
    common = {"type": "chore", "priority": 2, "status": "pending"}
    items = [{"id": str(n), "title": title, **common} for n, title in enumerate(titles)]
    return Backlog.parse(json.dumps({"items": items}).encode(), Path(source))


def test_only_the_items_that_changed_are_checked_again(tmp_path):
    first, second = parse(tmp_path, "A", "B"), parse(tmp_path, "A", "C", "D")
    assert [item.title for item in second.items] == ["A", "C", "D"]
    assert second.items[0] is first.items[0]
    assert [item.title for item in parse(tmp_path, "A").items] == ["A"]


def test_an_edit_that_was_not_stored_does_not_reach_the_next_reader(tmp_path):
    parse(tmp_path, "A").change("0", title="B")
    again = parse(tmp_path, "A")
    assert (again.get("0").title, again.stored_item("0")["title"]) == ("A", "A")


def test_an_item_that_has_gone_bad_is_refused(tmp_path):
    parse(tmp_path, "A", "B")
    with pytest.raises(RaufError, match="in item 1"):
        parse(tmp_path, "A", "")
