"""Files as editors, other programs and slips of the hand leave them."""

import json

import pytest

from projects import clock
from tests.support.project import item

BACKLOG = ".rauf/backlog.json"


@pytest.fixture(autouse=True)
def inside(project, monkeypatch):
    monkeypatch.chdir(project.path)


def warned(rauf, code):
    findings = rauf("backlog", "validate", "--json").json["findings"]
    return [finding["itemId"] for finding in findings if finding["code"] == code]


@pytest.mark.parametrize(
    ("indent", "newline", "encoding"),
    [(2, "\r\n", "utf-8-sig"), (4, "\n", "utf-8"), ("\t", "\r\n", "utf-8")],
)
def test_an_edit_changes_only_its_own_line(project, rauf, indent, newline, encoding):
    project.set_items(item("001", description="Two\n  lines"), item("002"))
    for name in (BACKLOG, ".rauf.json"):
        text = json.dumps(project.read_json(name), indent=indent) + "\n"
        (project.path / name).write_text(text, encoding, newline=newline)
    project.commit("Save in another editor")
    assert rauf("backlog", "edit", "002", "--priority", "1").code == 0
    assert rauf("profile", "set", "maxIterations", "7").code == 0
    assert project.git("diff", "--numstat") == f"1\t1\t.rauf.json\n1\t1\t{BACKLOG}"


@pytest.mark.parametrize(
    ("slip", "message"),
    [
        ('"notes": "x", "notes": "y"', 'a second key "notes" at line 8'),
        ('"weight": NaN', "expected value at line 8"),
        (r'"notes": "cut \ud83d"', "half of a character at line 8"),
        ('"extra": ' + "[" * 300 + "]" * 300, "more than 200 levels deep at line 8"),
        (r'"model": "a\u0000"', "model in item 001 holds a NUL"),
    ],
    ids=["repeated key", "NaN", "surrogate", "nesting", "NUL"],
)
def test_what_could_not_be_written_back_or_passed_on_is_named(project, rauf, slip, message):
    project.set_items(item("001"))
    text = project.read(BACKLOG).replace('"type"', f'{slip}, "type"')
    project.write(BACKLOG, text)
    assert message in rauf("backlog", "add", "--title", "More").err
    assert project.read(BACKLOG) == text


def test_a_nul_is_refused_wherever_it_would_reach_a_program(project, rauf):
    project.set_items(item("b", acceptanceCriteria=["$ true\0"]))
    assert "acceptanceCriteria.0 in item b holds a NUL" in rauf("backlog", "list").err
    project.set_verify("true\0")
    assert "profile.verify holds a NUL" in rauf("profile", "show").err


@pytest.mark.parametrize("control", ["\0", "\n", "\x1b[2J", "\u202e"])
def test_an_id_holds_only_what_can_be_printed_and_typed(project, rauf, control):
    project.set_items(item(f"a{control}b", "Title"))
    assert "a line break or a control character" in rauf("backlog", "list").err


def test_package_json_may_repeat_a_key_as_npm_allows(project, rauf):
    project.write("package.json", '{"//": "a", "//": "b", "scripts": {"test": "jest"}}')
    assert "npm" in rauf("profile", "detect").out


def test_any_space_may_follow_the_dollar_sign(project, rauf):
    signs = {"1": "$\xa0", "2": "$\t", "3": " $  "}
    project.set_items(*(item(n, acceptanceCriteria=[f"{s}true"]) for n, s in signs.items()))
    assert warned(rauf, "NO_RUNNABLE_CHECK") == warned(rauf, "COMMAND_NOT_RUN") == []
    project.write("a.json", r'[{"title": "Imported", "acceptanceCriteria": ["$\trm x"]}]')
    [new] = rauf("backlog", "import", "a.json", "--json").json["items"]
    assert new["acceptanceCriteria"] == ["Run: rm x"]


def test_a_criterion_that_only_looks_like_a_command_is_pointed_out(project, rauf):
    slips = [
        "$pytest",
        "`$ pytest` passes",
        "`pytest -q`",
        "- $ make",
        "\u200b$ make",
        "\uff04 make",
    ]
    prose = ["$5 is charged", "$HOME is respected", "`slug()` is tested", "Prices show a $ sign"]
    project.set_items(*(item(text, acceptanceCriteria=["$ true", text]) for text in slips + prose))
    assert warned(rauf, "COMMAND_NOT_RUN") == slips
    assert "will not run" in rauf("backlog", "add", "--title", "New", "--ac", "$pytest").err
    assert "will not run" in rauf("backlog", "edit", "001", "--ac", "$make").err


def test_a_date_that_cannot_be_read_is_named_and_not_taken_for_old(project, rauf):
    dates = ["2020-03-04 05:06", " 2020-03-04t05:06:07z", "20200304T050607Z", "03/04/2020"]
    project.set_items(*(item(str(n), status="done", completedAt=d) for n, d in enumerate(dates)))
    assert warned(rauf, "BAD_DATE") == ["3"]
    swept = rauf("backlog", "sweep", "--min-age-days", "7", "--yes", "--json").json
    assert (swept["archivedIds"], swept["archivedMonths"]) == (["0", "1", "2"], ["2020-03"])
    project.write_json("a.json", [{"title": "Old", "status": "done", "completedAt": dates[3]}])
    imported = rauf("backlog", "import", "a.json", "--json").json
    assert dates[3] in imported["warnings"][0] and clock.parse(imported["items"][0]["completedAt"])


def test_colour_codes_hide_no_task(project, rauf):
    project.write("a.md", "\x1b[32m- [ ] First\x1b[0m\n- [ ] Second\n")
    items = rauf("backlog", "import", "a.md", "--json").json["items"]
    assert [entry["title"] for entry in items] == ["First", "Second"]


def test_a_block_is_found_among_bare_carriage_returns(project, rauf):
    path = project.path / "CLAUDE.md"
    path.write_bytes(b"Mine\r<!-- rauf:start -->\rOld\r<!-- rauf:end -->\r")
    assert rauf("update").code == 0
    assert path.read_bytes().count(b"rauf:start") == 1 and b"Old" not in path.read_bytes()
