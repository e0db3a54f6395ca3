"""One measured run of a runner with the fake agent, and whether it did the work."""

import shlex
import statistics
import time
from collections import Counter, defaultdict
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass

from benchmarks.runners import Runner
from benchmarks.sandbox import Reading, Sandbox, sandbox
from benchmarks.workload import Task
from projects.files import read_text
from projects.text import listing

# Every runner finds it on the PATH as `claude`.
_AGENT = """#!/bin/sh
case "$1" in --version|-v) echo "2.1.99 (Claude Code)"; exit;; auth) exit;; esac
notes={notes}
{find_id}
[ -n "$id" ] || exit 1
read seconds needs < "$notes/tasks/$id"
echo "$id" >> "$notes/calls"
for needed in $needs; do [ -e "$needed.txt" ] || echo "$id" >> "$notes/early"; done
[ "$seconds" = 0 ] || sleep "$seconds"
echo "$id" > "$id.txt"
{finish}
"""
_STAGGER_SECONDS = 1.5


@dataclass(frozen=True)
class Trial:
    runner: Runner
    tasks: tuple[Task, ...]
    workers: int = 1


@dataclass(frozen=True)
class Result:
    seconds: float
    faults: list[str]


def prepare(box: Sandbox, trial: Trial) -> list[str]:
    """Set up the agent and the backlog. Returns the command that works it."""
    runner, agent = trial.runner, box.bin / "claude"
    notes = shlex.quote(str(box.folder))
    agent.write_text(_AGENT.format(notes=notes, find_id=runner.find_id, finish=runner.finish))
    agent.chmod(0o755)
    (box.folder / "tasks").mkdir()
    for task in trial.tasks:
        (box.folder / "tasks" / task.id).write_text(f"{task.seconds} {' '.join(task.needs)}\n")
    runner.set_up(box, trial.tasks)
    box.commit()
    return runner.command(trial.tasks, trial.workers)


def faults_of(
    box: Sandbox, tasks: Sequence[Task], reading: Reading, exit_code: int = 0
) -> list[str]:
    calls = Counter(read_text(box.folder / "calls").split())
    landed = box.git("ls-tree", "--name-only", "main").split()
    wrong = {
        "the agent did not run exactly once for": [t.id for t in tasks if calls[t.id] != 1],
        "did not land": [task.id for task in tasks if f"{task.id}.txt" not in landed],
        "started without a dependency": sorted({*read_text(box.folder / "early").split()}),
    }
    faults = [f"{what}: {listing(ids, 3)}" for what, ids in wrong.items() if ids]
    if reading.exit_code != exit_code:
        faults.append(f"exit code {reading.exit_code}: {reading.output_tail[-300:].strip()}")
    return faults


def run_trial(trial: Trial) -> Result:
    with sandbox() as box:
        reading = box.measure(prepare(box, trial))
        return Result(reading.seconds, faults_of(box, trial.tasks, reading))


def run_trials(trials: Iterable[Trial], repeats: int, jobs: int = 1) -> dict[Trial, Result]:
    """Each trial's median time, and the faults of all its runs.

    They take turns, so that a busy spell of the machine falls on all alike.
    """
    runs = defaultdict(list)
    pool = ThreadPoolExecutor(jobs)
    try:
        for number, trial in enumerate([*trials] * repeats):
            if 0 < number < jobs:
                time.sleep(_STAGGER_SECONDS)  # start-up is the part that needs a core
            runs[trial].append(pool.submit(run_trial, trial))
        return {trial: _merged([run.result() for run in its]) for trial, its in runs.items()}
    finally:
        pool.shutdown(cancel_futures=True)


def _merged(results: Sequence[Result]) -> Result:
    faults = dict.fromkeys(fault for result in results for fault in result.faults)
    return Result(statistics.median(result.seconds for result in results), [*faults])
