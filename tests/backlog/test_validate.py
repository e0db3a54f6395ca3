import graphlib
from itertools import pairwise

from hypothesis import given
from hypothesis import strategies as st

from backlog.cycles import find_cycles, spell
from tests.support.project import item


def checked(item_id, **fields):
    return item(item_id, acceptanceCriteria=["$ true"], **fields)


def found(result):
    return [(f["severity"], f["code"], f.get("itemId")) for f in result.json["findings"]]


def test_a_sound_backlog(project, backlog):
    project.set_items(checked("001"), checked("002", dependsOn=["001"]))
    assert backlog("validate", "--json").json == {"valid": True, "findings": []}


def test_warnings_leave_it_valid(project, backlog):
    done = item("002", status="done", acceptanceCriteria=["Works"], dependsOn=["404"])
    project.set_items(item("001"), done)
    result = backlog("validate", "--json")
    assert result.code == 0
    assert found(result) == [
        ("warning", "MISSING_DEPENDENCY", "002"),
        ("warning", "EMPTY_AC", "001"),
        ("warning", "NO_RUNNABLE_CHECK", "001"),
    ]


def test_errors(project, backlog):
    project.set_items(
        *(checked("001"), checked("001"), checked("002", dependsOn=["404"])),
        *(checked("003", dependsOn=["004"]), checked("004", dependsOn=["003"])),
    )
    assert found(backlog("validate", "--json")) == [
        ("error", "DUPLICATE_ID", "001"),
        ("error", "MISSING_DEPENDENCY", "002"),
        ("error", "DEPENDENCY_CYCLE", "003"),
    ]
    result = backlog("validate")
    assert result.code == 1 and "003 -> 004 -> 003" in result.out


def test_spec_references_are_checked_on_request(project, backlog):
    project.write("specs/a.md", "")
    references = ["specs/a.md#part", "a.md", "specs/b.md", "../a.md", str(project.path / "specs")]
    project.set_items(checked("001", specReferences=references))
    assert backlog("validate").code == 0
    codes = [code for _, code, _ in found(backlog("validate", "--specs-dir", "specs", "--json"))]
    assert codes == ["MISSING_SPEC", "SPEC_PATH_INVALID", "SPEC_PATH_INVALID"]


def test_a_bad_field_is_a_finding_and_bad_json_an_error(project, backlog):
    project.set_items(item("001", priority=9))
    result = backlog("validate", "--json")
    assert result.code == 1 and result.json["findings"][0]["path"] == "items.0.priority"
    project.write(".rauf/backlog.json", "{")
    assert backlog("validate").code == 2


def test_a_very_long_cycle():
    [cycle] = find_cycles({str(n): [str((n + 1) % 50_000), "0"] for n in range(50_000)})
    assert len(cycle) == 50_001
    assert spell(cycle).endswith("36 -> (49,962 more) -> 49999 -> 0")


names = st.sampled_from("abcdef")


@given(st.dictionaries(names, st.lists(names, max_size=3)))
def test_cycles_are_real_and_none_is_missed(graph):
    cycles = list(find_cycles(graph))
    assert all(b in graph[a] for cycle in cycles for a, b in pairwise(cycle))
    assert all(cycle[0] == cycle[-1] for cycle in cycles)
    try:
        graphlib.TopologicalSorter(graph).prepare()
    except graphlib.CycleError:
        assert cycles
    else:
        assert not cycles
