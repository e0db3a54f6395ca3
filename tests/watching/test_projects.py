import pytest

from tests.support.project import Project, item


@pytest.fixture
def root(tmp_path):
    names = ("fine", "hidden", "bad-marker", "bad-backlog")
    made = {name: Project.create(tmp_path / name, commit=False, init=False) for name in names}
    made["fine"].set_items(item("001", status="done"), item("002"))
    made["hidden"].set_options(ignoreInTool=True)
    made["bad-marker"].write(".rauf.json", "{")
    made["bad-backlog"].write(".rauf/backlog.json", "[]")
    return tmp_path


def test_list(root, rauf):
    found = rauf("projects", "list", "--root", root, "--json").json
    assert [project["id"] for project in found["projects"]] == ["bad-backlog", "fine"]
    text = rauf("projects", "--root", root).out
    assert "fine" in text and "not valid JSON" in text and "1 project hidden" in text


def test_a_broken_project_breaks_nothing_else(root, rauf):
    result = rauf("projects", "status", "--root", root)
    _, bad_backlog, bad_marker, fine = result.out.splitlines()
    assert result.code == 0 and "1 of 2 done, 1 pending" in fine
    assert "should be a JSON object" in bad_backlog and "not valid JSON" in bad_marker
    listed = rauf("projects", "status", "--root", root, "--json").json
    assert "error" in listed[1] and listed[2]["status"]["loopState"] == "IDLE"


def test_an_empty_or_missing_root(tmp_path, rauf):
    assert "No projects" in rauf("projects", "status", "--root", tmp_path).out
    assert rauf("projects", "--root", tmp_path / "nowhere").code == 2


def test_the_root_is_the_flags_then_the_variables_then_the_configs(rauf, home, monkeypatch):
    for name in ("configured", "variable", "flag"):
        (home / name).mkdir()
    monkeypatch.chdir(home)
    assert f"in {home}." in rauf("projects").out
    rauf("config", "set", "rootDirectory", "configured")
    assert "configured" in rauf("projects").out
    monkeypatch.setenv("RAUF_ROOT", "variable")
    assert "variable" in rauf("projects").out and "flag" in rauf("--root", "flag", "projects").out
