"""Friedman and Stuetzle's projection pursuit regression, with the defaults of R's `ppr`."""

from typing import NamedTuple

import numpy as np

from metapick.learners.scaled_regressor import Scaled, ScaledRegressor, require
from metapick.learners.shaped_models import RidgeSum

_STEP_SIZES = (1.0, 0.5, 0.25, 0.125)
# Slopes are taken between points pooled over this share of the projections' interquartile range.
# Where R's fine slopes stall in a ripple, coarse ones get a try.
_POOLINGS = (0.04, 0.3)
# On scaled data, a difference or a squared error this small is rounding.
_ROUNDING = 1e-10


class PPRRegressor(ScaledRegressor):
    """A sum of smooth curves, each of one linear projection of the columns.

    Parameters
    ----------
    n_terms : the number of curves.
    max_iter : the most Gauss-Newton steps for one direction, and the most rounds of backfitting.
    tol : either stops when it lowers the squared error by less than this share.
    """

    def __init__(self, n_terms: int = 1, max_iter: int = 20, tol: float = 0.005) -> None:
        self.n_terms = n_terms
        self.max_iter = max_iter
        self.tol = tol

    def _learn(self, X: Scaled, y: Scaled, weights: np.ndarray) -> RidgeSum:
        require(self, "n_terms", 1)
        require(self, "max_iter", 1)
        require(self, "tol", 0.0)
        pursuit, residual = _Pursuit(X.values, weights), y.values
        terms: list[_Curve] = []
        for _ in range(self.n_terms):
            start = pursuit.curve(pursuit.regress(residual, np.ones(len(residual))), residual)
            terms.append(pursuit.improve(start, residual, self.max_iter, self.tol))
            residual = self._backfit(pursuit, terms, residual - terms[-1].fitted)
        return RidgeSum(
            X.centre,
            np.array([term.direction for term in terms]) * X.factors,
            [term.positions for term in terms],
            [term.heights * y.unit for term in terms],
            float(y.centre + y.unit * np.average(residual, weights=weights)),
        )

    def _backfit(self, pursuit: _Pursuit, terms: list[_Curve], residual: np.ndarray) -> np.ndarray:
        """Refit each term in turn to what the others leave, and return the new residual."""
        self.n_iter_ = 1
        error = terms[-1].error
        while len(terms) > 1 and self.n_iter_ <= self.max_iter:
            before = error
            for at, term in enumerate(terms):
                target = residual + term.fitted
                term = pursuit.improve(pursuit.curve(term.direction, target), target, 1, self.tol)
                if term.error < error - _ROUNDING:
                    terms[at], residual, error = term, target - term.fitted, term.error
            if error >= before * (1 - self.tol):
                break
            self.n_iter_ += 1
        return residual


class _Curve(NamedTuple):
    direction: np.ndarray
    positions: np.ndarray
    heights: np.ndarray
    masses: np.ndarray
    points: np.ndarray
    """For each row, the index of its position."""
    scale: float
    fitted: np.ndarray
    error: float


class _Pursuit:
    """The search for one direction and its curve."""

    def __init__(self, X: np.ndarray, weights: np.ndarray) -> None:
        self._X, self._weights = X, weights
        self._shares = weights / weights.sum()

    def regress(self, target: np.ndarray, slopes: np.ndarray) -> np.ndarray:
        """The least-squares change of direction, if a row's fit moves by its slope times its projection."""
        design = self._X * slopes[:, None]
        design -= self._shares @ design
        weighted = design.T * self._shares
        normal = weighted @ design
        # A trace of ridge settles collinear columns.
        normal.flat[:: len(normal) + 1] += 1e-7 * np.trace(normal) / len(normal) + _ROUNDING**2
        return np.linalg.solve(normal, weighted @ target)

    def curve(self, direction: np.ndarray, target: np.ndarray) -> _Curve:
        from metapick.learners.supersmoother import super_smooth  # Numba is slow to load

        if not direction.any():  # No linear trend, as in a symmetric design: any start is as good.
            direction = np.ones(len(direction))
        direction = direction / np.linalg.norm(direction)
        projections = self._X @ direction
        order = np.argsort(projections)
        is_new = np.diff(projections[order], prepend=-np.inf) > _ROUNDING
        positions, points = projections[order[is_new]], np.empty_like(order)
        points[order] = np.cumsum(is_new) - 1
        masses = np.bincount(points, self._weights)
        running = np.cumsum(masses)
        low, high = positions[np.searchsorted(running, running[-1] * np.array([0.25, 0.75]))]
        scale = high - low or positions[-1] - positions[0] or 1.0
        heights = super_smooth(positions, masses, points, target, self._weights, (1e-3 * scale) ** 2)
        fitted = heights[points]
        error = float(self._shares @ (target - fitted) ** 2)
        return _Curve(direction, positions, heights, masses, points, scale, fitted, error)

    def improve(self, curve: _Curve, target: np.ndarray, max_iter: int, tol: float) -> _Curve:
        """Turn the direction by Gauss-Newton steps, halving one that does not lower the error."""
        for _ in range(max_iter):
            enough = curve.error * (1 - tol)
            for pooling in _POOLINGS:
                if curve.error >= max(enough, _ROUNDING):
                    curve = self._step(curve, target, pooling)
            if curve.error >= enough:
                break
        return curve

    def _step(self, curve: _Curve, target: np.ndarray, pooling: float) -> _Curve:
        step = self.regress(target - curve.fitted, _slopes(curve, pooling))
        trials = (self.curve(curve.direction + size * step, target) for size in _STEP_SIZES)
        return next((trial for trial in trials if trial.error < curve.error - _ROUNDING), curve)


def _slopes(curve: _Curve, pooling: float) -> np.ndarray:
    """The curve's derivative at each row."""
    cells = np.floor((curve.positions - curve.positions[0]) / (pooling * curve.scale))
    pools = np.cumsum(np.diff(cells, prepend=0) > 0)
    if pools[-1] == 0:
        return np.zeros(len(curve.points))
    masses = np.bincount(pools, curve.masses)
    x, y = (np.bincount(pools, curve.masses * values) / masses for values in (curve.positions, curve.heights))
    return (np.gradient(y) / np.gradient(x))[pools[curve.points]]
