import json

import pytest

from backlog.greenfield import init_project
from projects.profiles.presets import STACKS
from tests.support.project import Project


@pytest.fixture
def new(tmp_path):
    return Project(tmp_path.resolve() / "deep" / "shop")


@pytest.mark.parametrize("stack", STACKS)
def test_init_leaves_a_committed_project_that_is_up_to_date(rauf, new, stack):
    result = rauf("init", new.path, "--stack", stack)

    assert result.code == 0 and ("NO CHECKS" in result.err) == (stack == "custom")
    assert new.read_json(".rauf.json")["profile"]["stack"] == stack
    assert new.git("status", "--short") == "" and new.git("rev-list", "--count", "HEAD") == "1"
    assert new.read("CLAUDE.md") == "@AGENTS.md\n"
    assert rauf("update", new.path, "--check").code == 0


def test_flags_reach_the_files(rauf, new):
    flags = ["--name", "Shop", "--description", "Sells {{projectName}}.", "--agent", "codex"]
    rauf("init", new.path, *flags, "--test-cmd", "make test")

    assert new.read("AGENTS.md").startswith("# Shop\n\nSells {{projectName}}.\n")
    assert new.read_json(".rauf/backlog.json")["project"] == "Shop"
    assert new.read_json(".rauf.json")["profile"]["verify"] == "make test"
    assert not (new.path / "CLAUDE.md").exists()


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("plan.md", "\ufeff- [ ] [feature] Cart\r\n- [ ] [bug] Totals\r\n"),
        ("plan.json", json.dumps([{"title": "Cart"}, {"title": "Totals", "type": "bug"}])),
    ],
)
def test_a_seed_is_previewed_and_then_imported(rauf, new, home, name, text):
    (home / name).write_text(text)
    command = ("init", new.path, "--seed", home / name, "--json")

    preview = rauf(*command, "--dry-run").json
    assert not new.path.parent.exists()

    assert rauf(*command).json == preview
    items = [(item["type"], item["title"]) for item in new.items().values()]
    assert items == [("feature", "Cart"), ("bug", "Totals")]
    assert new.git("status", "--short") == ""


def test_items_and_requirements_can_be_given_directly(new):
    seed = [{"title": "Cart", "acceptanceCriteria": ["$ make cart"]}]
    init_project(new.path, requirements="Works offline.", seed=seed)
    assert new.items()["001"]["acceptanceCriteria"] == ["$ make cart"]
    assert "## Requirements\n\nWorks offline." in new.read("AGENTS.md")


def test_a_failed_first_commit_loses_nothing(rauf, new, home):
    (home / ".gitconfig").write_text("[user]\nuseConfigOnly = true\n")
    result = rauf("init", new.path)
    assert result.code == 0 and "then `git commit`" in result.err and new.items() == {}


@pytest.mark.parametrize("text", [None, "{"])
def test_a_bad_seed_creates_nothing(rauf, new, home, text):
    if text:
        (home / "plan.json").write_text(text)
    result = rauf("init", new.path, "--seed", home / "plan.json")
    assert result.code == 2 and "plan.json" in result.err and not new.path.parent.exists()


def test_a_directory_in_use_is_refused(rauf, new, project, snapshot):
    new.write("notes.txt", "Mine.")
    assert "rauf install" in rauf("init", new.path).err
    assert snapshot(new.path) == {"notes.txt": b"Mine."}
    assert rauf("init", project.path, "--json").json["error"]["code"] == "ALREADY_INSTALLED"


def test_what_a_seed_leaves_out_is_named(new):
    report = init_project(new.path, seed=[{"title": "Cart"}, {"id": "nameless", "title": ""}])
    assert len(new.items()) == 1 and any("Left out" in warning for warning in report.warnings)


def test_a_path_below_a_file_is_refused(rauf, home):
    (home / "notes").write_text("Mine.")
    for flags in ((), ("--dry-run",)):
        result = rauf("init", home / "notes/deep/shop", *flags)
        assert result.code == 2 and "notes is a file" in result.err


def test_a_project_outside_the_root_is_pointed_out(rauf, new, home):
    assert "not in the root" in rauf("init", new.path, "--dry-run", "--root", home).err
    assert "root" not in rauf("init", new.path, "--dry-run", "--root", new.path.parent).err
