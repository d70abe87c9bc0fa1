"""What a model remembers of its training rows: a few of them, and how far their columns reached."""

from dataclasses import dataclass

import numpy as np

from metapick.data.archive import stored
from metapick.data.schema import Schema

_KEPT_ROWS, _KEPT_CELLS, _FEWEST_KEPT = 256, 100_000, 4
_READ_ROWS, _READ_CELLS = 50_000, 600_000
# About this share of ordinary rows may be called far for their numbers, and as many for a column's categories.
_ALARMS = 0.005
# However orderly the training rows, a value must pass their range by this share of its width.
_LEAST_MARGIN = 0.25
_GROSS = 4


@stored("reference")
@dataclass
class Reference:
    """`rows` are encoded training rows. The other arrays have an entry per feature, from a larger sample."""

    rows: np.ndarray
    low: np.ndarray
    high: np.ndarray
    margin: np.ndarray  # How far beyond the range a value may lie; infinite where there is no range
    closed: np.ndarray  # New categories are so rare that one is worth a notice

    @classmethod
    def of(cls, features: np.ndarray, schema: Schema) -> Reference:
        sample = _spread_sample(features, min(_READ_ROWS, _READ_CELLS // features.shape[1]))
        columns = np.ascontiguousarray(sample.T)
        allowed = max(2, int(_ALARMS * len(sample)))
        # A category that occurs once would have been new, had its row been held out (Good and Turing).
        closed = np.ones(len(columns), bool)
        for at in np.flatnonzero(schema.levels > allowed):
            codes = columns[at][~np.isnan(columns[at])].astype(np.intp)
            closed[at] = np.count_nonzero(np.bincount(codes) == 1) <= allowed
        low, high = np.fmin.reduce(columns, axis=1), np.fmax.reduce(columns, axis=1)
        # The model ignores a column that never varied, so no value there can mislead it.
        ranged, margin = _has_range(schema) & (low < high), np.full(len(columns), np.inf)
        margin[ranged] = _margin(columns[ranged], low[ranged], high[ranged], allowed) * (high - low)[ranged]
        rows = _spread_sample(sample, min(_KEPT_ROWS, _KEPT_CELLS // features.shape[1]))
        return cls(rows, low, high, margin, closed)


def _has_range(schema: Schema) -> np.ndarray:
    """Marks the features that measure something: a number, or a date's place in time."""
    return np.array(
        [
            at == 0 and column.kind in ("number", "date")
            for column in schema.used
            for at in range(len(column.feature_names))
        ]
    )


def _spread_sample(rows: np.ndarray, size: int) -> np.ndarray:
    """One row from each of `size` equal stretches, so that a sorted table is covered and a cycle not aliased."""
    edges = np.linspace(0, len(rows), min(len(rows), max(size, _FEWEST_KEPT)) + 1).astype(np.intp)
    return rows[np.random.default_rng(0).integers(edges[:-1], edges[1:])]


def _margin(columns: np.ndarray, low: np.ndarray, high: np.ndarray, allowed: int) -> float:
    """The margin, in widths of the range, that only `allowed` rows pass when each is held against the rest.

    So tables with many columns or long tails get a wide one. Overwrites `columns`.
    """
    excess, each = np.zeros(columns.shape[1]), np.arange(len(columns))
    for end, other_end, reduce in ((high, low, np.fmax.reduce), (low, high, np.fmin.reduce)):
        holder = (columns == end[:, None]).argmax(axis=1)
        columns[each, holder] = np.nan
        runner_up = reduce(columns, axis=1)
        columns[each, holder] = end
        width = np.abs(runner_up - other_end)
        np.fmax.at(excess, holder, np.abs(end - runner_up) / np.where(width > 0, width, np.inf))
    strict, loose = np.sort(excess)[-np.minimum([allowed, 3 * allowed], len(excess))]
    # A few gross errors among the training rows must not blunt the check for every column.
    return max(_LEAST_MARGIN, float(min(strict, _GROSS * loose)))
