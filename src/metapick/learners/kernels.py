"""Kernel functions, and the fitted models that are sums of them."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from metapick.data.archive import stored
from metapick.learners.models import Caching, in_chunks, respond

# A margin of 1 counts as 88% for the pair's winner. A search then fits the temperature out of fold.
_MARGIN_SLOPE = 2.0


def squared_distances(X: np.ndarray, centres: np.ndarray) -> np.ndarray:
    squares = X @ (-2 * centres).T
    squares += np.einsum("ij,ij->i", X, X)[:, None]
    squares += np.einsum("ij,ij->i", centres, centres)
    return np.maximum(squares, 0, out=squares)


@stored("kernel")
@dataclass
class Kernel:
    name: str  # "rbf", "laplace" or "poly"
    gamma: float
    degree: int = 1
    offset: float = 0.0

    def __call__(self, X: np.ndarray, centres: np.ndarray) -> np.ndarray:
        if self.name == "poly":
            return (self.gamma * (X @ centres.T) + self.offset) ** self.degree
        return self.at(squared_distances(X, centres))

    def at(self, values: np.ndarray) -> np.ndarray:
        """Turn squared distances into similarities, in place."""
        if self.name == "laplace":
            np.sqrt(values, out=values)
        values *= -self.gamma
        # Smaller values would be denormal in single precision, and slow every later product.
        return np.exp(np.maximum(values, -30, out=values), out=values)


class Similarities:
    """A kernel between any rows and fixed centres, with its distances from a single matrix product."""

    def __init__(self, kernel: Kernel, centres: np.ndarray) -> None:
        self._kernel, self._centres, centres = kernel, centres, centres.astype(float)
        self._terms = np.vstack([-2 * centres.T, np.ones(len(centres)), (centres**2).sum(axis=1)])

    def __call__(self, rows: np.ndarray) -> np.ndarray:
        if self._kernel.name == "poly":
            return self._kernel(rows, self._centres)
        terms = np.column_stack([rows, (rows**2).sum(axis=1), np.ones(len(rows))])
        squares = (terms @ self._terms).astype(np.float32)
        return self._kernel.at(np.abs(squares, out=squares)).astype(float)


@stored("kernel expansion")
@dataclass
class KernelExpansion(Caching):
    """A weighted sum of kernels. Rows first go through `projection`: a matrix, or a factor per column."""

    kernel: Kernel
    centres: np.ndarray
    coefficients: np.ndarray
    intercept: np.ndarray
    classifies: bool = False
    projection: np.ndarray | None = None

    def predict(self, X: np.ndarray) -> np.ndarray:
        return respond(in_chunks(self._scores, X, len(self.centres)) + self.intercept, self.classifies)

    def _scores(self, rows: np.ndarray) -> np.ndarray:
        return self._similarities(project(rows.astype(float), self.projection)) @ self._coefficients

    @cached_property
    def _similarities(self) -> Similarities:
        return Similarities(self.kernel, self.centres)

    @cached_property
    def _coefficients(self) -> np.ndarray:
        return self.coefficients.astype(float)


def project(X: np.ndarray, projection: np.ndarray | None) -> np.ndarray:
    if projection is None:
        return X
    return X * projection if projection.ndim == 1 else X @ projection


@stored("pairwise svm")
@dataclass
class PairwiseSVM(Caching):
    """LIBSVM's machine per pair of classes, with probabilities by the coupling rule of Price et al."""

    kernel: Kernel
    vectors: np.ndarray
    counts: np.ndarray
    coefficients: np.ndarray
    intercepts: np.ndarray

    def predict(self, X: np.ndarray) -> np.ndarray:
        return in_chunks(self._couple, X, len(self.vectors) + len(self.counts) ** 2)

    @cached_property
    def _similarities(self) -> Similarities:
        return Similarities(self.kernel, self.vectors)

    def _couple(self, rows: np.ndarray) -> np.ndarray:
        n_classes, ends = len(self.counts), np.cumsum(self.counts)
        similarities = self._similarities(rows.astype(float))
        spans = map(slice, ends - self.counts, ends, strict=True)
        parts = np.stack([similarities[:, span] @ self.coefficients[:, span].T for span in spans], axis=1)
        first, second = np.triu_indices(n_classes, 1)
        margins = np.zeros((len(rows), n_classes, n_classes))
        margins[:, first, second] = parts[:, first, second - 1] + parts[:, second, first] + self.intercepts
        margins[:, second, first] = -margins[:, first, second]
        shares = 1 / np.exp(np.minimum(-_MARGIN_SLOPE * margins, 200)).sum(axis=2)
        return shares / shares.sum(axis=1, keepdims=True)
