"""What the earlier datasets suggest about a new one, revised with each test."""

import numpy as np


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


class Scenarios:
    """Each earlier dataset as one guess at the new dataset's values: an ensemble Kalman filter.

    An observation moves every guess to agree with it, and moves the other workflows as far as they
    varied together with that one on the earlier datasets.
    """

    def __init__(self, values: np.ndarray, noise: float) -> None:
        self.values = values.copy()
        centred = values - values.mean(axis=0)
        self._covariance = centred.T @ centred / len(values)
        spread = (centred - centred.mean(axis=1, keepdims=True)).var(axis=0)
        self._noise = noise * (spread + spread.mean()) / 2 + 1e-9
        # However few the datasets, a workflow that is slow or good here says that all are.
        self._covariance += self._noise.mean()

    def observe(self, column: int, value: float) -> np.ndarray:
        """Take in a value; return how far off each guess was, in squared standard deviations."""
        miss = value - self.values[:, column]
        variance = self._covariance[column, column] + self._noise[column]
        gain = self._covariance[column] / variance
        self.values += miss[:, None] * gain
        self.values[:, column] = value
        self._covariance -= self._covariance[:, column, None] * gain
        return miss**2 / variance
