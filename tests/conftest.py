import os

import pytest
from hypothesis import HealthCheck, settings

from tests.support.gh import gh_server  # noqa: F401
from tests.support.project import Project, Result, scrubbed_environment

settings.register_profile(
    "quick",
    derandomize=True,
    deadline=None,
    max_examples=60,
    database=None,
    suppress_health_check=[HealthCheck.function_scoped_fixture, HealthCheck.too_slow],
)
settings.load_profile("quick")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Every test gets a temporary HOME and none of this machine's variables."""
    folder = tmp_path_factory.mktemp("home")
    env = scrubbed_environment(folder)
    for name in list(os.environ):
        if not name.startswith("PYTEST_"):
            monkeypatch.delenv(name)
    for name, value in env.items():
        monkeypatch.setenv(name, value)
    return folder


@pytest.fixture
def project(tmp_path):
    """A repository with one commit, rauf's files and an empty backlog."""
    project = Project.create(tmp_path / "project")
    yield project
    project.end_processes()


@pytest.fixture
def rauf(capsys):
    """Run a command in this process, which is quicker than `project.rauf` but no good for runs."""
    from rauf_site.cli import dispatch

    def run(*arguments):
        capsys.readouterr()
        code = 0
        try:
            dispatch([str(argument) for argument in arguments])
        except SystemExit as stop:
            code = stop.code or 0
        return Result(code, *capsys.readouterr())

    return run
