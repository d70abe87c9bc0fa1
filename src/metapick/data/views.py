"""The encodings that learners see. Each is fitted on one fold's training rows and no others.

codes   numbers and category codes as they are, missing values kept
native  like codes, with numbers centred and in single precision
tree    no missing values; a few categories one-hot, many by their mean target and frequency
scaled  like tree, with standardised numbers and more one-hot columns
ranked  like scaled, with each number replaced by the normal score of its rank
"""

from dataclasses import dataclass
from functools import cached_property
from statistics import NormalDist

import numpy as np

from metapick.data.archive import stored

KINDS = ("codes", "native", "tree", "scaled", "ranked")
ONE_HOT_LIMITS = {"tree": 10, "scaled": 40, "ranked": 40}
_STATISTICS_CELLS = 4_000_000
_KNOTS = 32
_FARTHEST = {"native": 1e30, "tree": 1e30, "scaled": 50.0, "ranked": 50.0}
_PRIOR_ROWS = 10.0
_INNER_FOLDS = 5
_ENCODED_CLASSES = 10


@stored("category table")
@dataclass
class CategoryTable:
    """Numbers for each category of a column. The last row serves missing and unseen ones."""

    column: int
    one_hot: np.ndarray  # Each category's own output column, or -1
    values: np.ndarray

    @property
    def width(self) -> int:
        return int(self.one_hot.max()) + 1 + self.values.shape[1]


class _JoinedTables:
    """The tables of all nominal columns end to end, so that one look-up serves them all."""

    def __init__(self, tables: list[CategoryTable], start: int) -> None:
        self._columns = np.array([table.column for table in tables])
        self._sizes = np.array([len(table.one_hot) for table in tables])
        self._firsts = np.cumsum(self._sizes) - self._sizes
        ends = start + np.cumsum([table.width for table in tables])
        placed = list(zip(tables, ends.tolist(), strict=True))
        self._one_hot = np.concatenate(
            [np.where(table.one_hot < 0, -1, table.one_hot + end - table.width) for table, end in placed]
        )
        self._valued = [
            (at, table.values, slice(end - table.values.shape[1], end))
            for at, (table, end) in enumerate(placed)
            if table.values.size
        ]

    def write(self, X: np.ndarray, out: np.ndarray) -> None:
        codes = _codes(X[:, self._columns])
        places = self._one_hot[codes + np.where(codes < 0, self._sizes, 0) + self._firsts]
        out.reshape(-1)[(places + np.arange(0, out.size, out.shape[1])[:, None])[places >= 0]] = 1
        for at, values, columns in self._valued:
            out[:, columns] = values[codes[:, at]]


class _JoinedKnots:
    """The curves of all columns side by side on one axis, so that one interpolation serves them all."""

    def __init__(self, knots: dict[int, np.ndarray]) -> None:
        self._places = np.array(list(knots))
        self._lows, self._highs = np.array([values[[0, -1]] for values, _ in knots.values()]).T[:, :, None]
        widths = self._highs - self._lows + 1
        self._shifts = np.cumsum(widths, axis=0) - widths - self._lows
        curves = list(zip(knots.values(), self._shifts, strict=True))
        self._values = np.concatenate([curve[0] + shift for curve, shift in curves])
        self._scores = np.concatenate([curve[1] for curve, _ in curves])

    def write(self, out: np.ndarray) -> None:
        values = np.minimum(np.maximum(out.T[self._places], self._lows), self._highs) + self._shifts
        out.T[self._places] = np.interp(values, self._values, self._scores)


@stored("view")
@dataclass
class View:
    kind: str
    numeric: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    knots: dict[int, np.ndarray]  # By place in `numeric`: standardised values, and their normal scores
    flagged: np.ndarray  # Columns whose missing values get a column of their own
    categories: list[CategoryTable]
    name: str = ""  # Within one model, views with the same name are the same

    def levels(self, all_levels: np.ndarray) -> np.ndarray:
        """The categories of each output column that is still a code."""
        return all_levels[self.numeric]

    def transform(self, X: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """Encode X, or these rows of it, a block at a time so that no second copy is held."""
        if self.kind == "codes":
            return (X if rows is None else X[rows])[:, self.numeric]
        out = np.zeros((len(X if rows is None else rows), self._width), np.float32)
        step = max(2048, 2**18 // X.shape[1])
        for first in range(0, len(out), step):
            block = slice(first, first + step)
            self._write(X[block] if rows is None else X[rows[block]], out[block])
        return out

    @cached_property
    def _width(self) -> int:
        return len(self.numeric) + len(self.flagged) + sum(table.width for table in self.categories)

    @cached_property
    def _tables(self) -> _JoinedTables:
        return _JoinedTables(self.categories, len(self.numeric) + len(self.flagged))

    @cached_property
    def _curves(self) -> _JoinedKnots:
        return _JoinedKnots(self.knots)

    def _write(self, X: np.ndarray, out: np.ndarray) -> None:
        n_numeric = len(self.numeric)
        out[:, :n_numeric] = self._numbers(X[:, self.numeric])
        if self.knots:
            self._curves.write(out)
        if len(self.flagged):
            out[:, n_numeric : n_numeric + len(self.flagged)] = np.isnan(X[:, self.flagged])
        if self.categories:
            self._tables.write(X, out)

    def _numbers(self, block: np.ndarray) -> np.ndarray:
        # Centring comes before the drop to single precision, which would erase detail under a large offset.
        block -= self.centre
        block /= self.scale
        np.clip(block, -_FARTHEST[self.kind], _FARTHEST[self.kind], out=block)
        if self.kind != "native":
            block[np.isnan(block)] = 0
        return block


def fit_view(
    kind: str,
    X: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    levels: np.ndarray,
    y: np.ndarray,
    units: np.ndarray,
) -> tuple[View, np.ndarray]:
    """Fit a view of `columns` on `rows`, whose target is `y` (integers are classes), and encode those rows.

    Rows of one unit (a group) stay together when mean targets are cross-fitted, so that no row's encoding
    holds its own label or a twin's.
    """
    nominal, keeps_codes = levels[columns] > 0, kind in ("codes", "native")
    numeric = columns if keeps_codes else columns[~nominal]
    sample = X[np.ix_(rows[:: max(1, len(rows) * len(numeric) // _STATISTICS_CELLS)], numeric)]
    ordered = np.sort(sample, axis=0)
    counts = (~np.isnan(ordered)).sum(axis=0)
    centre = np.where(levels[numeric] > 0, 0, np.nan_to_num(ordered[counts // 2, np.arange(len(numeric))]))
    scale = _spreads(ordered, counts, centre) if kind in ("scaled", "ranked") else np.ones(len(numeric))
    knots = _normal_scores((ordered - centre) / scale, counts) if kind == "ranked" else {}
    if keeps_codes:
        view = View(kind, numeric, centre, scale, knots, numeric[:0], [])
        return view, view.transform(X, rows)
    flagged = numeric[(counts > 0) & (counts < 0.99 * len(sample))]
    targets = target_columns(y)
    tables = [_category_table(kind, at, _codes(X[rows, at]), levels[at], targets) for at in columns[nominal]]
    view = View(kind, numeric, centre, scale, knots, flagged, tables)
    encoded = view.transform(X, rows)
    ends = len(numeric) + len(flagged) + np.cumsum([table.width for table in tables])
    for table, end in zip(tables, ends, strict=True):
        if table.values.shape[1]:
            means = _cross_fitted(_codes(X[rows, table.column]), len(table.values), targets, units[rows])
            encoded[:, end - targets.shape[1] : end] = means
    return view, encoded


def target_columns(y: np.ndarray) -> np.ndarray:
    """What is averaged by category: the number, or an indicator of each common class; standardised."""
    targets = y[:, None]
    if y.dtype.kind == "i" and np.ptp(y) > 1:
        targets = targets == np.argsort(-np.bincount(y), kind="stable")[:_ENCODED_CLASSES]
    return (targets - targets.mean(axis=0)) / np.maximum(targets.std(axis=0), 1e-300)


def _codes(column: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(column), -1, column).astype(np.intp)


def _spreads(ordered: np.ndarray, counts: np.ndarray, centre: np.ndarray) -> np.ndarray:
    deviations = np.nan_to_num(ordered - centre)
    reach = np.maximum(np.abs(deviations).max(axis=0, initial=0), 1e-300)
    deviations /= reach  # Squares of huge values would overflow
    rows = np.maximum(counts, 1)
    spreads = np.sqrt(
        np.maximum((deviations**2).sum(axis=0) / rows - (deviations.sum(axis=0) / rows) ** 2, 0)
    )
    # A flag counts like a one-hot pair; by its deviation, a rare flag would outweigh every other column.
    two_valued = (np.diff(ordered, axis=0) > 0).sum(axis=0) == 1
    return np.where(spreads > 0, np.where(two_valued, 0.5**0.5, spreads) * reach, 1.0)


def _normal_scores(ordered: np.ndarray, counts: np.ndarray) -> dict[int, np.ndarray]:
    shares = (np.arange(_KNOTS + 1) + 0.25) / (_KNOTS + 0.5)
    scores = np.array([NormalDist().inv_cdf(share) for share in shares])
    knots = {}
    for place in np.flatnonzero(counts):
        quantiles = ordered[(shares * counts[place]).astype(int), place].astype(np.float32)
        values, tie = np.unique(quantiles, return_inverse=True)
        if len(values) > 2:
            knots[int(place)] = np.stack([values, np.bincount(tie, scores) / np.bincount(tie)])
    return knots


def _category_table(
    kind: str, column: int, codes: np.ndarray, levels: int, targets: np.ndarray
) -> CategoryTable:
    codes = codes % (levels + 1)
    counts = np.bincount(codes, minlength=levels + 1)
    seen = np.flatnonzero(counts)
    many = len(seen) > ONE_HOT_LIMITS[kind]
    if many:
        seen = np.argsort(-counts, kind="stable")[: ONE_HOT_LIMITS[kind] // 2]
        seen = seen[counts[seen] >= _PRIOR_ROWS]
    elif len(seen) == 2 and kind == "tree":
        seen = seen[:1]
    one_hot = np.full(levels + 1, -1, np.int32)
    one_hot[seen] = np.arange(len(seen))
    values = np.empty((levels + 1, 0))
    if many:
        frequency = np.log(np.maximum(counts, 1)) - np.log(counts[codes]).mean()
        values = np.column_stack([frequency / 3, _mean_targets(codes, levels + 1, targets)])
    return CategoryTable(int(column), one_hot, values.astype(np.float32))


def _mean_targets(codes: np.ndarray, size: int, targets: np.ndarray) -> np.ndarray:
    """Shrunk towards zero, which is the overall mean."""
    sums = np.column_stack([np.bincount(codes, target, size) for target in targets.T])
    return sums / (np.bincount(codes, minlength=size) + _PRIOR_ROWS)[:, None]


def _cross_fitted(codes: np.ndarray, size: int, targets: np.ndarray, units: np.ndarray) -> np.ndarray:
    codes, means = codes % size, np.empty(targets.shape)
    parts = np.random.default_rng(0).integers(_INNER_FOLDS, size=units.max() + 1)[units]
    for part in range(_INNER_FOLDS):
        held = parts == part
        means[held] = _mean_targets(codes[~held], size, targets[~held])[codes[held]]
    return means
