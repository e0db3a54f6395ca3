"""The wheel as users get it, and the two ways to start a command."""

import os
import re
import subprocess
import sys
import sysconfig
import zipfile
from importlib import metadata
from pathlib import Path

import pytest
from packaging.requirements import Requirement

from tests.support.project import RAUF, Project, item
from tests.support.server import Server

CHECKOUT = Path(__file__).parents[1]
PACKAGES = ("rauf_site", "loops", "backlog", "projects")
SERVER_LIBRARIES = {"twisted", "daphne", "ninja", "channels", "huey"}
AGENT = "echo hello > hello.txt; echo RAUF_DONE"


def run(*command, cwd=None):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True, timeout=150)
    assert done.returncode == 0, done.stdout + done.stderr
    return done


@pytest.fixture(scope="module")
def wheel(tmp_path_factory):
    folder = tmp_path_factory.mktemp("dist")
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", folder, cwd=CHECKOUT)
    return next(folder.glob("*.whl"))


@pytest.fixture(scope="module")
def installed_rauf(wheel, tmp_path_factory):
    """In a venv that has only what the wheel declares, linked from the tests' own."""
    venv = tmp_path_factory.mktemp("venv")
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    pip = (sys.executable, "-m", "pip", "--isolated", "--python", venv / "bin/python")
    run(*pip, "install", "--no-index", "--no-deps", "--no-compile", wheel)
    site = Path(sysconfig.get_path("purelib", "venv", {"base": venv}))
    for library in required_by(next(metadata.distributions(name="rauf", path=[str(site)]))):
        for top in {path.parts[0] for path in library.files} - {"..", "__pycache__"}:
            if not (site / top).exists():
                (site / top).symlink_to(library.locate_file(top))
    return venv / "bin/rauf"


def required_by(distribution, extras=()):
    for needed in map(Requirement, distribution.requires or ()):
        if not needed.marker or any(needed.marker.evaluate({"extra": e}) for e in ("", *extras)):
            library = metadata.distribution(needed.name)
            yield library
            yield from required_by(library, needed.extras)


def test_the_wheel_holds_every_file_of_the_packages_and_no_other(wheel):
    tracked = run("git", "ls-files", *PACKAGES, cwd=CHECKOUT).stdout.splitlines()
    packed = {name for name in zipfile.ZipFile(wheel).namelist() if ".dist-info/" not in name}
    assert "projects/install/templates/RAUF.md" in packed
    assert {name for name in tracked if (CHECKOUT / name).exists()} <= packed
    assert {name.partition("/")[0] for name in packed} == set(PACKAGES)


def test_the_installed_command_works_beside_packages_named_like_its_own(installed_rauf, tmp_path):
    project = Project(tmp_path)
    for name in PACKAGES:
        project.write(f"{name}/__init__.py", "raise SystemExit('the wrong package')\n")
    project.git("init", "-q")
    project.commit("Start")

    run(
        installed_rauf,
        "install",
        "--yes",
        "--test-cmd",
        "test -f projects/__init__.py",
        cwd=tmp_path,
    )
    project.set_agent(AGENT)
    proof = "$ grep hello hello.txt"
    run(installed_rauf, "backlog", "add", "--title", "Greet", "--ac", proof, cwd=tmp_path)
    run(installed_rauf, "loop", "run", cwd=tmp_path)

    assert "RAUF_DONE" in project.read(".rauf/RAUF.md")
    assert project.item_commits() == ["[rauf] 001: Greet"]
    assert project.git("status", "--porcelain") == ""


def test_the_installed_command_serves_the_dashboard(installed_rauf, tmp_path):
    server = Server(tmp_path / "root")
    server.project("shop")
    server.start(command=(installed_rauf, "server", "start", "--no-open"))
    try:
        page = server.get("/")
        assert (page.status_code, "shop" in page.text) == (200, True)
        assets = re.findall(r'(?:href|src)="(/static/[^"]+)"', page.text)
        assert {".css", ".js"} <= {Path(asset.partition("?")[0]).suffix for asset in assets}
        for path in (*assets, "/projects/shop/", "/api/docs"):
            assert server.get(path).status_code == 200, path
    finally:
        server.stop()


def test_no_command_imports_the_server_libraries():
    program = (
        "import sys; from rauf_site.cli import main\n"
        "sys.argv = ['rauf', 'version']; main()\n"
        "from django.core.management import get_commands, load_command_class\n"
        "for name, app in get_commands().items():\n"
        "    if name.startswith('rauf_'):\n"
        "        load_command_class(app, name).create_parser('rauf', name)\n"
        "print(*sys.modules)"
    )
    modules = set(run(sys.executable, "-P", "-c", program).stdout.split())
    assert "loops.management.commands.rauf_loop" in modules
    assert not modules & SERVER_LIBRARIES


@pytest.mark.parametrize("command", ["loop run", "status", "backlog list"])
def test_working_a_backlog_imports_no_server_library(command, project):
    project.set_agent(AGENT)
    project.set_items(item("001"))
    python, *rest = RAUF
    report = run(python, "-X", "importtime", *rest, *command.split(), cwd=project.path).stderr
    modules = set(re.findall(r"(?m)\| +(\w+)[\w.]*$", report))
    assert "django" in modules
    assert not modules & SERVER_LIBRARIES


@pytest.mark.parametrize("with_path", [True, False])
def test_manage_py_rauf_loop_works_the_backlog(with_path, project):
    project.set_agent(AGENT)
    project.set_items(item("001"))
    path, cwd = ([project.path], os.environ["HOME"]) if with_path else ([], project.path)
    run(sys.executable, CHECKOUT / "manage.py", "rauf_loop", *path, cwd=cwd)
    assert project.item_commits() == ["[rauf] 001: Item 001"]
