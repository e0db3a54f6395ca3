import json

import pytest

from loops.records.runs import RunFiles
from loops.reports.attempts import item_attempts
from loops.reports.transcript import readable_transcript
from tests.support.project import item
from tests.watching.files import ago, failed, landed, write_run


@pytest.fixture
def show(project, rauf):
    project.set_items(item("001", status="done"), item("002"))
    first = write_run(project.layout, failed("001"), started=ago(days=1))
    write_run(project.layout, landed("001"))
    files = RunFiles.of(project.layout, first).attempt("attempt-1")
    files.folder.mkdir()
    files.prompt.write_text("Do it\n")
    files.output.write_text("I did \x1b[1mit\n")
    files.errors.write_text("careful\n")
    files.checks.write_text("FAILED test_a\n")
    files.diff.write_bytes(b"+line\r\n")
    return lambda item_id, *flags: rauf("backlog", "show", item_id, project.path, *flags)


def test_lists_the_attempts_of_all_runs(show):
    text = show("001").out
    assert "1. checks failed" in text and "2 tests fail" in text and "2. landed" in text
    assert [a["outcome"] for a in show("001", "--json").json["attempts"]] == [
        "checks_failed",
        "landed",
    ]
    assert show("001", "--attempt", "2", "--json").json["outcome"] == "landed"
    assert "Attempts" not in show("002").out


@pytest.mark.parametrize(
    ("part", "text"),
    [
        ("prompt", "Do it\n"),
        ("transcript", "I did it\n\nStandard error:\ncareful\n"),
        ("checks", "FAILED test_a\n"),
        ("diff", "+line\r\n"),
    ],
)
def test_prints_each_part(show, part, text):
    assert show("001", "--attempt", "1", f"--{part}").out == text
    assert show("001", "--attempt", "1", f"--{part}", "--json").json[part].strip() == text.strip()


def test_a_part_or_an_attempt_that_is_not_there(show):
    assert "left no prompt" in show("001", "--prompt").err
    assert "Choose from 1 to 2" in show("001", "--attempt", "3").err
    assert show("001", "--attempt", "0").code == show("002", "--diff").code == 2


def test_an_earlier_cycle_is_left_out(project, rauf):
    write_run(project.layout, failed("001"))
    assert rauf("backlog", "reset", project.path, "--clear", "--yes").code == 0
    assert rauf("backlog", "add", project.path, "--title", "Item 001", "--type", "bug").code == 0
    assert item_attempts(project.layout, "001") == []


def test_a_replaced_backlog_is_left_out_but_a_reworded_item_is_not(project):
    project.set_items(item("001", "Clearer words"))
    write_run(project.layout, failed("001"), landed("001"), started=ago(days=1))
    write_run(project.layout, failed("001", title="First words"))
    assert [attempt.title for attempt in item_attempts(project.layout, "001")] == ["First words"]


def transcript_of(project, agent, output):
    project.set_items(item("001"))
    run_id = write_run(project.layout, failed("001", agent=agent))
    files = RunFiles.of(project.layout, run_id).attempt("attempt-1")
    files.folder.mkdir()
    files.output.write_text(output)
    return readable_transcript(project.layout, item_attempts(project.layout, "001")[0])


def test_a_structured_transcript_reads_as_a_conversation(project):
    call = {"type": "tool_use", "id": "t", "name": "Bash", "input": {"command": "make test"}}
    result = {"type": "tool_result", "tool_use_id": "t", "is_error": True, "content": "no\n" * 10}
    lines = [
        {"type": "assistant", "message": {"content": [{"type": "text", "text": "Testing."}, call]}},
        {"type": "user", "message": {"content": [result]}},
        {"type": "result", "subtype": "success", "result": "RAUF_DONE"},
    ]
    text = transcript_of(project, "claude-cli", "".join(json.dumps(line) + "\n" for line in lines))
    assert text.startswith("Testing.\n\n> Bash make test\n  (failed)\n  no\n")
    assert text.endswith("… 2 more lines\n\nRAUF_DONE")


def test_a_long_transcript_keeps_its_start_and_its_end(project):
    text = transcript_of(project, "no-such-agent", "start\n" + "middle\n" * 300_000 + "end\n")
    assert text.startswith("start\n") and text.endswith("\nend") and "is left out" in text
    assert len(text) < 500_000


def test_words_that_come_in_fragments_are_joined(project):
    parts = ({"type": "message", "role": "assistant", "content": text} for text in ("Wri", "ting"))
    output = "".join(json.dumps(part | {"delta": True}) + "\n" for part in parts)
    assert transcript_of(project, "gemini", output) == "Writing"


def test_a_failed_check_leads_to_its_output(project, show):
    check = {"command": "false", "passed": False, "exit_code": 1, "duration_ms": 5}
    write_run(project.layout, failed("002", checks=[check]), started=ago(minutes=1))
    assert "--attempt 1 --checks" in show("002").out
    assert "--attempt 2 --transcript" in show("001").out
