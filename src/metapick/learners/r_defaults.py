"""The learners of the stream paper, at the defaults of the R packages that it used.

Each takes finite numbers, so categories come one-hot encoded.
"""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, check_random_state, validate_data

from metapick.learners.freezing import freeze
from metapick.learners.mars import MARSRegressor
from metapick.learners.models import Constant, Linear, Model
from metapick.learners.ppr import PPRRegressor
from metapick.learners.scaled_regressor import Scaled, ScaledRegressor, require
from metapick.learners.shaped_models import Standardised
from metapick.learners.trees import Trees


def _rescaled(model: Model, X: Scaled, y: Scaled) -> Standardised:
    return Standardised(model, X.centre, X.factors, float(y.centre), float(y.unit))


def _gamma(X: Scaled) -> float:
    return 1 / max(X.n_varying, 1)


class LeastSquaresRegressor(ScaledRegressor):
    """R's `lm`. Collinear columns share their coefficient."""

    def _learn(self, X: Scaled, y: Scaled, weights: np.ndarray) -> Model:
        roots = np.sqrt(weights)
        coefficients = np.linalg.lstsq(X.values * roots[:, None], y.values * roots, rcond=1e-7)[0]
        return _rescaled(Linear(coefficients[:, None], np.zeros(1), False), X, y)


class CARTRegressor(ScaledRegressor):
    """R's `rpart`: a split stays if it, with those below it, removes 1% of the root's squared error each."""

    def _learn(self, X: Scaled, y: Scaled, weights: np.ndarray) -> Model:
        price = 0.01 * np.average(y.values**2, weights=weights)
        tree = DecisionTreeRegressor(
            max_depth=30, min_samples_split=20, min_samples_leaf=7, ccp_alpha=price, random_state=0
        )
        return _rescaled(freeze(tree.fit(X.values, y.values, weights)), X, y)


class SVMRegressor(ScaledRegressor):
    """`svm` of R's e1071: a radial kernel with gamma 1 / columns, on a standardised table and target."""

    def _learn(self, X: Scaled, y: Scaled, weights: np.ndarray) -> Model:
        return _rescaled(freeze(SVR(gamma=_gamma(X)).fit(X.values, y.values, weights)), X, y)


class ForestRegressor(ScaledRegressor):
    """R's `randomForest`: a third of the columns per split, and no split of 5 rows or fewer.

    Weights are the rows' odds of being drawn.
    """

    def __init__(self, random_state: int | None = None, n_estimators: int = 500) -> None:
        self.random_state = random_state
        self.n_estimators = n_estimators

    def _learn(self, X: Scaled, y: Scaled, weights: np.ndarray) -> Model:
        n_tried, slots = X.n_varying // 3, np.zeros(len(weights), dtype=np.intp)
        trees, self.in_bag_ = _forest(self, X, slots, y.values, weights, n_tried, node_size=5, link="value")
        return _rescaled(trees, X, y)


class _ScaledClassifier(ClassifierMixin, BaseEstimator, ABC):
    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        scaled = Scaled.of(X, np.ones(len(X)))
        self.model_ = Standardised(self._learn(scaled, codes), scaled.centre, scaled.factors)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "model_")
        return self.model_.predict(validate_data(self, X, dtype=np.float64, reset=False))

    def predict(self, X: Any) -> np.ndarray:
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]

    @abstractmethod
    def _learn(self, X: Scaled, codes: np.ndarray) -> Model:
        """Return a model that predicts from scaled columns."""


class SVMClassifier(_ScaledClassifier):
    """`svm` of R's e1071: a radial kernel with gamma 1 / columns, on a standardised table."""

    def _learn(self, X: Scaled, codes: np.ndarray) -> Model:
        return freeze(SVC(gamma=_gamma(X)).fit(X.values, codes)) if codes.any() else Constant(np.ones(1))


class ForestClassifier(_ScaledClassifier):
    """R's `randomForest`: full trees, with the square root of the number of columns tried per split.

    `in_bag_` counts, for each tree, how often it drew each row.
    """

    def __init__(self, random_state: int | None = None, n_estimators: int = 500) -> None:
        self.random_state = random_state
        self.n_estimators = n_estimators

    def _learn(self, X: Scaled, codes: np.ndarray) -> Model:
        n_tried, ones = math.isqrt(X.n_varying), np.ones(len(codes))
        trees, self.in_bag_ = _forest(self, X, codes, ones, ones, n_tried, node_size=1, link="shares")
        return trees


def _forest(
    settings: ForestRegressor | ForestClassifier,
    X: Scaled,
    slots: np.ndarray,
    values: np.ndarray,
    weights: np.ndarray,
    n_tried: int,
    node_size: int,
    link: str,
) -> tuple[Trees, np.ndarray]:
    """Return the trees, and how often each drew each row."""
    from metapick.learners.forest_growth import grow_forest  # Numba is slow to load

    require(settings, "n_estimators", 1)
    generator = np.random.default_rng(check_random_state(settings.random_state).randint(2**31 - 1))
    in_bag = generator.multinomial(len(weights), weights / weights.sum(), settings.n_estimators).astype(
        np.int32
    )
    varying = np.flatnonzero(X.unit) if X.unit.any() else np.zeros(1, dtype=np.intp)
    # Trees predict in single precision, so they must tell apart only what it can.
    variables = np.ascontiguousarray(X.values[:, varying].T, dtype=np.float32)
    orders, distinct = np.argsort(variables), np.empty_like(variables)
    ordered, ranks = np.take_along_axis(variables, orders, axis=1), np.empty(variables.shape, np.uint32)
    places = np.cumsum(np.diff(ordered, prepend=ordered[:, :1]) > 0, axis=1, dtype=np.intp)
    np.put_along_axis(ranks, orders, places, axis=1)
    np.put_along_axis(distinct, places, ordered, axis=1)
    roots, splits, leaves = grow_forest(ranks, slots, values, in_bag, max(n_tried, 1), node_size, generator)
    below, above = distinct[splits[:, 0], splits[:, 1]], distinct[splits[:, 0], splits[:, 2]]
    cuts = np.minimum((below + above) / 2, np.nextafter(above, below))
    features, never = varying[splits[:, 0]].astype(np.int32), np.zeros(len(splits), dtype=bool)
    return Trees(roots, features, cuts, never, splits[:, 3:].copy(), leaves.copy(), link), in_bag


Factory = Callable[[int | None], BaseEstimator]
"""From a random state to an unfitted estimator."""

R_REGRESSORS: dict[str, Factory] = {
    "RF": ForestRegressor,
    "SVM": lambda random_state: SVMRegressor(),
    "CART": lambda random_state: CARTRegressor(),
    "PPR": lambda random_state: PPRRegressor(),
    "MARS": lambda random_state: MARSRegressor(),
    "LR": lambda random_state: LeastSquaresRegressor(),
}
R_CLASSIFIERS: dict[str, Factory] = {
    "RF": ForestClassifier,
    "SVM": lambda random_state: SVMClassifier(),
}
