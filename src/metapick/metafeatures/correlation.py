"""Pearson correlations between the columns of two matrices, and the filter that is built on them."""

import numpy as np

# A spread this small beside the sum of squares that it was taken from is rounding error.
_ROUNDING = 1e-12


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


def correlations(left: np.ndarray, right: np.ndarray) -> np.ndarray:
    """Correlate each column of `left` with each of `right` on the rows that both have; NaN if undefined."""
    a, b = standardized(left), standardized(right)
    has_a, has_b = np.isfinite(left).astype(float), np.isfinite(right).astype(float)
    counts = np.maximum(has_a.T @ has_b, 1)
    sum_a, sum_b = a.T @ has_b, has_a.T @ b
    squares_a, squares_b = (a * a).T @ has_b, has_a.T @ (b * b)
    spread_a, spread_b = squares_a - sum_a**2 / counts, squares_b - sum_b**2 / counts
    defined = (spread_a > _ROUNDING * squares_a) & (spread_b > _ROUNDING * squares_b)
    scale = np.sqrt(np.where(defined, spread_a * spread_b, np.nan))
    return np.clip((a.T @ b - sum_a * sum_b / counts) / scale, -1, 1)


def keep_uncorrelated(past: np.ndarray, dependent: np.ndarray, threshold: float = 0.9) -> np.ndarray:
    """Mask of the meta-features to keep (the paper's MDIndDep), judged on the meta-examples in `past`.

    Every independent meta-feature stays. A dependent one goes if its absolute correlation with any
    independent one is above `threshold`.
    """
    keep = np.ones(len(dependent), dtype=bool)
    strength = np.abs(correlations(past[:, dependent], past[:, ~dependent]))
    keep[dependent] = ~(strength > threshold).any(axis=1)
    return keep
