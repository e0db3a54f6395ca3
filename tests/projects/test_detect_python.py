import subprocess

import pytest

from projects.profiles.detect import SETUP_INPUTS, detect_profile, detect_setup

PLAIN_TEST = {"tests/test_a.py": "def test_a():\n    pass\n"}
VENV = {"venv/pyvenv.cfg": "", "venv/bin/pytest": "", "venv/bin/black": ""}
PIP = "python3 -m venv venv && venv/bin/python -m pip install -q"


@pytest.mark.parametrize(
    ("files", "verify", "setup"),
    [
        ({"pyproject.toml": "[project]\nname='a'"}, "", None),
        (PLAIN_TEST, "python3 -m pytest", None),
        (
            {"requirements.txt": "# ruff\nDjango", "manage.py": "import django"},
            "python3 manage.py test",
            None,
        ),
        (
            {
                "uv.lock": "",
                "pyproject.toml": "[project.optional-dependencies]\n"
                "ci=['pytest-cov','ruff']\ngpu=['x']",
            },
            "uv run --extra ci python -m pytest && uv run --extra ci python -m ruff check .",
            "uv sync --extra ci",
        ),
        (
            {
                "pyproject.toml": "[tool.poetry.group.qa]\noptional=true\n"
                "dependencies={mypy='*',black='*'}"
            },
            "poetry run python -m mypy . && poetry run python -m black --check .",
            "poetry install --with qa",
        ),
        (
            {**VENV, **PLAIN_TEST, "requirements-dev.txt": "mypy"},
            "venv/bin/python -m pytest",
            f"{PIP} -r requirements-dev.txt pytest",
        ),
        (
            {
                **VENV,
                "pyproject.toml": "[build-system]\n[tool.black]\n"
                "[project.optional-dependencies]\ntest=['pytest']",
            },
            "venv/bin/python -m pytest && venv/bin/python -m black --check .",
            f"{PIP} -e '.[test]' black pytest",
        ),
        (
            {**VENV, "pyproject.toml": "[project]\ndependencies=['attrs>=23']"},
            "",
            f"{PIP} 'attrs>=23'",
        ),
        (
            {
                "pyproject.toml": "[dependency-groups]\ndev=['mypy','ruff']\n"
                "[tool.mypy]\nfiles=['a']\n[tool.ruff.format]"
            },
            "python3 -m mypy && python3 -m ruff check . && python3 -m ruff format --check .",
            None,
        ),
    ],
)
def test_tools_run_in_the_projects_own_environment(fill, files, verify, setup):
    folder = fill(files)
    assert (detect_profile(folder).verify, detect_setup(folder)) == (verify, setup)
    assert not setup or not SETUP_INPUTS.isdisjoint(files)


@pytest.mark.parametrize("name", ["test_a.py", "tests/test_a.py", "tests/a_test.py"])
@pytest.mark.parametrize("is_package", [False, True])
def test_the_unittest_command_really_runs_the_tests(fill, name, is_package):
    failing = "import unittest\nclass A(unittest.TestCase):\n  def test_a(self): self.fail('ran')\n"
    folder = fill({name: failing, **({"tests/__init__.py": ""} if is_package else {})})
    done = subprocess.run(
        detect_profile(folder).verify, shell=True, cwd=folder, capture_output=True
    )
    assert b"AssertionError: ran" in done.stderr
