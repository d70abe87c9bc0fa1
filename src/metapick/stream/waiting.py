"""The rows that wait for a label, and which one a label belongs to."""

from collections import Counter
from dataclasses import dataclass, field
from itertools import islice, takewhile
from typing import Any

import numpy as np

from metapick.data.archive import stored
from metapick.errors import InputError, listing

Ticket = tuple[Any, float, int, int, int]
"""A waiting row's id or None; its prediction, NaN if unscored; its key; and its numbers in the key's engine
and in the common one, -1 where it has none."""


def as_ids(ids: Any, count: int, what: str) -> list[Any]:
    if hasattr(ids, "__array__"):
        ids = np.asarray(ids, dtype=object).tolist()
    listed = list(ids) if hasattr(ids, "__iter__") and not isinstance(ids, str | bytes) else [ids]
    if len(listed) != count:
        raise InputError(f"There are {len(listed):,} ids for {count:,} {what}.")
    try:
        distinct = set(listed)
    except TypeError as error:
        raise InputError(f"An id must be text, a number, a date or a tuple of them ({error}).") from error
    if any(key is None or (isinstance(key, float) and key != key) for key in distinct):
        raise InputError("An id is missing. Give one for each row.")
    if len(distinct) < count:
        twice = [key for key, times in Counter(listed).items() if times > 1]
        raise InputError(f"The id {listing(twice, 5)} is given twice. Nothing was changed.")
    return listed


@stored("stream-waiting")
@dataclass
class Waiting:
    tickets: dict[int, Ticket] = field(default_factory=dict)
    """By the row's serial number in the whole stream, oldest first."""
    issued: int = 0
    expired: int = 0

    def __post_init__(self) -> None:
        self.serials = {ticket[0]: serial for serial, ticket in self.tickets.items() if ticket[0] is not None}

    def name_rows(self, newest: list[Any] | None = None) -> None:
        """Give the rows without an id theirs from `newest`, the ids of the last rows, or else their number."""
        first = self.issued - len(newest or ())
        for serial, (name, *rest) in self.tickets.items():
            if name is None:
                name = newest[serial - first] if newest and serial >= first else None
                name = serial + 1 if not name or name in self.serials else name
                self.tickets[serial], self.serials[name] = (name, *rest), serial  # type: ignore[assignment]
        self.__post_init__()

    def check_unused(self, ids: list[Any]) -> None:
        if taken := [key for key in ids if key in self.serials]:
            raise InputError(f"A row with the id {listing(taken, 5)} is already waiting for its label.")

    def add(self, tickets: list[Ticket]) -> None:
        for serial, ticket in enumerate(tickets, self.issued):
            self.tickets[serial] = ticket
            if ticket[0] is not None:
                self.serials[ticket[0]] = serial
        self.issued += len(tickets)

    def find(self, ids: list[Any]) -> list[int]:
        if unknown := [key for key in ids if key not in self.serials]:
            raise InputError(
                f"No row with the id {listing(unknown, 5)} is waiting: it was never forecast, has had its "
                "label, or has expired. Nothing was changed."
            )
        return [self.serials[key] for key in ids]

    def oldest(self, count: int) -> list[int]:
        if count > len(self.tickets):
            raise InputError(
                f"There are {count:,} labels, but {len(self.tickets):,} rows are waiting. Call forecast "
                "before observe, or partial_fit for both. Nothing was changed."
            )
        return list(islice(self.tickets, count))

    def take(self, serials: list[int]) -> list[Ticket]:
        tickets = [self.tickets.pop(serial) for serial in serials]
        for ticket in tickets if self.serials else ():
            self.serials.pop(ticket[0], None)
        return tickets

    def expire(self, max_waiting: int) -> None:
        self.expired += len(self.take(list(takewhile((self.issued - max_waiting).__gt__, self.tickets))))
