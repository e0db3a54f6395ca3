"""The order in which finished items land.

Each is committed on top of the one ahead and checked there, without waiting for that one's
checks. If one drops out, those behind it have lost their footing and join again.
"""

import threading
from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal


@dataclass(eq=False)
class Ticket:
    item_id: str
    ahead: "Ticket | None"
    commit: str | None = None
    fate: Literal["waiting", "landed", "dropped"] = "waiting"

    def is_dropped(self) -> bool:
        return self.fate == "dropped"


class MergeQueue:
    def __init__(self, on_change: Callable[[list[str]], None]) -> None:
        self._tickets: list[Ticket] = []
        self._changed = threading.Condition()
        self._on_change = on_change

    def join(self, item_id: str) -> Ticket:
        with self._changed:
            ticket = Ticket(item_id, self._tickets[-1] if self._tickets else None)
            self._tickets.append(ticket)
            self._announce()
            return ticket

    def commit_ahead(self, ticket: Ticket) -> str | None:
        """Wait for the commit to build on. None means the branch's tip, or that it was dropped."""
        with self._changed:
            ahead = ticket.ahead
            self._changed.wait_for(lambda: not ahead or ahead.commit or ticket.is_dropped())
            return ahead.commit if ahead else None

    def publish(self, ticket: Ticket, commit: str) -> None:
        with self._changed:
            ticket.commit = commit
            self._changed.notify_all()

    def footing_holds(self, ticket: Ticket) -> bool:
        """Wait until all ahead have landed (True) or one has dropped out (False)."""
        with self._changed:
            ahead = ticket.ahead
            self._changed.wait_for(lambda: not ahead or ahead.fate != "waiting")
            return not ahead or ahead.fate == "landed"

    def landed(self, ticket: Ticket) -> None:
        with self._changed:
            ticket.fate, ticket.ahead = "landed", None
            self._tickets.remove(ticket)
            self._announce()

    def leave(self, ticket: Ticket) -> None:
        """Drop a ticket that has not landed, and all that were built on it."""
        with self._changed:
            if ticket.fate == "waiting":
                position = self._tickets.index(ticket)
                for dropped in self._tickets[position:]:
                    dropped.fate = "dropped"
                del self._tickets[position:]
                self._announce()

    def _announce(self) -> None:
        self._on_change([ticket.item_id for ticket in self._tickets])
        self._changed.notify_all()
