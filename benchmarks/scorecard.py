"""What every benchmark shares: its command line, and the verdict that it prints."""

from argparse import ArgumentParser, ArgumentTypeError, RawDescriptionHelpFormatter
from collections.abc import Iterable, Mapping

from benchmarks.runners import Rauf
from benchmarks.trial import Result, Trial
from projects.cli.output import Output, Span


def argument_parser(name: str, description: str | None, repeats: int | None) -> ArgumentParser:
    parser = ArgumentParser(
        prog=f"python -m benchmarks.{name}",
        description=description,
        formatter_class=RawDescriptionHelpFormatter,
    )
    if repeats:
        add_count(parser, "--repeats", repeats, "runs behind each median")
    return parser


def add_count(parser: ArgumentParser, flag: str, default: int, meaning: str) -> None:
    help_text = f"{meaning} (default: {default:,})"
    parser.add_argument(flag, type=_positive, default=default, metavar="N", help=help_text)


def _positive(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise ArgumentTypeError("should be a whole number from 1")
    return int(text)


class Scorecard:
    def __init__(self) -> None:
        self.out = Output()
        self._targets: list[tuple[str, str, str, bool]] = []
        self._faults: list[str] = []

    def at_most(self, what: str, value: float, limit: float, unit: str) -> None:
        self._targets.append((what, f"{value:.2f}{unit}", f"<= {limit:g}{unit}", value <= limit))

    def at_least(self, what: str, value: float, limit: float, unit: str) -> None:
        self._targets.append((what, f"{value:.2f}{unit}", f">= {limit:g}{unit}", value >= limit))

    def wrong(self, where: str, faults: Iterable[str]) -> None:
        """A figure from a run that did not do its work is worth nothing."""
        self._faults += [f"{where}: {fault}" for fault in faults]

    def check(self, results: Mapping[Trial, Result]) -> None:
        """A peer's faults are shown, but they are no miss of rauf's."""
        for trial, result in results.items():
            where = f"{trial.runner.name} ({len(trial.tasks)} items, {trial.workers} at once)"
            if isinstance(trial.runner, Rauf):
                self.wrong(where, result.faults)
            elif result.faults:
                self.out.line((f"* {where}: {'; '.join(result.faults)}", "warning"))

    def finish(self) -> int:
        """Print the targets, and return the exit code."""
        faults = [*dict.fromkeys(self._faults)]
        targets = [*self._targets, ("faults in rauf's runs", str(len(faults)), "0", not faults)]
        verdicts: dict[bool, Span] = {True: ("met", "success"), False: ("missed", "danger")}
        self.out.line()
        self.out.table(
            ("TARGET", "MEASURED", "WANTED", ""), [(*row, verdicts[met]) for *row, met in targets]
        )
        for fault in faults:
            self.out.line((fault, "danger"))
        return 0 if all(met for *_, met in targets) else 1


def seconds_cell(result: Result) -> str:
    """The star leads to the line that `Scorecard.check` prints."""
    return f"{result.seconds:.1f} s{'*' if result.faults else ''}"
