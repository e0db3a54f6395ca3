from loops.watching.log import LogReader, log_tail
from tests.watching.files import append


def test_log_shows_its_end(project, rauf):
    append(project.layout.log, *(f"line {n} {'x' * 100}\r\n" for n in range(12_000)))
    lines = rauf("log", project.path).out.splitlines()
    assert len(lines) == 20 and lines[-1].startswith("line 11999")
    assert rauf("log", project.path, "--tail", "500", "--json").json[0].startswith("line 11500 ")
    assert rauf("log", project.path, "--tail", "0", "--json").json == []
    assert len(log_tail(project.layout.log, 10**9)) == 10_000


def test_log_text_cannot_steer_the_terminal(project, rauf):
    project.layout.log.write_bytes(b"a\x1b[2Jb \xff\n")
    assert rauf("log", project.path).out == "ab \ufffd\n"


def test_no_log_yet(project, rauf):
    assert rauf("log", project.path, "--json").json == []
    assert "empty" in rauf("log", project.path).out


def test_follow_prints_new_lines(project):
    append(project.layout.log, "old\n")
    process = project.start("log", "-f")
    assert process.stdout.readline() == "old\n"
    append(project.layout.log, "new\n")
    assert process.stdout.readline() == "new\n"


def test_the_reader_waits_for_whole_lines_and_survives_replacement(tmp_path):
    path = tmp_path / "rauf.log"
    reader = LogReader(path)
    append(path, "one\ntw")
    assert reader.read() == ["one"]
    append(path, "o\n")
    assert reader.read() == ["two"]
    path.rename(tmp_path / "old")
    append(path, "a fresh log\n")
    assert reader.read() == ["a fresh log"]


def test_progress(project, rauf):
    assert rauf("progress", project.path).out == "# Progress\n"
    assert rauf("progress", project.path, "--json").json == {"content": "# Progress\n"}
    project.layout.progress.unlink()
    assert rauf("progress", project.path, "--json").json == {"content": None}
