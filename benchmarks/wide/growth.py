"""Whether a cost grows faster than its job needs."""

from collections.abc import Sequence
from dataclasses import dataclass

from benchmarks.wide.probes import Cost

# Differences below these are noise.
_CPU_MS, _MEGABYTES = 40, 10
# The second step adds ten times what the first does. Its square would cost a hundred times.
_PROPORTIONAL = 25


@dataclass(frozen=True)
class Row:
    label: str
    axis: str
    may_grow: bool
    # At the usual size, and at ten and a hundred times that.
    costs: Sequence[Cost]

    @property
    def added_cpu_ms(self) -> float:
        return self.costs[-1].cpu_ms - self.costs[0].cpu_ms

    @property
    def excess(self) -> list[str]:
        """Time is judged by CPU, which other work on the machine disturbs far less."""
        series = {
            "time": ([cost.cpu_ms for cost in self.costs], _CPU_MS),
            "memory": ([cost.megabytes for cost in self.costs], _MEGABYTES),
        }
        return [name for name, (values, noise) in series.items() if self._outgrows(values, noise)]

    def _outgrows(self, values: list[float], noise: float) -> bool:
        usual, tenfold, hundredfold = values
        allowed = noise + usual / 4
        if self.may_grow:
            allowed += _PROPORTIONAL * max(tenfold - usual, noise)
        return hundredfold - usual > allowed
