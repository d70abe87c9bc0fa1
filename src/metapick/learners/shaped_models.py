"""The fitted forms of MARS, projection pursuit and standardised learners, as plain arrays."""

from dataclasses import dataclass

import numpy as np

from metapick.data.archive import stored
from metapick.learners.models import Model


@stored("mars")
@dataclass
class HingeSum:
    """A weighted sum of terms. Term 0 is 1, and each later one is an earlier term times a factor.

    The factor is max(0, x - knot) for direction 1, max(0, knot - x) for -1, and x - knot for 0.
    A pruned term that a kept one builds on has the coefficient 0.
    """

    parents: np.ndarray
    features: np.ndarray
    knots: np.ndarray
    directions: np.ndarray
    coefficients: np.ndarray

    def predict(self, X: np.ndarray) -> np.ndarray:
        terms = np.ones((len(self.coefficients), len(X)))
        for at in range(1, len(terms)):
            factor = hinge(np.asarray(X[:, self.features[at]], float), self.knots[at], self.directions[at])
            terms[at] = terms[self.parents[at]] * factor
        return self.coefficients @ terms


def hinge(values: np.ndarray, knot: float, direction: int) -> np.ndarray:
    return np.maximum(direction * (values - knot), 0) if direction else values - knot


@stored("projection pursuit")
@dataclass
class RidgeSum:
    """A sum of curves, each of one projection of the rows, and level beyond its first and last point."""

    centre: np.ndarray
    directions: np.ndarray
    positions: list[np.ndarray]
    heights: list[np.ndarray]
    intercept: float

    def predict(self, X: np.ndarray) -> np.ndarray:
        projections = self.directions @ (np.asarray(X, float) - self.centre).T
        return sum(
            map(np.interp, projections, self.positions, self.heights, strict=True),
            np.full(len(X), self.intercept),
        )


@stored("standardised")
@dataclass
class Standardised:
    """A model that was fitted on `(X - centre) * factors`, and on a target with its mean and unit taken off."""

    model: Model
    centre: np.ndarray
    factors: np.ndarray
    target_mean: float = 0.0
    target_unit: float = 1.0

    def predict(self, X: np.ndarray) -> np.ndarray:
        return self.model.predict((X - self.centre) * self.factors) * self.target_unit + self.target_mean
