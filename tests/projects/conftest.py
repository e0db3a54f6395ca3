import json

import pytest

from tests.support.project import Project


@pytest.fixture
def repo(tmp_path):
    """An empty repository that rauf has not been installed in."""
    repo = Project(tmp_path.resolve() / "my répo")
    repo.path.mkdir()
    repo.git("init", "-q")
    return repo


@pytest.fixture
def fill(repo):
    """Write files into `repo`. What is not text is written as JSON."""

    def write(files):
        for name, content in files.items():
            repo.write(name, content if isinstance(content, str) else json.dumps(content))
        return repo.path

    return write


@pytest.fixture
def snapshot():
    def take(folder):
        files = (path for path in folder.rglob("*") if path.is_file() and ".git" not in path.parts)
        return {str(path.relative_to(folder)): path.read_bytes() for path in files}

    return take
