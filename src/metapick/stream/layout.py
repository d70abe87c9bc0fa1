"""Which columns, categories, scales and seasons the built-in learners use, judged on labelled rows."""

from dataclasses import dataclass

import numpy as np

from metapick.data.archive import stored
from metapick.data.growing import GrowingEncoder
from metapick.data.values import fold
from metapick.metafeatures.complexity import standardized
from metapick.stream.history import History
from metapick.stream.seasons import find_periods

# These bound the cost of a row, however wide the table.
_MOST_NUMERIC, _MOST_TRACKED, _MOST_INDICATORS, _MOST_FOR_TREES = 64, 6, 48, 128
_SPAN_WITHOUT_SEASON = 32
_WILD = 200


@stored("stream-layout")
@dataclass
class Layout:
    numeric: np.ndarray
    """Positions of the numeric columns, the most relevant first."""
    scaling: np.ndarray
    """For each of them: centre, scale, and the least and greatest standardized value allowed."""
    n_tracked: int
    """So many of them also enter by how they have moved lately."""
    indicators: np.ndarray
    """Column and code of each category that has an indicator."""
    for_trees: np.ndarray
    nominal_for_trees: list[int]
    time: int | None
    """Position of the column that is the clock; without one, rows are counted."""
    periods: np.ndarray
    span: int
    """Rows in the short period."""
    reach: int
    """Rows that the longest lag goes back."""
    label_scaling: tuple[float, float]
    label_floor: float
    """Added to labels before a logarithm; 0 if some are negative."""

    def suits(self, other: Layout) -> bool:
        """Whether what was learned under this layout can be kept, now that the rows suggest `other`."""
        if set(self.numeric) != set(other.numeric) or len(self.indicators) != len(other.indicators):
            return False
        mine, theirs = (
            np.vstack([layout.scaling[np.argsort(layout.numeric), :2], layout.label_scaling])
            for layout in (self, other)
        )
        return bool(
            np.array_equal(self.indicators, other.indicators)
            and np.array_equal(self.for_trees, other.for_trees)
            and self.time == other.time
            and np.array_equal(self.periods, other.periods)
            and (self.label_floor > 0) == (other.label_floor > 0)
            and (np.abs(mine[:, 0] - theirs[:, 0]) < mine[:, 1]).all()
            and (np.abs(np.log(mine[:, 1] / theirs[:, 1])) < 0.7).all()
        )


def plan_layout(history: History, encoder: GrowingEncoder, classifies: bool, time_name: str | None) -> Layout:
    rows = history.labelled
    X, truth = history.X[rows], history.truth(rows, classifies)
    time = _find_time(X, encoder, time_name)
    clock = history.clock(slice(None), time)[rows]
    nominal = encoder.levels[: X.shape[1]] > 0
    Z = standardized(X)
    # A column that has vanished is left out, so that learners turn to the others.
    usable = Z.any(axis=0) & ~np.isnan(X[-max(len(rows) // 16, 64) :]).all(axis=0)
    if time is not None:
        usable[time] = False
    relevance = np.abs(Z.T @ standardized(truth)).max(axis=1)
    ranked = np.array([at for at in np.argsort(-relevance, kind="stable") if usable[at]], np.int64)
    numeric = ranked[~nominal[ranked]][:_MOST_NUMERIC]
    for_trees = np.sort(ranked[:_MOST_FOR_TREES])

    dated = time is not None and encoder.columns[time].kind == "date"
    periods = find_periods(clock, truth[:, truth.var(axis=0).argmax()], dated)
    span, longest = (np.count_nonzero(clock > clock[-1] - length) for length in (periods[0], periods.max()))
    y = truth[:, 0]
    return Layout(
        numeric=numeric,
        scaling=_scaling(X[:, numeric]),
        n_tracked=min(len(numeric), _MOST_TRACKED),
        indicators=_indicators(X, np.flatnonzero(usable & nominal)),
        for_trees=for_trees,
        nominal_for_trees=np.flatnonzero(nominal[for_trees]).tolist(),
        time=time,
        periods=periods,
        span=int(span) if span > 1 else _SPAN_WITHOUT_SEASON,
        reach=max(8 * int(longest), 128) if len(rows) > longest else 8 * len(rows) + 128,
        label_scaling=(0.0, 1.0) if classifies else (float(y.mean()), float(y.std()) or 1.0),
        label_floor=0.0 if classifies or y.min() < 0 else 0.1 * float(y.mean()),
    )


def _find_time(X: np.ndarray, encoder: GrowingEncoder, name: str | None) -> int | None:
    """The named column or else the first of dates, provided that it has been rising lately."""
    for at, column in enumerate(encoder.columns[: X.shape[1]]):
        if column.kind == "date" if name is None else fold(column.name) == fold(name) and not column.levels:
            steps = np.diff(X[-256:, at])
            if np.count_nonzero(steps >= 0) > 0.8 * len(steps) and np.nansum(steps) > 0:
                return at
    return None


def _scaling(X: np.ndarray) -> np.ndarray:
    # A stray code such as -999999 must not flatten its column for as long as it is remembered.
    first, last = np.nanquantile(X, [0.02, 0.98], axis=0, method="nearest") if X.size else np.zeros((2, 0))
    room = np.where(last > first, _WILD * (last - first), np.inf)
    X = np.where((first - room > X) | (last + room < X), np.nan, X)
    centre, scale = np.nanmean(X, axis=0), np.nanstd(X, axis=0)
    scale[scale == 0] = 1.0
    low, high = (np.nanmin(X, axis=0) - centre) / scale, (np.nanmax(X, axis=0) - centre) / scale
    # Room for a trend to go on, but not for one wild reading to throw a linear model.
    return np.column_stack([centre, scale, np.maximum(low - 3, -8), np.minimum(high + 3, 8)])


def _indicators(X: np.ndarray, columns: np.ndarray) -> np.ndarray:
    found = []
    for column in columns:
        counts = np.bincount(X[~np.isnan(X[:, column]), column].astype(int))
        found += [(-count, column, code) for code, count in enumerate(counts) if count > 1]
    commonest = sorted(pair[1:] for pair in sorted(found)[:_MOST_INDICATORS])
    return np.array(commonest, np.int64).reshape(-1, 2)
