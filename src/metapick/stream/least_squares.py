"""Recursive least squares with forgetting and a ridge penalty."""

from dataclasses import dataclass

import numpy as np
from numba import njit
from scipy.linalg.lapack import dppsv

from metapick.data.archive import stored

_ROWS_BETWEEN_SOLVES = 20


@stored("stream-least-squares")
@dataclass
class LeastSquares:
    """Keeps discounted means and co-moments. Unlike their inverse, they stay sound when a column is flat."""

    half_life: float
    penalty: float
    means: np.ndarray
    """Of the inputs, then the outputs."""
    moments: np.ndarray
    """Only the lower triangle is kept."""
    slopes: np.ndarray
    intercepts: np.ndarray
    weight: float = 0.0
    unsolved: int = 0
    noise: float = 0.0
    """The variance that is left, summed over the outputs."""

    @classmethod
    def blank(cls, n_inputs: int, n_outputs: int, half_life: float, penalty: float) -> LeastSquares:
        size = n_inputs + n_outputs
        slopes, intercepts = np.zeros((n_inputs, n_outputs)), np.zeros(n_outputs)
        return cls(half_life, penalty, np.zeros(size), np.zeros((size, size)), slopes, intercepts)

    def learn(self, X: np.ndarray, Y: np.ndarray) -> None:
        rows, decay = np.concatenate([X, Y], axis=1), 0.5 ** (1 / self.half_life)
        self.weight = _absorb(rows, decay, self.weight, self.means, self.moments)
        self.unsolved += len(X)
        if self.unsolved >= min(max(_ROWS_BETWEEN_SOLVES, self.half_life / 32), self.weight / 8):
            self._solve()

    def predict(self, X: np.ndarray) -> np.ndarray:
        return X @ self.slopes + self.intercepts

    def _solve(self) -> None:
        n = len(self.slopes)
        cross = self.moments[n:, :n].T
        # The solver for full matrices starts threads, which then spin between one block and the next.
        slopes, failed = dppsv(n, _packed(self.moments, n, self.penalty), cross)
        if not failed:
            # In one memory order, so that sums round alike after a checkpoint.
            self.slopes = np.ascontiguousarray(slopes)
        self.intercepts = self.means[n:] - self.means[:n] @ self.slopes
        self.noise = float(self.moments[n:, n:].trace() - np.vdot(self.slopes, cross)) / self.weight
        self.unsolved = 0


@njit(cache=True)
def _packed(moments: np.ndarray, n: int, penalty: float) -> np.ndarray:
    """The first `n` rows of the lower triangle, end to end, with the penalty on the diagonal."""
    packed, at = np.empty(n * (n + 1) // 2), 0
    for row in range(n):
        for column in range(row + 1):
            packed[at + column] = moments[row, column]
        at += row + 1
        packed[at - 1] += penalty
    return packed


@njit(cache=True)
def _absorb(rows: np.ndarray, decay: float, weight: float, means: np.ndarray, moments: np.ndarray) -> float:
    """Welford's update, in which each row discounts all those before it. Returns the total weight."""
    gap = np.empty(len(means))
    for row in range(len(rows)):
        weight = weight * decay + 1
        for at in range(len(means)):
            gap[at] = rows[row, at] - means[at]
            means[at] += gap[at] / weight
        for at in range(len(means)):
            factor, line = gap[at] * (1 - 1 / weight), moments[at]
            for other in range(at + 1):
                line[other] = line[other] * decay + factor * gap[other]
    return weight
