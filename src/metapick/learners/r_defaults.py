"""The learners of the stream paper, at the defaults of the R packages that it used.

Each takes finite numbers, so categories come one-hot encoded.
"""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin
from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from metapick.learners.freezing import freeze
from metapick.learners.mars import MARSRegressor
from metapick.learners.models import Constant, Linear, Model
from metapick.learners.ppr import PPRRegressor
from metapick.learners.scaled_regressor import Scaled, ScaledRegressor
from metapick.learners.shaped_models import Standardised

_TREES = 500


def _rescaled(model: Model, X: Scaled, y: Scaled) -> Standardised:
    return Standardised(model, X.centre, X.factors, float(y.centre), float(y.unit))


def _gamma(X: Scaled) -> float:
    return 1 / max(np.count_nonzero(X.unit), 1)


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
    """R's `randomForest`: 500 trees, a third of the columns per split, and no split of 5 rows or fewer."""

    def __init__(self, random_state: int | None = None) -> None:
        self.random_state = random_state

    def _learn(self, X: Scaled, y: Scaled, weights: np.ndarray) -> Model:
        forest = RandomForestRegressor(
            _TREES,
            max_features=max(np.count_nonzero(X.unit) // 3, 1),
            min_samples_split=4,
            random_state=self.random_state,
        )
        return _rescaled(freeze(forest.fit(X.values, y.values, weights)), X, y)


class SVMClassifier(ClassifierMixin, BaseEstimator):
    """`svm` of R's e1071: a radial kernel with gamma 1 / columns, on a standardised table."""

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float64)
        check_classification_targets(y)
        self.classes_, codes = np.unique(y, return_inverse=True)
        scaled = Scaled.of(X, np.ones(len(X)))
        model: Model = Constant(np.ones(1))
        if len(self.classes_) > 1:
            model = freeze(SVC(gamma=_gamma(scaled)).fit(scaled.values, codes))
        self.model_ = Standardised(model, scaled.centre, scaled.factors)
        return self

    def predict_proba(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "model_")
        return self.model_.predict(validate_data(self, X, dtype=np.float64, reset=False))

    def predict(self, X: Any) -> np.ndarray:
        winners = self.predict_proba(X).argmax(axis=1)
        return self.classes_[winners]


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
    "RF": lambda random_state: RandomForestClassifier(_TREES, random_state=random_state),
    "SVM": lambda random_state: SVMClassifier(),
}
