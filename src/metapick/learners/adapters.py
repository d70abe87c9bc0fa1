"""metapick's own learners and selectors as steps of a scikit-learn pipeline."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin
from sklearn.feature_selection import SelectorMixin
from sklearn.utils.validation import validate_data

from metapick.learners.registry import SELECTORS
from metapick.learners.training import Rows, Settings, Training
from metapick.learners.workflow import Workflow


class _Learner(BaseEstimator):
    def __init__(
        self, learner: str = "network", settings: Settings | None = None, random_state: int = 0
    ) -> None:
        self.learner = learner
        self.settings = settings
        self.random_state = random_state

    def _fit(self, X: np.ndarray, y: np.ndarray, n_classes: int, sample_weight: Any) -> Self:
        weights = None if sample_weight is None else np.maximum(sample_weight / np.mean(sample_weight), 1e-9)
        training = Training(Rows(X, y, weights), n_classes, np.zeros(X.shape[1], int), self.random_state)
        self.model_ = Workflow(self.learner, self.settings or {}).fit(training).model
        return self

    def _respond(self, X: Any) -> np.ndarray:
        return self.model_.predict(validate_data(self, X, reset=False, dtype=np.float32))


class LearnerClassifier(ClassifierMixin, _Learner):
    """A learner of the catalogue, on standardised numbers."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float32)
        self.classes_, codes = np.unique(y, return_inverse=True)
        return self._fit(X, codes, len(self.classes_), sample_weight)

    def predict_proba(self, X: Any) -> np.ndarray:
        return self._respond(X)

    def predict(self, X: Any) -> np.ndarray:
        return self.classes_[self._respond(X).argmax(axis=1)]


class LearnerRegressor(RegressorMixin, _Learner):
    """A learner of the catalogue, on standardised numbers and a standardised target."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        X, y = validate_data(self, X, y, dtype=np.float32, y_numeric=True)
        return self._fit(X, y, 0, sample_weight)

    def predict(self, X: Any) -> np.ndarray:
        return self._respond(X)


class ColumnSelector(SelectorMixin, BaseEstimator):
    """Keeps the columns that `cfs` or `mi` chooses."""

    def __init__(self, selector: str = "cfs", classifies: bool = True) -> None:
        self.selector = selector
        self.classifies = classifies

    def fit(self, X: Any, y: Any) -> Self:
        X, y = validate_data(self, X, y, dtype=float)
        classes, y = np.unique(y, return_inverse=True) if self.classifies else ((), y.astype(float))
        self.columns_ = SELECTORS[self.selector](X, np.zeros(X.shape[1], int), y, len(classes))
        return self

    def _get_support_mask(self) -> np.ndarray:
        return np.isin(np.arange(self.n_features_in_), self.columns_)
