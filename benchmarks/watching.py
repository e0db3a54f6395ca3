"""Whether `status`, `log` and `follow` slow down when the log and the events are huge.

Two projects each have a real run. Its records are then padded, in one a little and in one a lot.
"""

import json
import statistics
import sys
from collections.abc import Sequence

from benchmarks.runners import Rauf
from benchmarks.sandbox import RAUF, Sandbox, sandbox
from benchmarks.scorecard import Scorecard, add_count, argument_parser
from benchmarks.trial import Trial, faults_of, prepare
from benchmarks.workload import independent
from projects.layout import Layout

_TASKS = tuple(independent(3))
# More than any of the commands shows, so that both projects print as much.
_FEW = 100
_LOG_LINE = b"[2027-01-02 10:00:00] An earlier run had this to say.".ljust(127, b".") + b"\n"
_LAST_TASK = _TASKS[-1].id


def main(arguments: Sequence[str] | None = None) -> int:
    parser = argument_parser("watching", __doc__, repeats=15)
    add_count(parser, "--megabytes", 500, "size of the huge log")
    add_count(parser, "--events", 1_000_000, "events in the huge run")
    args, card = parser.parse_args(arguments), Scorecard()
    with sandbox() as tiny, sandbox() as huge:
        _run_and_pad(card, tiny, _FEW, _FEW)
        _run_and_pad(card, huge, args.megabytes * 2**20 // len(_LOG_LINE), args.events)

        def compare(what: str, command: str, shows: str) -> tuple[str, str, str]:
            small, large = _medians(card, (tiny, huge), command, shows, args.repeats)
            card.at_most(f"{what}, huge to tiny", large / small, 1.5, "x")
            return what, f"{small * 1000:.0f} ms", f"{large * 1000:.0f} ms"

        rows = [
            compare("status", "status", shows="Complete"),
            compare("log", "log", shows=_LAST_TASK),
            compare("follow", "follow", shows=_LAST_TASK),
        ]
        for box in (tiny, huge):
            Layout.of(box.repository).state.unlink()
        rows.append(compare("status without state.json", "status", shows="Complete"))
    card.out.table(("COMMAND", "TINY", f"{args.megabytes:,} MB, {args.events:,} EVENTS"), rows)
    return card.finish()


def _run_and_pad(card: Scorecard, box: Sandbox, log_lines: int, events: int) -> None:
    card.wrong("the run", faults_of(box, _TASKS, box.measure(prepare(box, Trial(Rauf(), _TASKS)))))
    layout = Layout.of(box.repository)
    real_log = layout.log.read_bytes()
    with layout.log.open("wb") as file:
        file.writelines(_LOG_LINE for _ in range(log_lines))
        file.write(real_log)
    first, *rest = map(json.loads, layout.events.read_text().splitlines())
    filler = {"type": "notice", "timestamp": first["timestamp"], "message": "The run goes on."}
    with layout.events.open("w") as file:
        for seq, event in enumerate([first, *[filler] * events, *rest]):
            file.write(json.dumps(event | {"seq": seq}) + "\n")


def _medians(
    card: Scorecard, boxes: Sequence[Sandbox], command: str, shows: str, repeats: int
) -> list[float]:
    turns = [[box.measure([*RAUF, command]) for box in boxes] for _ in range(repeats)]
    readings = (reading for turn in turns for reading in turn)
    card.wrong(
        command, (r.output_tail for r in readings if r.exit_code or shows not in r.output_tail)
    )
    return [statistics.median(r.seconds for r in side) for side in zip(*turns, strict=True)]


if __name__ == "__main__":
    sys.exit(main())
