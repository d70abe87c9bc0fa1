"""What MARS, projection pursuit and R's default regressors share: checked input, weights and scaling."""

from abc import ABC, abstractmethod
from numbers import Integral, Real
from typing import Any, NamedTuple, Self

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.utils.validation import _check_sample_weight, check_is_fitted, validate_data

from metapick.errors import InputError
from metapick.learners.models import Model


class Scaled(NamedTuple):
    """Columns with weighted mean 0 and sample variance 1. A constant column is all 0, and its unit is 0."""

    values: np.ndarray
    centre: np.ndarray
    unit: np.ndarray

    @classmethod
    def of(cls, raw: np.ndarray, weights: np.ndarray) -> Scaled:
        # Taking off a column's own value is exact under a large offset, and leaves a constant at 0.
        values = raw - raw[0]
        mean = weights @ values / weights.sum()
        values -= mean
        unit = np.sqrt(weights @ values**2 / max(weights.sum() - 1, 1))
        return cls(values / np.where(unit > 0, unit, 1), raw[0] + mean, unit)

    @property
    def n_varying(self) -> int:
        return int(np.count_nonzero(self.unit))

    @property
    def factors(self) -> np.ndarray:
        return (self.unit > 0) / np.where(self.unit > 0, self.unit, 1)


class ScaledRegressor(RegressorMixin, BaseEstimator, ABC):
    """A regressor that learns from scaled data, and keeps what it learned in the stored form `model_`."""

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to finite numbers. A weight counts as so many rows; weights that average below 1 are scaled up."""
        X, y = validate_data(self, X, y, dtype=np.float64, y_numeric=True)
        weights = _check_sample_weight(sample_weight, X, ensure_non_negative=True)
        if not weights.all():
            X, y, weights = X[weights > 0], y[weights > 0], weights[weights > 0]
        if len(weights) == 0:
            raise InputError("Every sample weight is zero. Give at least one row a positive weight.")
        weights = weights / min(weights.mean(), 1)
        self.model_ = self._learn(Scaled.of(X, weights), Scaled.of(y.astype(float), weights), weights)
        return self

    def predict(self, X: Any) -> np.ndarray:
        check_is_fitted(self, "model_")
        return self.model_.predict(validate_data(self, X, dtype=np.float64, reset=False))

    @abstractmethod
    def _learn(self, X: Scaled, y: Scaled, weights: np.ndarray) -> Model:
        """Return a model that predicts from, and in, the original units."""


def require(estimator: BaseEstimator, name: str, least: float, optional: bool = False) -> None:
    """Check a setting, which must be whole if `least` is."""
    value, whole = getattr(estimator, name), isinstance(least, int)
    usable = isinstance(value, Integral if whole else Real) and least <= float(value) < np.inf
    if not usable and not (optional and value is None):
        kind = "a whole number" if whole else "a number"
        raise InputError(
            f"{type(estimator).__name__}'s {name} must be {kind}, {least} or more, not {value!r}."
        )
