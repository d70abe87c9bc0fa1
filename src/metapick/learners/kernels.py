"""Kernel functions, and the fitted models that are sums of them."""

from dataclasses import dataclass

import numpy as np

from metapick.data.archive import stored
from metapick.learners.models import in_chunks, respond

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
        values = squared_distances(X, centres)
        if self.name == "laplace":
            np.sqrt(values, out=values)
        values *= -self.gamma
        # Smaller values would be denormal in single precision, and slow every later product.
        return np.exp(np.maximum(values, -30, out=values), out=values)


@stored("kernel expansion")
@dataclass
class KernelExpansion:
    """A weighted sum of kernels. Rows first go through `projection`: a matrix, or a factor per column."""

    kernel: Kernel
    centres: np.ndarray
    coefficients: np.ndarray
    intercept: np.ndarray
    classifies: bool = False
    projection: np.ndarray | None = None

    def predict(self, X: np.ndarray) -> np.ndarray:
        centres, coefficients = self.centres.astype(float), self.coefficients.astype(float)

        def scores(rows: np.ndarray) -> np.ndarray:
            return self.kernel(project(rows.astype(float), self.projection), centres) @ coefficients

        return respond(in_chunks(scores, X, len(centres)) + self.intercept, self.classifies)


def project(X: np.ndarray, projection: np.ndarray | None) -> np.ndarray:
    if projection is None:
        return X
    return X * projection if projection.ndim == 1 else X @ projection


@stored("pairwise svm")
@dataclass
class PairwiseSVM:
    """LIBSVM's machine per pair of classes, with probabilities by the coupling rule of Price et al."""

    kernel: Kernel
    vectors: np.ndarray
    counts: np.ndarray
    coefficients: np.ndarray
    intercepts: np.ndarray

    def predict(self, X: np.ndarray) -> np.ndarray:
        return in_chunks(self._couple, X, len(self.vectors) + len(self.counts) ** 2)

    def _couple(self, rows: np.ndarray) -> np.ndarray:
        n_classes, ends = len(self.counts), np.cumsum(self.counts)
        similarities = self.kernel(rows.astype(float), self.vectors.astype(float))
        spans = map(slice, ends - self.counts, ends)
        parts = np.stack([similarities[:, span] @ self.coefficients[:, span].T for span in spans], axis=1)
        first, second = np.triu_indices(n_classes, 1)
        margins = np.zeros((len(rows), n_classes, n_classes))
        margins[:, first, second] = parts[:, first, second - 1] + parts[:, second, first] + self.intercepts
        margins[:, second, first] = -margins[:, first, second]
        shares = 1 / np.exp(np.minimum(-_MARGIN_SLOPE * margins, 200)).sum(axis=2)
        return shares / shares.sum(axis=1, keepdims=True)
