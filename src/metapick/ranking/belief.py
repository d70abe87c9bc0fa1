"""What the earlier datasets suggest about a new one, revised with each test."""

from collections.abc import Collection, Mapping

import numpy as np

from metapick.ranking.results import Results


def completed(values: np.ndarray) -> np.ndarray:
    """Fill each NaN with its dataset's level plus its workflow's usual offset."""
    known = ~np.isnan(values)
    if known.all():
        return values
    if not known.any():
        return np.zeros_like(values)
    centre = values[known].mean()
    offset = np.zeros(values.shape[1])
    for _ in range(4):
        level = (values - centre - offset).sum(axis=1, where=known) / np.maximum(known.sum(axis=1), 1)
        fitted = centre + level[:, None]
        offset = (values - fitted).sum(axis=0, where=known) / np.maximum(known.sum(axis=0), 1)
    return np.where(known, values, fitted + offset)


def feature_gaps(results: Results, features: Mapping[str, float]) -> np.ndarray:
    """How far the new dataset lies above each earlier one (rows) on each usable meta-feature (columns).

    Values count as percentiles, so that neither units nor outliers matter; an unknown one is the median.
    """
    new = np.array([features.get(name, np.nan) for name in results.feature_names], dtype=float)
    varies = np.fmax.reduce(results.features) > np.fmin.reduce(results.features)
    values = np.vstack([results.features, new])[:, np.isfinite(new) & varies]
    percentiles = np.full(values.shape, 0.5)
    for column, placed in zip(values.T, percentiles.T, strict=True):
        known = ~np.isnan(column)
        ordered = np.sort(column[known])
        positions = ordered.searchsorted(column[known]) + ordered.searchsorted(column[known], side="right")
        placed[known] = positions / (2 * len(ordered))
    return percentiles[-1] - percentiles[:-1]


class Belief:
    """A Gaussian process over the workflows, whose covariance is learned from the earlier datasets.

    `guesses` starts as those datasets' rows: each is one guess at the new dataset. An observation moves
    every guess to agree with it, and moves the other workflows as far as they vary together with that
    one (an ensemble Kalman filter).
    """

    def __init__(self, earlier: np.ndarray, roughness: float, noise: float) -> None:
        self.earlier = completed(earlier).astype(np.float32)
        self.guesses = self.earlier.copy()
        centred = self.earlier - self.earlier.mean(axis=0, dtype=float)
        covariance = centred.T @ centred / len(centred)
        variance = covariance.diagonal()
        self.spread = float(np.sqrt(variance.mean()) + 1e-4)
        unknown = np.isnan(earlier).all(axis=0)
        distance = np.sqrt(np.maximum(variance[:, None] + variance - 2 * covariance, 0))
        usual = distance.mean() + 1e-4
        distance += usual * ((unknown[:, None] | unknown) & ~np.eye(len(unknown), dtype=bool))
        self._likeness = np.exp(-distance / usual)
        # A few datasets cannot show every way in which workflows differ. This term allows for the rest,
        # and still lets a workflow speak for its near-twins.
        self._covariance = covariance + roughness * usual**2 / 2 * self._likeness
        self._noise = noise * self.spread**2

    @property
    def deviations(self) -> np.ndarray:
        """The standard deviation that remains for each workflow."""
        return np.sqrt(np.maximum(self._covariance.diagonal(), 1e-12))

    def observe(self, column: int, value: float) -> np.ndarray:
        """Take in a value; return how far off each guess was, in squared standard deviations."""
        miss = np.float32(value) - self.guesses[:, column]
        variance = self._covariance[column, column] + self._noise
        gain = self._covariance[column] / variance
        self.guesses += miss[:, None] * gain.astype(np.float32)
        self._covariance -= self._covariance[:, column, None] * gain
        return miss**2 / variance

    def novelty(self, columns: Collection[int]) -> np.ndarray:
        """Near 0 for a twin of any of these workflows, and near 1 for a workflow unlike them all."""
        return 1 - 0.99 * self._likeness[list(columns)].max(axis=0, initial=0.0) ** 3
