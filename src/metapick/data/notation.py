"""How a file writes its numbers and dates, and what its cells prove of that."""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import pandas as pd

from metapick.data.archive import stored
from metapick.data.dates import parse_date
from metapick.data.numerals import both_readings


@stored("notation")
@dataclass(frozen=True)
class Notation:
    """How numbers and dates are written; None where that is not known."""

    decimal: str | None = None
    dayfirst: bool | None = None

    @classmethod
    def of(cls, data: Any) -> Notation:
        """The notation of the file that a frame or one of its columns was read from."""
        return cls(**getattr(data, "attrs", {}).get("metapick_notation", {}))

    def attach_to(self, frame: pd.DataFrame) -> None:
        frame.attrs["metapick_notation"] = {"decimal": self.decimal, "dayfirst": self.dayfirst}

    def over(self, other: Notation) -> Notation:
        """This notation, with its gaps filled from `other`."""
        dayfirst = other.dayfirst if self.dayfirst is None else self.dayfirst
        return Notation(self.decimal or other.decimal, dayfirst)


def shown_notation(values: Iterable[Any]) -> Notation:
    """The notation that these cells prove: 1,5 shows a decimal comma, and 25/12/2024 the day first."""
    marks, orders = set(), set()
    for text in values:
        if not isinstance(text, str):
            continue
        point, comma = both_readings(text)
        if (point is None) != (comma is None):
            marks.add("," if point is None else ".")
        elif point is None:
            day, month = parse_date(text, True), parse_date(text, False)
            if (day is None) != (month is None):
                orders.add(month is None)
    return Notation(marks.pop() if len(marks) == 1 else None, orders.pop() if len(orders) == 1 else None)
