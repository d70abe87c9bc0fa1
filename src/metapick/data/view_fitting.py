"""Fitting a view on one fold's training rows, and no others."""

from dataclasses import replace
from statistics import NormalDist

import numpy as np

from metapick.data.cross_fitting import CrossFinder
from metapick.data.mean_targets import PRIOR_ROWS, cross_fitted, inner_folds, mean_targets, target_columns
from metapick.data.views import CategoryTable, View, category_codes

ONE_HOT_LIMITS = {"tree": 10, "crossed": 10, "scaled": 40, "ranked": 40}
_STATISTICS_CELLS = 4_000_000
_KNOTS = 32


def fit_view(
    kind: str,
    X: np.ndarray,
    rows: np.ndarray,
    columns: np.ndarray,
    levels: np.ndarray,
    y: np.ndarray,
    units: np.ndarray,
) -> tuple[View, np.ndarray]:
    """Fit a view of `columns` on `rows`, whose target is `y` (integers are classes), and encode those rows."""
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
    tables = [
        _category_table(kind, at, category_codes(X[rows, at]), levels[at], targets) for at in columns[nominal]
    ]
    view, folds = View(kind, numeric, centre, scale, knots, flagged, tables), inner_folds(units[rows])
    combined = None
    if kind == "crossed":
        finder = CrossFinder(X, rows, columns, levels, targets)
        view.formulas, combined = finder.formulas(), finder.combinations(folds)
    encoded = view.transform(X, rows)
    ends = len(numeric) + len(flagged) + np.cumsum([table.width for table in tables])
    for table, end in zip(tables, ends, strict=True):
        if table.values.shape[1]:
            means = cross_fitted(category_codes(X[rows, table.column]), len(table.values), targets, folds)
            encoded[:, end - targets.shape[1] : end] = means
    if combined:
        return replace(view, combinations=combined[0]), np.hstack([encoded, combined[1]])
    return view, encoded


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
        seen = seen[counts[seen] >= PRIOR_ROWS]
    elif len(seen) == 2 and kind in ("tree", "crossed"):
        seen = seen[:1]
    one_hot = np.full(levels + 1, -1, np.int32)
    one_hot[seen] = np.arange(len(seen))
    values = np.empty((levels + 1, 0))
    if many:
        frequency = np.log(np.maximum(counts, 1)) - np.log(counts[codes]).mean()
        values = np.column_stack([frequency / 3, mean_targets(codes, levels + 1, targets)])
    return CategoryTable(int(column), one_hot, values.astype(np.float32))
