import pytest

from benchmarks.crash import crash


@pytest.mark.parametrize(("workers", "seed"), [(1, 1), (1, 2), (4, 3)])
def test_a_kill_at_any_moment_loses_nothing_and_leaves_nothing(workers, seed):
    kills, mid_run, faults = crash(12, workers, seed)
    assert faults == []
    assert kills == 12 and mid_run > 0
