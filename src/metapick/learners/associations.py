"""How strongly columns go with the target and with each other, one column against all at a time."""

from collections.abc import Sequence
from functools import cached_property

import numpy as np

from metapick.learners.discretize import MISSING, Discretizer, category_codes


class _CodedColumns:
    """Nominal columns with their categories numbered through, so that one array holds many tables."""

    def __init__(self, columns: Sequence[np.ndarray]) -> None:
        self.columns = columns
        self.widths = np.array([column.max() + 1 for column in columns])
        self.starts = np.cumsum(self.widths) - self.widths
        self.totals = np.concatenate([np.bincount(column[column != MISSING]) for column in columns])

    def per_column(self, values: np.ndarray) -> np.ndarray:
        """Sum over the categories of each column, along the last axis."""
        return np.add.reduceat(values, self.starts, axis=-1)

    def per_category(self, values: np.ndarray) -> np.ndarray:
        return np.repeat(values, self.widths, axis=-1)

    def crossed_with(self, codes: np.ndarray) -> np.ndarray:
        """Contingency tables side by side: a row per category of `codes`, a column per category of ours."""
        members = [codes == code for code in range(codes.max() + 1)]
        size = len(self.totals)
        # Bit sets take 64 rows a step but visit every pair of categories: they win when those are few.
        if len(members) * size < 64 * len(self.columns):
            return np.array(
                [np.bitwise_count(self._bits & _packed(rows)).sum(axis=1) for rows in members], float
            )
        return np.array(
            [np.bincount(self._numbered[rows].ravel(), minlength=size)[:size] for rows in members], float
        )

    @cached_property
    def _bits(self) -> np.ndarray:
        return np.vstack([_packed(column == np.arange(column.max() + 1)[:, None]) for column in self.columns])

    @cached_property
    def _numbered(self) -> np.ndarray:
        size = len(self.totals)
        numbered = [
            np.where(column == MISSING, size, column + start).astype(np.min_scalar_type(size))
            for column, start in zip(self.columns, self.starts, strict=True)
        ]
        return np.column_stack(numbered)


def _packed(members: np.ndarray) -> np.ndarray:
    packed = np.zeros((*members.shape[:-1], -(-members.shape[-1] // 64) * 8), dtype=np.uint8)
    packed[..., : -(-members.shape[-1] // 8)] = np.packbits(members, axis=-1)
    return packed.view(np.uint64)


def _n_log_n(counts: np.ndarray) -> np.ndarray:
    return counts * np.log(np.where(counts > 0, counts, 1))


class Uncertainties:
    """Symmetric uncertainty and mutual information, for a nominal target. Numeric columns are discretised."""

    def __init__(self, X: np.ndarray, levels: np.ndarray, classes: np.ndarray) -> None:
        discretizer = Discretizer(classes)
        coded = [
            category_codes(column) if n_levels else discretizer.codes(np.ascontiguousarray(column))
            for column, n_levels in zip(X.T, levels, strict=True)
        ]
        self.columns = np.flatnonzero([codes.max(initial=0) > 0 for codes in coded])
        """The columns of X that are not constant. Every other index and array here follows this list."""
        self._coded = [coded[column] for column in self.columns]
        self._classes = classes

    @cached_property
    def _table(self) -> _CodedColumns:
        return _CodedColumns(self._coded)

    def with_target(self) -> np.ndarray:
        return self._symmetric(self._classes)

    def with_column(self, index: int) -> np.ndarray:
        return self._symmetric(self._coded[index])

    def information(self) -> np.ndarray:
        """Mutual information with the target in nats, less what chance gives a table of that size."""
        freedom = (self._table.widths - 1) * (len(np.unique(self._classes)) - 1)
        return self._entropies(self._classes)[0] - freedom / (2 * len(self._classes))

    def _symmetric(self, codes: np.ndarray) -> np.ndarray:
        shared, summed = self._entropies(codes)
        return np.maximum(2 * shared / summed, 0)

    def _entropies(self, codes: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For `codes` and each column: their mutual information, and the sum of their entropies."""
        table, n = self._table, len(codes)
        counts = table.crossed_with(codes)
        if counts.sum() < n * len(self.columns):
            counts = self._with_missing_spread(counts, codes)
        theirs = np.log(n) - _n_log_n(table.per_column(counts)).sum(axis=0) / n
        ours = np.log(n) - table.per_column(_n_log_n(counts.sum(axis=0))) / n
        joint = np.log(n) - table.per_column(_n_log_n(counts).sum(axis=0)) / n
        return ours + theirs - joint, ours + theirs

    def _with_missing_spread(self, counts: np.ndarray, codes: np.ndarray) -> np.ndarray:
        """Share each row that lacks a value among the cells it may belong to, by the known frequencies."""
        table = self._table
        totals = np.bincount(codes[codes != MISSING])
        known = table.per_column(table.totals)
        lacks_theirs = table.totals - counts.sum(axis=0)
        lacks_ours = totals[:, None] - table.per_column(counts)
        lacks_both = len(codes) - known - lacks_ours.sum(axis=0)
        has_both = totals.sum() - lacks_ours.sum(axis=0)
        their_shares, our_shares = totals[:, None] / totals.sum(), table.totals / table.per_category(known)
        cell_shares = np.where(
            table.per_category(has_both > 0),
            counts / table.per_category(np.maximum(has_both, 1)),
            their_shares * our_shares,
        )
        return (
            counts
            + their_shares * lacks_theirs
            + table.per_category(lacks_ours) * our_shares
            + table.per_category(lacks_both) * cell_shares
        )


class Correlations:
    """Absolute Pearson correlations, for a numeric target, as in Hall (2000).

    A nominal column counts as its categories' indicators, weighted by their frequencies. A missing value
    counts as the column's mean, or its commonest category.
    """

    def __init__(self, X: np.ndarray, levels: np.ndarray, y: np.ndarray) -> None:
        numeric = {int(at): _unit_length(X[:, at]) for at in np.flatnonzero(levels == 0)}
        nominal = {int(at): np.maximum(category_codes(X[:, at]), 0) for at in np.flatnonzero(levels)}
        numeric = {at: values for at, values in numeric.items() if values.any()}
        nominal = {at: codes for at, codes in nominal.items() if codes.any()}
        self.columns = np.array([*numeric, *nominal], dtype=np.intp)
        """The columns of X that are not constant. Every other index and array here follows this list."""
        self._numeric = np.array(list(numeric.values())).reshape(len(numeric), len(y))
        self._nominal = _CodedColumns(list(nominal.values())) if nominal else None
        self._y = _unit_length(y)

    def with_target(self) -> np.ndarray:
        return self._with_numeric(self._y)

    def with_column(self, index: int) -> np.ndarray:
        if self._nominal is None or index < len(self._numeric):
            return self._with_numeric(self._numeric[index])
        table, n = self._nominal, len(self._y)
        codes = table.columns[index - len(self._numeric)]
        theirs, ours = np.bincount(codes)[:, None] / n, table.totals / n
        joint = table.crossed_with(codes) / n
        indicators = np.abs(joint - theirs * ours) / np.sqrt(theirs * (1 - theirs) * ours * (1 - ours))
        numeric = [_nominal_with_numeric(codes, values) for values in self._numeric]
        return np.concatenate([numeric, table.per_column((joint * indicators).sum(axis=0))])

    def _with_numeric(self, values: np.ndarray) -> np.ndarray:
        nominal = self._nominal.columns if self._nominal else []
        return np.concatenate(
            [np.abs(self._numeric @ values), [_nominal_with_numeric(codes, values) for codes in nominal]]
        )


def _nominal_with_numeric(codes: np.ndarray, values: np.ndarray) -> float:
    counts = np.bincount(codes)
    shares = counts / len(codes)
    return float(shares @ (np.abs(np.bincount(codes, values)) / np.sqrt(counts * (1 - shares))))


def _unit_length(column: np.ndarray) -> np.ndarray:
    """Centred and scaled so that a dot product is a correlation; all 0 for a constant."""
    known = np.isfinite(column)
    values, result = column[known], np.zeros(len(column))
    if len(values) and (span := np.ptp(values)) > 0:
        values = (values - values[0]) / span
        values -= values.mean()
        result[known] = values / np.linalg.norm(values)
    return result
