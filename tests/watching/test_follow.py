import json

import pytest

from projects.run_lock import run_lock
from tests.watching.files import ago, append, event_line, started_line, write_state


@pytest.fixture
def follow(project, rauf):
    said = event_line(50, "llm_text", itemId="001", text="Let me look")
    append(project.layout.events, started_line("A"), *map(event_line, range(1, 50)), said)
    write_state(project, "complete", runId="A", updatedAt=ago(minutes=1))
    return lambda *flags: rauf("follow", project.path, *flags)


def seqs(result):
    return [json.loads(line)["seq"] for line in result.out.splitlines()]


def test_replays_the_latest_news_and_ends_with_the_status(follow):
    result = follow()
    assert result.code == 0 and result.out.count(" news ") == 20
    assert "news 49" in result.out and "--all" in result.out and "Complete" in result.out
    assert "Let me look" not in result.out


def test_flags_choose_the_events(follow):
    assert follow("--all").out.count(" news ") == 49 and "--all" not in follow("--all").out
    assert follow("--tail", "3").out.count(" news ") == 3
    assert follow("--tail", "0").out.count(" news ") == 0
    assert follow("--since-seq", "10").out.count(" news ") == 40
    assert "Let me look" in follow("--verbose").out
    assert follow("--tail", "-1").code == 2


def test_json_gives_every_event_and_nothing_else(follow):
    assert seqs(follow("--json")) == list(range(51))
    assert seqs(follow("--json", "--tail", "2")) == [49, 50]
    assert seqs(follow("--json", "--since-seq", "48")) == [48, 49, 50]


def test_follows_a_live_run_to_its_last_event(project, follow):
    with run_lock(project.layout):
        write_state(project, "running", runId="A")
        process = project.start("follow", "--json", "--tail", "1", "--interval", "0.02")
        assert json.loads(process.stdout.readline())["seq"] == 50
        append(project.layout.events, event_line(51), event_line(52))
    assert seqs(project.finish(process)) == [51, 52]
