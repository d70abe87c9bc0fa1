"""The time column: the order that it gives, and sizes that are given as durations or not at all."""

import copy
import re
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np

from metapick.data.batch import Batch
from metapick.data.frames import find_positions
from metapick.data.growing import GrowingEncoder
from metapick.errors import InputError
from metapick.stream.seasons import DAY

USUAL_WINDOW, USUAL_BLOCK = 1000, 20
_UNITS = {
    **dict.fromkeys(["s", "sec", "second"], 1),
    **dict.fromkeys(["m", "min", "minute"], 60),
    **dict.fromkeys(["h", "hr", "hour"], 3600),
    **dict.fromkeys(["d", "day"], 86_400),
    **dict.fromkeys(["w", "week"], 604_800),
    "ms": 0.001,
}
_DURATION = re.compile(r"(\d+(?:\.\d+)?) ?([a-zA-Z]+)")


def seconds_of(name: str, size: Any) -> float | None:
    """The length of a duration such as "14d"; None if `size` is not one."""
    if isinstance(size, timedelta | np.timedelta64):
        if (seconds := float(size / np.timedelta64(1, "s"))) >= 0:
            return seconds
    elif not isinstance(size, str):
        return None
    elif (parts := _DURATION.fullmatch(size.strip())) and parts[2] != "M":  # M may mean months.
        unit = parts[2].lower()
        if scale := _UNITS.get(unit) or _UNITS.get(unit.removesuffix("s")):
            return float(parts[1]) * scale
    raise InputError(f"{name} must be a number of rows or a duration such as '90min' or '14d', not {size!r}.")


def dates_in(X: np.ndarray, encoder: GrowingEncoder, time: str | None) -> np.ndarray | None:
    """The seconds in the column `time`, or else in the first column of dates; None if it holds no dates."""
    places = range(X.shape[1]) if time is None else find_positions(encoder.names, [time], "X")
    return next((X[:, at] for at in places if encoder.columns[at].kind == "date"), None)


def direction_of(dates: np.ndarray) -> int:
    """1 if dates mostly rise, -1 if they mostly fall, and otherwise 0. Times of day alone have none."""
    steps = np.diff(dates)
    rises, falls = np.count_nonzero(steps > 0), np.count_nonzero(steps < 0)
    if np.isnan(steps).any() or dates.max(initial=0) <= DAY or min(rises, falls) > 0.2 * len(steps):
        return 0
    return int(np.sign(rises - falls))


def followed_dates(batch: Batch, encoder: GrowingEncoder) -> tuple[str | None, int]:
    """The first column of dates that the rows mostly follow, and its direction."""
    if any(column.kind == "date" for column in encoder.columns):
        for column, dates in zip(encoder.columns, copy.deepcopy(encoder).encode(batch).T, strict=False):
            if column.kind == "date" and (direction := direction_of(dates)):
                return column.name, direction
    return None, 0


def time_order(batch: Batch, encoder: GrowingEncoder, name: str | None) -> np.ndarray:
    """The positions of the rows in the order of the column `name`. Without one, only newest-first rows move."""
    if name is None:
        name, direction = followed_dates(batch, encoder)
        if name is None or direction > 0:
            return np.arange(batch.size)
    column = encoder.column(name)
    if column.kind not in ("date", "number"):
        raise InputError(f"The time column {column.name!r} must hold dates or numbers.")
    times = copy.deepcopy(encoder).encode(batch)[:, encoder.columns.index(column)]
    if len(missing := np.flatnonzero(np.isnan(times))):
        raise InputError(
            f"The time column {column.name!r} is empty in {len(missing):,} rows, first in row "
            f"{missing[0] + 1}. Give each a time, or leave them out."
        )
    return np.argsort(times, kind="stable")


def needs_dates(name: str) -> InputError:
    return InputError(f"{name} is a duration, which needs a time column of dates. Name one, or give rows.")


@dataclass
class Pace:
    """How fast the rows of a stream come."""

    times: np.ndarray

    def __post_init__(self) -> None:
        self.times = np.sort(self.times[~np.isnan(self.times)])

    @property
    def is_known(self) -> bool:
        return len(self.times) > 1 and self.times[-1] > self.times[0]

    def rows_in(self, seconds: float) -> int:
        """The rows that a stretch of this length usually holds."""
        times = self.times
        ends = times[times >= times[0] + seconds]
        if len(ends):
            counts = np.searchsorted(times, ends, "right") - np.searchsorted(times, ends - seconds, "right")
            return max(int(np.median(counts)), 1)
        moments = len(np.unique(times))
        return max(round(seconds / (times[-1] - times[0]) * (moments - 1) * len(times) / moments), 1)


def suggest_sizes(n_rows: int, pace: Pace | None) -> tuple[int, int]:
    """A window and a block: four weeks and a day if those are of a useful size, less for a short stream."""
    window, block = USUAL_WINDOW, USUAL_BLOCK
    if pace and pace.is_known and 10 <= (daily := pace.rows_in(DAY)) <= 50:
        window, block = 28 * daily, daily
    window = min(window, max(n_rows // 4, 10))
    return window, min(block, max(window // 4, 1))
