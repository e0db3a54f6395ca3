import pytest

from loops.workspaces.diffs import read_diff
from loops.workspaces.withheld import sort_new_files


def flags(path, *lines, commands=()):
    return read_diff([f"diff --git a/{path} b/{path}", "@@ -1 +1 @@", *lines]).flags(commands)


@pytest.mark.parametrize(
    ("path", "line", "expected"),
    [
        ("tests/test_a.py", "+@pytest.mark.skip", "adds skips: tests/test_a.py"),
        ("a.test.ts", "+describe.only('x', f)", "adds skips: a.test.ts"),
        ("a_test.go", '+\tt.Skip("later")', "adds skips: a_test.go"),
        ("src/lib.rs", "+#[ignore]", "adds skips: src/lib.rs"),
        ("tests/test_a.py", "-def test_b():", "removes 1 test case"),
        ("package.json", '+    "test": "true",', "edits the checks' configuration: package.json"),
        (
            "pyproject.toml",
            '+addopts = "-k easy"',
            "edits the checks' configuration: pyproject.toml",
        ),
        ("ci/check.sh", "+exit 0", "edits the checks' configuration: ci/check.sh"),
    ],
)
def test_what_may_weaken_the_checks_is_flagged(path, line, expected):
    assert expected in flags(path, line, commands=["true && ./ci/check.sh"])


@pytest.mark.parametrize(
    ("path", "lines"),
    [
        ("tests/test_a.py", ["-def test_old():", "+def test_new():"]),
        ("tests/test_a.py", ["-@pytest.mark.skip"]),
        ("package.json", ['+    "left-pad": "1"']),
        ("pyproject.toml", ['+version = "2"']),
        ("notes.md", ["++++ b/pytest.ini", "+diff --git a/x b/pytest.ini"]),
    ],
)
def test_ordinary_changes_are_not(path, lines):
    assert flags(path, *lines) == []


@pytest.mark.parametrize(
    ("name", "content", "is_committed"),
    [
        (".env.production", "", False),
        ("config/.ENV", "", False),
        ("id_ed25519", "", False),
        ("account.json", '{"private_key": "-----BEGIN PRIVATE KEY-----\\n"}', False),
        ("web/node_modules/a.js", "", False),
        (".env.local.example", "", True),
        ("id_ed25519.pub", "", True),
        ("keys.py", 'HEADER = "-----BEGIN RSA PRIVATE KEY-----"', True),
        ("src/venv/manage.py", "", True),
    ],
)
def test_which_new_files_are_committed(tmp_path, name, content, is_committed):
    (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
    (tmp_path / name).write_text(content)
    assert sort_new_files(tmp_path, [name])[0] == [name] * is_committed
