"""Fitted models as plain arrays, which open under any version of the library that trained them.

`predict` gives one number per row for regression, and a probability per class for classification.
It takes sums in double precision, so that a row gets the same answer alone as in a batch.
"""

from collections.abc import Callable
from dataclasses import dataclass, fields
from functools import cached_property, partial
from typing import Any, Protocol

import numpy as np

from metapick.data.archive import Foreign, stored

_CELLS_PER_CHUNK = 2**17
_MOST_KD_COLUMNS = 8


class Model(Protocol):
    def predict(self, X: np.ndarray) -> np.ndarray: ...


class Caching:
    """A dataclass that keeps a quicker form of itself once it has predicted, and is pickled without it."""

    def __getstate__(self: Any) -> dict[str, Any]:
        return {field.name: getattr(self, field.name) for field in fields(self)}


def softmax(scores: np.ndarray) -> np.ndarray:
    """Probabilities from a score per class. A single column is the log-odds of the second of two classes."""
    if scores.shape[1] == 1:
        # Stored class by class: NumPy is ten times slower at summing many rows of two.
        scores = np.concatenate([np.zeros_like(scores.T), scores.T]).T
    exponentials = np.exp(scores - scores.max(axis=1, keepdims=True))
    return exponentials / exponentials.sum(axis=1, keepdims=True)


def respond(scores: np.ndarray, classifies: bool) -> np.ndarray:
    return softmax(scores) if classifies else scores[:, 0]


def in_chunks(function: Callable[[np.ndarray], np.ndarray], X: np.ndarray, cells_per_row: int) -> np.ndarray:
    """Apply `function` to a few rows at a time, so that its work fits in the cache."""
    step = max(1, _CELLS_PER_CHUNK // max(1, cells_per_row))
    return np.concatenate([function(X[start : start + step]) for start in range(0, max(1, len(X)), step)])


@stored("constant")
@dataclass
class Constant:
    value: np.ndarray

    def predict(self, X: np.ndarray) -> np.ndarray:
        return np.full((len(X), *np.shape(self.value)), self.value)


@stored("linear")
@dataclass
class Linear:
    coefficients: np.ndarray
    intercept: np.ndarray
    classifies: bool

    def predict(self, X: np.ndarray) -> np.ndarray:
        return respond(np.asarray(X, float) @ self.coefficients + self.intercept, self.classifies)


@stored("naive bayes")
@dataclass
class NaiveBayes:
    means: np.ndarray
    variances: np.ndarray
    priors: np.ndarray

    def predict(self, X: np.ndarray) -> np.ndarray:
        offsets = np.log(np.maximum(self.priors, 1e-300)) - 0.5 * np.log(self.variances).sum(axis=1)

        def distances(rows: np.ndarray) -> np.ndarray:
            return ((rows[:, None, :] - self.means) ** 2 / self.variances).sum(axis=2)

        return softmax(offsets - 0.5 * in_chunks(distances, X, self.means.size))


@stored("neighbours")
@dataclass
class Neighbours(Caching):
    rows: np.ndarray
    targets: np.ndarray
    weights: np.ndarray
    n_classes: int
    k: int
    by_distance: bool

    @cached_property
    def _find(self) -> Callable[[np.ndarray], tuple[np.ndarray, np.ndarray]]:
        from scipy.spatial import KDTree
        from sklearn.neighbors import NearestNeighbors

        if self.rows.shape[1] <= _MOST_KD_COLUMNS:
            return partial(KDTree(self.rows).query, k=range(1, self.k + 1))
        return NearestNeighbors(n_neighbors=self.k, algorithm="brute").fit(self.rows.astype(float)).kneighbors

    def predict(self, X: np.ndarray) -> np.ndarray:
        distances, nearest = self._find(np.asarray(X, float))
        votes = self.weights[nearest] / (distances + 1e-3 if self.by_distance else 1.0)
        votes /= votes.sum(axis=1, keepdims=True)
        if not self.n_classes:
            return (votes * self.targets[nearest]).sum(axis=1)
        cells = np.arange(len(X))[:, None] * self.n_classes + self.targets[nearest]
        return np.bincount(cells.ravel(), votes.ravel(), len(X) * self.n_classes).reshape(len(X), -1)


@stored("foreign model")
@dataclass
class ForeignModel:
    """An estimator that has no plain-array form. A classifier that gives no probabilities gets stand-ins."""

    estimator: Foreign
    classifies: bool

    def predict(self, X: Any) -> np.ndarray:
        estimator = self.estimator.value
        if not self.classifies:
            return np.asarray(estimator.predict(X), float).reshape(len(X))
        if hasattr(estimator, "predict_proba"):
            return np.asarray(estimator.predict_proba(X), float)
        if hasattr(estimator, "decision_function"):
            return softmax(np.asarray(estimator.decision_function(X), float).reshape(len(X), -1))
        return (np.asarray(estimator.predict(X))[:, None] == estimator.classes_).astype(float)
