"""How hard a table is for three simple models, judged on a bounded sample. It needs NumPy alone."""

from typing import NamedTuple

import numpy as np

_ROWS, _COLUMNS = 1000, 48
_BINS = 8
_MOST_CLASSES = 10


class Complexity(NamedTuple):
    """Leave-one-out squared errors over the target's variance (its class indicators', if it is nominal)."""

    best_column_fit: float = np.nan
    """1 - the error of the best single column, cut into bins; at least 0."""
    mean_column_fit: float = np.nan
    linear_error: float = np.nan
    neighbour_error: float = np.nan


def bounded_sample(
    X: np.ndarray, levels: np.ndarray, y: np.ndarray
) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """At most 1,000 rows and 48 columns, the same each time: their values, nominal flags and target."""
    generator = np.random.default_rng(0)
    rows = generator.choice(X.shape[0], min(X.shape[0], _ROWS), replace=False)
    columns = generator.choice(X.shape[1], min(X.shape[1], _COLUMNS), replace=False)
    rows = rows[np.isfinite(y[rows])]
    return X[np.ix_(rows, columns)].astype(float), np.asarray(levels)[columns] > 0, y[rows]


def complexity(sample: np.ndarray, nominal: np.ndarray, y: np.ndarray, n_classes: int) -> Complexity:
    """Try each column alone, a ridge regression and the nearest neighbour. NaN if `y` is constant."""
    if sample.size == 0 or np.ptp(y.astype(float)) == 0:
        return Complexity()
    target = _target_matrix(y, n_classes)
    total = float(np.sum(target**2))
    bins = map(_bins, sample.T, np.sort(sample.T), nominal, strict=True)
    single = np.array([1 - _binned_error(codes, target) / total for codes in bins]).clip(0, 1)
    design = _design(sample, nominal)
    linear, neighbour = _ridge_error(design, target) / total, _neighbour_error(design, target) / total
    return Complexity(float(single.max()), float(single.mean()), linear, neighbour)


def standardized(values: np.ndarray) -> np.ndarray:
    """Columns with mean 0 and variance 1. Missing values, and all of a constant column, become 0."""
    known = np.isfinite(values)
    counts = np.maximum(known.sum(axis=0), 1)
    # Taking off one of a column's own values is exact under a large offset, and leaves a constant at 0.
    lowest = np.min(values, axis=0, where=known, initial=np.inf)
    shifted = np.subtract(values, lowest, out=np.zeros(values.shape), where=known)
    span = shifted.max(axis=0, initial=0.0)
    shifted /= np.where(span > 0, span, 1.0)
    shifted -= known * (shifted.sum(axis=0) / counts)
    spread = np.sqrt(np.einsum("ij,ij->j", shifted, shifted) / counts)
    return shifted / np.where(spread > 0, spread, 1.0)


def _target_matrix(y: np.ndarray, n_classes: int) -> np.ndarray:
    if not n_classes:
        return standardized(y.astype(float)[:, None])
    labels, counts = np.unique(y, return_counts=True)
    indicators = y[:, None] == labels[np.argsort(-counts, kind="stable")[:_MOST_CLASSES]]
    return indicators - indicators.mean(axis=0)


def _bins(column: np.ndarray, ordered: np.ndarray, nominal: bool) -> np.ndarray:
    if nominal:
        return np.unique(column, return_inverse=True)[1]
    edges = ordered[np.arange(_BINS) * len(ordered) // _BINS][:, None]
    # A value at an edge has a bin to itself, which keeps the two values of a lopsided flag apart.
    return (column > edges).sum(axis=0) + (column >= edges).sum(axis=0)


def _binned_error(codes: np.ndarray, target: np.ndarray) -> float:
    """Squared error of predicting each row by the mean of the others in its bin, or by 0 if it is alone."""
    counts = np.bincount(codes)
    sums = sum(np.bincount(codes, values) ** 2 for values in target.T)
    squares = np.bincount(codes, np.einsum("ij,ij->i", target, target))
    within = (squares - sums / np.maximum(counts, 1)) * (counts / np.maximum(counts - 1, 1)) ** 2
    return float(np.where(counts > 1, within, squares).sum())


def _design(sample: np.ndarray, nominal: np.ndarray) -> np.ndarray:
    """Scaled numeric columns, and indicators of the commonest categories."""
    parts = [standardized(sample[:, ~nominal])]
    for column in sample[:, nominal].T:
        categories, counts = np.unique(column, return_counts=True)
        common = categories[np.argsort(-counts, kind="stable")[: 2 * _COLUMNS // nominal.sum()]]
        indicators = column[:, None] == common
        parts.append(indicators - indicators.mean(axis=0))
    return np.hstack(parts)


def _ridge_error(design: np.ndarray, target: np.ndarray) -> float:
    solved = design @ np.linalg.inv(design.T @ design + 10 * np.eye(design.shape[1]))
    leverage = np.einsum("ij,ij->i", solved, design)
    return float(np.sum(((target - solved @ (design.T @ target)) / (1 - leverage)[:, None]) ** 2))


def _neighbour_error(design: np.ndarray, target: np.ndarray) -> float:
    points = design.astype(np.float32)
    closeness = points @ points.T
    closeness -= np.diag(closeness) / 2
    np.fill_diagonal(closeness, -np.inf)
    return float(np.sum((target - target[closeness.argmax(axis=1)]) ** 2))
