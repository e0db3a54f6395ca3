import hashlib


def test_update_refreshes_only_raufs_text(rauf, repo, snapshot):
    rauf("install", repo.path)
    repo.write(".rauf/RAUF.md", repo.read(".rauf/RAUF.md") + "Use tabs.\n")
    repo.write(".rauf/REVIEW.md", "My own review.\n")
    (repo.path / ".rauf/progress.md").unlink()
    current = snapshot(repo.path)
    assert rauf("update", repo.path, "--check").code == 0
    for name in (".rauf/RAUF.md", "AGENTS.md"):
        repo.write(name, repo.read(name).replace("unattended", "outdated"))
    stale = snapshot(repo.path)

    checked = rauf("update", repo.path, "--check", "--json")
    assert (checked.code, checked.json["stale"], snapshot(repo.path)) == (1, True, stale)

    assert rauf("update", repo.path).code == 0
    assert snapshot(repo.path) | {".rauf.json": b""} == current | {".rauf.json": b""}
    assert rauf("update", repo.path, "--check").code == 0


def test_an_older_review_prompt_is_replaced_and_old_hashes_go(rauf, project):
    project.write(".rauf/REVIEW.md", "Old.\n")
    hashes = {"REVIEW.md": hashlib.sha256(b"Old.\n").hexdigest(), "loop.sh": "0"}
    project.write_json(".rauf.json", project.read_json(".rauf.json") | {"artifactHashes": hashes})

    rauf("update", project.path)

    assert "{{gitDiff}}" in project.read(".rauf/REVIEW.md")
    assert set(project.read_json(".rauf.json")["artifactHashes"]) == {"RAUF.md", "REVIEW.md"}


def test_older_rules_outside_the_block_are_kept_and_pointed_out(rauf, project):
    project.write(".rauf/RAUF.md", "Commit, then say RAUF_DONE.\n")
    assert "outside rauf's block" in rauf("update", project.path).err
    assert project.read(".rauf/RAUF.md").startswith("Commit, then say RAUF_DONE.\n")


def test_a_checkout_with_crlf_is_not_stale(rauf, repo, snapshot):
    rauf("install", repo.path)
    for name, data in snapshot(repo.path).items():
        (repo.path / name).write_bytes(b"\xef\xbb\xbf" + data.replace(b"\n", b"\r\n"))
    assert rauf("update", repo.path, "--check").code == 0


def test_update_needs_an_install(rauf, repo, snapshot):
    assert rauf("update", repo.path, "--json").json["error"]["code"] == "NOT_INSTALLED"
    assert snapshot(repo.path) == {}


def test_a_misspelt_placeholder_in_the_review_prompt_is_named(rauf, project):
    project.write(".rauf/REVIEW.md", "Read {{gitDif}}, then run {{verifyCommand}}.\n")
    warned = rauf("update", project.path).err
    assert "has {{gitDif}}" in warned and "has {{verifyCommand}}" not in warned
