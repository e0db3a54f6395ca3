import pytest

from projects.run_lock import run_lock


@pytest.mark.parametrize("data", [None, b"", b"no newline", b"\xef\xbb\xbfa\r\n\r\n", b"caf\xe9\n"])
def test_uninstall_gives_the_original_bytes_back(rauf, repo, snapshot, data):
    for name in () if data is None else ("CLAUDE.md", "AGENTS.md", ".gitignore"):
        (repo.path / name).write_bytes(data)
    before = snapshot(repo.path)
    assert rauf("install", repo.path).code == 0
    repo.write(".rauf/runs/1/prompt.md", "")

    assert rauf("uninstall", repo.path, "--yes", "--no-keep-data").code == 0

    assert snapshot(repo.path) == before and not (repo.path / ".rauf").exists()


@pytest.mark.parametrize(("link", "file"), [("CLAUDE.md", "AGENTS.md"), ("AGENTS.md", "CLAUDE.md")])
def test_linked_instruction_files_get_one_block_and_stay_linked(rauf, repo, link, file):
    repo.write(file, "Mine.\n")
    (repo.path / link).symlink_to(file)
    rauf("install", repo.path)
    assert repo.read(file).count("## rauf") == 1

    rauf("uninstall", repo.path, "--yes")
    assert (repo.path / link).is_symlink() and repo.read(file) == "Mine.\n"


@pytest.mark.parametrize("flags", [[], ["--keep-data"]])
def test_data_saved_work_and_the_users_text_stay(rauf, repo, flags):
    rauf("install", repo.path)
    repo.write(".rauf/RAUF.md", repo.read(".rauf/RAUF.md") + "Use tabs.\n")
    repo.write(".rauf/REVIEW.md", "My own review.\n")
    repo.write(".rauf/runs/1/prompt.md", "A prompt.")
    repo.commit("Install")
    repo.git("update-ref", "refs/rauf/saved/001", "HEAD")

    result = rauf("uninstall", repo.path, "--yes", *flags)

    assert "kept in 1 ref" in result.err and repo.git("for-each-ref", "refs/rauf")
    assert not (repo.path / ".rauf.json").exists()
    assert repo.read(".rauf/RAUF.md").endswith("Use tabs.\n")
    assert "RAUF_DONE" not in repo.read(".rauf/RAUF.md")
    assert repo.read(".rauf/REVIEW.md") == "My own review.\n"
    assert repo.items() == {} and repo.read(".rauf/progress.md")
    assert repo.read(".rauf/runs/1/prompt.md") and "??" not in repo.git("status", "--short")


def test_uninstall_needs_a_yes_and_a_quiet_tree(rauf, project, snapshot):
    before = snapshot(project.path)
    assert "--yes" in rauf("uninstall", project.path).err
    with run_lock(project.layout):
        refused = rauf("uninstall", project.path, "--yes", "--json")
    assert refused.json["error"]["code"] == "LOCK_CONFLICT"
    assert snapshot(project.path) == before
