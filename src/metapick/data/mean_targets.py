"""Describing each category by the mean target of its rows."""

import numpy as np

PRIOR_ROWS = 10.0
_INNER_FOLDS = 5
_ENCODED_CLASSES = 10


def target_columns(y: np.ndarray) -> np.ndarray:
    """What is averaged by category: the number, or an indicator of each common class; standardised."""
    targets = y[:, None]
    if y.dtype.kind == "i" and np.ptp(y) > 1:
        targets = targets == np.argsort(-np.bincount(y), kind="stable")[:_ENCODED_CLASSES]
    return (targets - targets.mean(axis=0)) / np.maximum(targets.std(axis=0), 1e-300)


def sums_by_code(codes: np.ndarray, size: int, targets: np.ndarray) -> np.ndarray:
    return np.column_stack([np.bincount(codes, target, size) for target in targets.T])


def mean_targets(codes: np.ndarray, size: int, targets: np.ndarray) -> np.ndarray:
    """Shrunk towards zero, which is the overall mean."""
    return sums_by_code(codes, size, targets) / (np.bincount(codes, minlength=size) + PRIOR_ROWS)[:, None]


def inner_folds(units: np.ndarray) -> list[np.ndarray]:
    """Masks that keep each unit whole, so that no row's encoding holds its own label or a twin's."""
    parts = np.random.default_rng(0).integers(_INNER_FOLDS, size=units.max() + 1)[units]
    return [parts == part for part in range(_INNER_FOLDS)]


def cross_fitted(codes: np.ndarray, size: int, targets: np.ndarray, folds: list[np.ndarray]) -> np.ndarray:
    """Each row's mean targets, from the rows outside its fold."""
    codes, means = codes % size, np.empty(targets.shape)
    for held in folds:
        means[held] = mean_targets(codes[~held], size, targets[~held])[codes[held]]
    return means
