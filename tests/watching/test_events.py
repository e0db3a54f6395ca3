import os

import pytest
from hypothesis import given
from hypothesis import strategies as st

from loops.watching.events import BATCH_BYTES, EventReader
from tests.watching.files import append, event_line, started_line

JUNK = ["\n", "[1]\n", '{"type": "torn\n', '{"type": 1, "seq": 1}\n', "x" * 5000 + "\n"]


@pytest.fixture
def path(tmp_path):
    return tmp_path / "events.ndjson"


def seqs(reader):
    return [event["seq"] for batch in iter(reader.read, []) for event in batch]


def test_reads_what_is_added_and_waits_for_a_whole_line(path):
    with EventReader(path) as reader:
        assert (reader.read(), reader.run_id, reader.end_seq()) == ([], None, 0)
        append(path, started_line("A"), event_line(1)[:20])
        assert (seqs(reader), reader.run_id) == ([0], "A")
        append(path, event_line(1)[20:])
        assert seqs(reader) == [1]


def test_skips_invalid_and_overlong_lines(path):
    append(path, started_line(), *JUNK, "[" * 3 * BATCH_BYTES + "\n", event_line(1))
    with EventReader(path) as reader:
        assert seqs(reader) == [0, 1]


def test_finishes_a_run_whose_file_was_moved_before_the_next(path):
    append(path, started_line("A"))
    with EventReader(path) as reader:
        reader.read()
        append(path, event_line(1))
        path.rename(path.with_name("old"))
        append(path, started_line("B"))
        assert ([event["seq"] for event in reader.read()], reader.run_id) == ([1], "A")
        assert (seqs(reader), reader.run_id) == ([0], "B")


def test_notices_a_file_rewritten_in_place(path):
    append(path, started_line("A"))
    with EventReader(path) as reader:
        reader.read()
        path.write_text(started_line("B") + event_line(1))
        assert (seqs(reader), reader.run_id) == ([0, 1], "B")


def test_a_file_that_was_deleted_and_put_back_repeats_nothing(path):
    append(path, started_line(), event_line(1))
    with EventReader(path) as reader:
        reader.read()
        path.unlink()
        path.touch()
        assert seqs(reader) == []
        append(path, started_line(), event_line(1), event_line(2))
        assert seqs(reader) == [2]


def test_a_run_without_an_id_goes_by_its_first_timestamp(path):
    append(path, event_line(0, "loop_started"))
    with EventReader(path) as reader:
        assert reader.run_id == "2027-01-02T10:00:00.000Z"


@given(st.lists(st.sampled_from([0, 0, 300, 3000, 9000, *JUNK]), max_size=60), st.integers(0, 50))
def test_seeking_agrees_with_reading_from_the_start(path, pieces, wanted):
    lines, total = [], 0
    for piece in pieces:
        lines.append(piece if piece in JUNK else event_line(total, padding="x" * piece))
        total += piece not in JUNK
    path.write_text("".join(lines))
    with EventReader(path) as reader:
        reader.seek(wanted)
        assert (seqs(reader), reader.end_seq()) == (list(range(wanted, total)), total)


def test_seeking_reads_little_of_a_long_file(path, monkeypatch):
    append(path, *(event_line(seq, padding="x" * 1000) for seq in range(10_000)))
    sizes, pread = [], os.pread
    monkeypatch.setattr(os, "pread", lambda *given: sizes.append(given[1]) or pread(*given))
    with EventReader(path) as reader:
        reader.seek(7777)
        assert reader.read()[0]["seq"] == 7777
    assert sum(sizes) < 2 * BATCH_BYTES
