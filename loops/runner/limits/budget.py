"""What a run may spend and has spent, across all of its workers."""

import threading
from datetime import datetime

from loops.options import RunOptions
from loops.records.runs import total_spending
from loops.records.state import Spending
from loops.records.wording import local_time
from projects import clock

# An agent takes no cap of zero, and overshoots any cap by one reply.
_SMALLEST_CAP_USD = 0.01


class Budget:
    def __init__(self, options: RunOptions, max_iterations: int, until: datetime | None) -> None:
        self._options = options
        self.max_iterations = max_iterations
        self.until = until
        self.iterations = 0
        # Items that were set aside by `--max-item-cost`.
        self.overruns: list[str] = []
        self._settled: list[Spending] = []
        self._live: dict[int, Spending] = {}
        self._caps: dict[int, float] = {}
        self._lock = threading.RLock()

    @property
    def spending(self) -> Spending:
        with self._lock:
            return total_spending([*self._settled, *self._live.values()])

    def take_iteration(self) -> int | None:
        """The iteration's number, or None if the budget has none left."""
        with self._lock:
            if self.exhausted():
                return None
            self.iterations += 1
            return self.iterations

    def refund_iteration(self) -> None:
        with self._lock:
            self.iterations -= 1

    def exhausted(self) -> str | None:
        """Why no attempt may start."""
        if self.iterations >= self.max_iterations:
            return f"Iteration budget reached ({self.max_iterations})"
        return self.overdrawn()

    def overdrawn(self) -> str | None:
        """Why even the sessions that are running must end."""
        max_cost, max_tokens = self._options.max_cost, self._options.max_tokens
        if self.until and clock.now() >= self.until:
            return self.time_is_up()
        if not (max_cost or max_tokens):
            return None
        spent = self.spending
        if max_cost and (spent.cost_usd or 0) >= max_cost:
            return f"Cost budget reached (${spent.cost_usd:.2f} of ${max_cost:.2f})"
        tokens = (spent.input_tokens or 0) + (spent.output_tokens or 0)
        if max_tokens and tokens >= max_tokens:
            return f"Token budget reached ({tokens:,} of {max_tokens:,})"
        return None

    def time_is_up(self) -> str:
        return f"Time budget reached ({local_time(clock.stamp(self.until))})"

    def open_session(self, worker: int, item_cost: float) -> float | None:
        """The most that the session may cost. Workers' shares add up to what the run has left."""
        options = self._options
        caps = [options.max_item_cost - item_cost] if options.max_item_cost else []
        with self._lock:
            if options.max_cost:
                settled = total_spending(self._settled).cost_usd or 0
                unclaimed = options.max_cost - settled - sum(self._caps.values())
                caps.append(unclaimed / (options.parallel - len(self._caps)))
            if not caps:
                return None
            self._caps[worker] = max(_SMALLEST_CAP_USD, round(min(caps), 4))
            return self._caps[worker]

    def update(self, worker: int, spending: Spending) -> None:
        with self._lock:
            self._live[worker] = spending

    def is_past_cap(self, worker: int) -> bool:
        live, cap = self._live.get(worker), self._caps.get(worker)
        return bool(cap and live and (live.cost_usd or 0) >= cap)

    def close_session(self, worker: int, spending: Spending) -> None:
        with self._lock:
            self._live.pop(worker, None)
            self._caps.pop(worker, None)
            self._settled = [total_spending([*self._settled, spending])]
