"""Friedman's multivariate adaptive regression splines, with the defaults of R's earth package."""

import math
from typing import Any, NamedTuple

import numpy as np

from metapick.learners.scaled_regressor import Scaled, ScaledRegressor, require
from metapick.learners.shaped_models import HingeSum, hinge

# A column whose squared length shrinks to this share, once the basis is taken out, adds nothing to it.
_COLLINEAR = 1e-10
# Gains this close count as equal, so that rounding does not choose among twins.
_TIE = 1e-9


class MARSRegressor(ScaledRegressor):
    """Adds mirrored pairs of hinges greedily, then prunes them by generalised cross-validation (GCV).

    Parameters
    ----------
    degree : the most hinges that one term multiplies. 1 gives an additive model.
    max_terms : the most terms before pruning. By default twice the columns, within 20 to 200, plus 1.
    penalty : GCV's price of a knot. By default 2 for degree 1, else 3.
    threshold : growth stops when a step would add less than this to R².
    """

    def __init__(
        self,
        degree: int = 1,
        max_terms: int | None = None,
        penalty: float | None = None,
        threshold: float = 0.001,
    ) -> None:
        self.degree = degree
        self.max_terms = max_terms
        self.penalty = penalty
        self.threshold = threshold

    def _learn(self, X: Scaled, y: Scaled, weights: np.ndarray) -> HingeSum:
        require(self, "degree", 1)
        require(self, "max_terms", 3, optional=True)
        require(self, "penalty", 0.0, optional=True)
        require(self, "threshold", 0.0)
        max_terms = self.max_terms or min(200, max(20, 2 * X.n_varying)) + 1
        penalty = (2 if self.degree == 1 else 3) if self.penalty is None else self.penalty
        growth = _Growth(X.values.T.copy(), y.values, weights, self.degree)
        growth.run(int(max_terms - 1) // 2, self.threshold)
        coefficients = _pruned_coefficients(np.array(growth.columns), y.values, weights, penalty)
        return _in_original_units(growth.terms, coefficients, X, y)


class _Term(NamedTuple):
    parent: int
    feature: int
    knot: float
    direction: int
    used: tuple[int, ...]


class _Candidates:
    """Every way to extend one term: for each feature, a straight line and a hinge at each allowed knot.

    It keeps their inner products with each other and with the residual, less the part within the basis. So
    a new basis vector costs one running sum per feature, however large the basis is.
    """

    def __init__(
        self, variables: np.ndarray, orders: np.ndarray, column: np.ndarray, term: _Term, weights: np.ndarray
    ) -> None:
        self.features = np.setdiff1d(np.flatnonzero(variables.any(axis=1)), term.used)
        orders, support = orders[self.features], column != 0
        self._rows = orders[support[orders]].reshape(len(orders), np.count_nonzero(support))
        self._values = np.take_along_axis(variables[self.features], self._rows, axis=1)
        self._column = column * np.sqrt(weights)
        places = _knot_places(weights[self._rows], interaction=bool(term.used))
        self._places = places + np.arange(len(places))[:, None] * self._rows.shape[1]
        self.knots = self._values.take(self._places)
        mass = (self._column**2)[self._rows]
        moments = [np.cumsum(mass * self._values**power, axis=1) for power in range(3)]
        zeroth, first, second = (moment.take(self._places) for moment in moments)
        self._line_line = moments[2][:, -1:].copy()
        self._hinge_line = second - self.knots * first
        self._hinge_hinge = self._hinge_line - self.knots * (first - self.knots * zeroth)
        self._least_line = _COLLINEAR * self._line_line
        self._least_hinge = _COLLINEAR * (second + self.knots**2 * zeroth)
        self._hinge_spread = self._hinge_hinge - (first - self.knots * zeroth) ** 2 / weights.sum()
        self._line_residual, self._hinge_residual = np.zeros_like(self._line_line), np.zeros_like(self.knots)

    def _products(self, vector: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """The inner product of `vector` with each line and each hinge."""
        entries = (vector * self._column).take(self._rows)
        zeroth, first = np.cumsum(entries, axis=1), np.cumsum(entries * self._values, axis=1)
        return first[:, -1:], first.take(self._places) - self.knots * zeroth.take(self._places)

    def start(self, basis: list[np.ndarray], residual: np.ndarray) -> None:
        self._line_residual, self._hinge_residual = self._products(residual)
        for vector in basis:
            self.take_out(vector, 0.0)

    def take_out(self, vector: np.ndarray, residual_part: float) -> None:
        line, hinges = self._products(vector)
        self._line_line -= line**2
        self._hinge_line -= hinges * line
        self._hinge_hinge -= hinges**2
        self._line_residual -= line * residual_part
        self._hinge_residual -= hinges * residual_part

    def best(self, novelty: float) -> tuple[float, int, float | None]:
        """The greatest fall in squared error, its feature, and its knot, or None for the line alone.

        A hinge counts only if the share `novelty` of its variance is new to the basis.
        """
        inverse = 1 / np.where(self._line_line > self._least_line, self._line_line, np.inf)
        beyond_line = self._hinge_hinge - self._hinge_line**2 * inverse
        product = self._hinge_residual - self._hinge_line * self._line_residual * inverse
        is_new = beyond_line > self._least_hinge + novelty * self._hinge_spread
        hinge_gains = product**2 / np.where(is_new, beyond_line, np.inf)
        gains = self._line_residual**2 * inverse + np.hstack([np.zeros_like(inverse), hinge_gains])
        row, place = divmod(int(np.argmax(gains >= gains.max() * (1 - _TIE))), gains.shape[1])
        return gains[row, place], int(self.features[row]), self.knots[row, place - 1] if place else None


def _knot_places(weights: np.ndarray, interaction: bool) -> np.ndarray:
    """Where each feature may have a knot: Friedman's spans keep knots apart, and away from the ends."""
    n_features, n_rows = weights.shape
    running = np.cumsum(weights, axis=1)
    total = round(running[0, -1])
    end_span = int(3 - math.log2(0.05 / n_features)) * (3 if interaction else 1)
    end_span = max(1, min(end_span, total // 2 - 1))
    span = max(
        1, int(-math.log2(-math.log(0.95) / (n_features * max(total, 1))) / 2.5), total // (2 * n_rows)
    )
    room = max(0, total - 2 * end_span)
    slack = room if room <= span else room % span or span
    ranks = np.arange(end_span + slack // 2, total - end_span, span)
    return np.array([np.searchsorted(row[:-1], ranks + 0.5) for row in running])


class _Growth:
    """The forward pass, on an orthonormal basis of the weighted terms."""

    def __init__(self, variables: np.ndarray, y: np.ndarray, weights: np.ndarray, degree: int) -> None:
        self._variables, self._weights, self._degree = variables, weights, degree
        self._orders = np.argsort(-variables, axis=1)
        self._roots = np.sqrt(weights)
        self._residual = y * self._roots
        self._basis: list[np.ndarray] = []
        self._candidates: dict[int, _Candidates] = {}
        self.terms: list[_Term] = []
        self.columns: list[np.ndarray] = []
        self._add(_Term(0, 0, 0.0, 0, ()), np.ones(len(y)))

    def run(self, steps: int, threshold: float) -> None:
        least_gain = max(threshold, _COLLINEAR) * (self._residual @ self._residual)
        for step in range(steps):
            gain, choice = least_gain, None
            # As in earth, a small model takes no knot that nearly repeats an earlier one.
            novelty = 0.01 if step < 7 else 1e-5
            for parent, candidates in self._candidates.items():
                offer, feature, knot = candidates.best(novelty)
                if offer > gain * (1 + _TIE):
                    gain, choice = offer, (parent, feature, knot)
            if choice is None:
                return
            parent, feature, knot = choice
            values, used = self._variables[feature], (*self.terms[parent].used, feature)
            # A line starts at its feature's minimum, so that a product with a 0/1 column leaves rows out.
            for at, direction in [(values.min(), 0)] if knot is None else [(knot, 1), (knot, -1)]:
                column = self.columns[parent] * hinge(values, at, direction)
                self._add(_Term(parent, feature, at, direction, used), column)

    def _add(self, term: _Term, column: np.ndarray) -> None:
        vector = column * self._roots
        size = vector @ vector
        basis = np.reshape(self._basis, (-1, len(vector)))
        for _ in range(2):  # The second pass removes the rounding error of the first.
            vector -= (basis @ vector) @ basis
        if vector @ vector <= _COLLINEAR * size:
            return
        vector /= np.linalg.norm(vector)
        part = vector @ self._residual
        self._residual -= part * vector
        self._basis.append(vector)
        for candidates in self._candidates.values():
            candidates.take_out(vector, part)
        if len(term.used) < self._degree and len(term.used) < np.count_nonzero(self._variables.any(axis=1)):
            candidates = _Candidates(self._variables, self._orders, column, term, self._weights)
            candidates.start(self._basis, self._residual)
            self._candidates[len(self.terms)] = candidates
        self.terms.append(term)
        self.columns.append(column)


def _pruned_coefficients(
    columns: np.ndarray, y: np.ndarray, weights: np.ndarray, penalty: float
) -> np.ndarray:
    """Drop the least useful term again and again; return the coefficients of the subset with the best GCV."""
    # The triangle of one QR decomposition stands for all the rows.
    triangle: Any = np.linalg.qr((np.vstack([columns, y]) * np.sqrt(weights)).T, mode="r")
    kept, n = list(range(len(columns))), weights.sum()
    best, best_score = np.zeros(len(columns)), np.inf
    while True:
        size = len(kept)
        inverse = np.linalg.inv(triangle[:size, :size])
        coefficients = inverse @ triangle[:size, -1]
        freedom = n - size - penalty * (size - 1) / 2
        score = np.sum(triangle[size:, -1] ** 2) / freedom**2 if freedom > 0 else np.inf
        if score <= best_score + _COLLINEAR / n**2:
            best, best_score = np.zeros(len(columns)), score
            best[kept] = coefficients
        if size == 1:
            return best
        weakest = 1 + int(np.argmin((coefficients**2 / np.sum(inverse**2, axis=1))[1:]))
        del kept[weakest]
        triangle = np.linalg.qr(np.delete(triangle, weakest, axis=1), mode="r")


def _in_original_units(terms: list[_Term], coefficients: np.ndarray, X: Scaled, y: Scaled) -> HingeSum:
    parents, features, knots, directions = (np.array(field) for field in list(zip(*terms, strict=True))[:4])
    needed = coefficients != 0
    needed[0] = True
    for at in range(len(terms) - 1, 0, -1):
        needed[parents[at]] |= needed[at]
    factors = X.factors
    coefficients = coefficients * y.unit * [factors[list(term.used)].prod() for term in terms]
    coefficients[0] += y.centre
    knots = X.centre[features] + knots * X.unit[features]
    parents = (np.cumsum(needed) - 1)[parents]
    return HingeSum(*(field[needed] for field in (parents, features, knots, directions, coefficients)))
