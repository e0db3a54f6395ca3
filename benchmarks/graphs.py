"""rauf on random dependency graphs, against two schedulers that cost nothing, and the peers.

Both schedulers start a ready item the moment a worker is free, and hold that worker for the
item's seconds and one check. Neither knows the durations beforehand.

  CHAIN  takes the item with the longest chain of items after it, then the lowest id. This is
         the yardstick: rauf chooses in the same way, so the difference is what rauf costs.
  ID     takes the lowest id.

The peers run no check, so they are only in the rows without one. rauf's check there is `true`.
"""

import sys
from collections import defaultdict
from collections.abc import Sequence
from itertools import product

from benchmarks.runners import Rauf, Runner, install_peers
from benchmarks.scorecard import Scorecard, add_count, argument_parser, seconds_cell
from benchmarks.trial import Trial, run_trials
from benchmarks.workload import longest_chain_first, lowest_id_first, random_graph

# How many times the yardstick's time rauf may take, by the seconds of the check.
_TARGETS = {0: 1.12, 2: 1.25}


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argument_parser("graphs", __doc__, repeats=1)
    add_count(parser, "--seed", 1, "the first graph's seed; the others count on from it")
    add_count(parser, "--graphs", 3, "graphs")
    add_count(parser, "--jobs", 4, "runs at once; they mostly sleep")
    parser.add_argument("--no-peers", action="store_true", help="run rauf alone")
    args, card = parser.parse_args(arguments), Scorecard()
    peers = [] if args.no_peers else install_peers()
    runners: dict[int, list[Runner]] = {0: [Rauf(), *peers], 2: [Rauf(check="sleep 2")]}
    graphs = {seed: tuple(random_graph(seed)) for seed in range(args.seed, args.seed + args.graphs)}
    trials = {
        (workers, seed, check): [Trial(runner, graphs[seed], workers) for runner in runners[check]]
        for workers, seed, check in product((4, 8, 16), graphs, _TARGETS)
    }
    results = run_trials((t for row in trials.values() for t in row), args.repeats, args.jobs)

    rows, ratios = [], defaultdict(list)
    for (workers, seed, check), row in trials.items():
        ours, *theirs = (results[trial] for trial in row)
        ideals = [f(graphs[seed], workers, check) for f in (longest_chain_first, lowest_id_first)]
        ratios[check, workers].append(ours.seconds / ideals[0])
        rows.append(
            (
                *map(str, (workers, seed, len(graphs[seed]), f"{check} s", seconds_cell(ours))),
                *(f"{ideal:.1f} s ({ours.seconds / ideal:.2f}x)" for ideal in ideals),
                *(f"{seconds_cell(r)} ({ours.seconds / r.seconds:.2f}x)" for r in theirs),
                *[""] * (len(peers) - len(theirs)),
            )
        )
    header = ("WORKERS", "SEED", "ITEMS", "CHECK", "rauf", "CHAIN", "ID", *(p.name for p in peers))
    card.out.table(header, rows)
    card.check(results)
    card.out.line("In brackets: rauf's time over that time. --help defines CHAIN and ID.")
    for (check, workers), found in sorted(ratios.items()):
        what = f"worst graph to CHAIN: {workers} workers, {check} s check"
        card.at_most(what, max(found), _TARGETS[check], "x")
    return card.finish()


if __name__ == "__main__":
    sys.exit(main())
