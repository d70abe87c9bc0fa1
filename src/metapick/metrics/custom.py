"""A user's scorer or function as a metric."""

import inspect
import re
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from metapick.errors import InputError
from metapick.metrics.core import Metric, Truth, decisions

# A word in a metric's name, and the built-in metric that it suggests. The first match counts.
_LIKENESS = {
    "classification": {
        **dict.fromkeys(["log", "brier"], "log_loss"),
        **dict.fromkeys(["auc", "average_precision", "gini", "top_k"], "roc_auc"),
        **dict.fromkeys(["balanced", "recall"], "balanced_accuracy"),
        **dict.fromkeys(["f1", "fbeta", "precision", "jaccard", "matthews", "kappa"], "f1"),
        "": "accuracy",
    },
    "regression": {**dict.fromkeys(["absolute", "mae", "mape", "pinball"], "mae"), "": "rmse"},
}


def from_callable(given: Callable[..., float], task: str) -> Metric:
    """A scorer takes an estimator, X and y. What takes two arguments, or starts with the truth, is a function."""
    name = getattr(given, "__name__", None) or str(given)
    positional = [
        p for p in inspect.signature(given).parameters.values() if p.kind <= p.POSITIONAL_OR_KEYWORD
    ]
    required = sum(parameter.default is parameter.empty for parameter in positional)
    if len(positional) < 2 or (required != 2 and positional[0].name != "y_true"):
        return from_scorer(name, given, task)
    wants_scores = re.search("prob|score", positional[1].name) or re.search(
        "log_?loss|brier|auc", name.lower()
    )
    return _from_function(name, given, task, bool(wants_scores))


def oriented(metric: Metric, truth: Truth) -> Metric:
    """Try a user's metric before any trial. A function does not say which way is better, so find that out."""
    if metric.origin == "built in":
        return metric
    if truth.n_classes:
        right = np.eye(truth.n_classes)[truth.y]
        wrong = np.roll(right, 1, axis=1)
    else:
        right, wrong = truth.y, np.sort(truth.y)[::-1][truth.y.argsort().argsort()]
    good = metric.compute(truth, 0.9 * right + 0.1 * truth.constant())
    if metric.origin == "scorer" or not np.ptp(truth.y):
        return metric
    poor = metric.compute(truth, 0.9 * wrong + 0.1 * truth.constant())
    if not abs(good - poor) > 0:
        raise InputError(
            f"The metric {metric.name} gives {good} for good predictions and {poor} for poor ones, so it is not "
            "clear which way is better. Wrap it in scikit-learn's make_scorer."
        )
    return replace(metric, lower_is_better=good < poor)


def _guarded(name: str, origin: str, compute: Callable[[Truth, np.ndarray], float], nearest: str) -> Metric:
    def function(truth: Truth, predictions: np.ndarray) -> float:
        try:
            return compute(truth, predictions)
        except Exception as error:
            raise InputError(f"The metric {name} failed: {type(error).__name__}: {error}") from error

    return Metric(name, function, False, nearest, origin=origin)


def about_positive(metric: Metric) -> Metric:
    """scikit-learn's named scorers take the label 1 as positive, so two classes are put to them that way."""

    def compute(truth: Truth, predictions: np.ndarray) -> float:
        if truth.n_classes == 2:
            order = [1 - truth.positive, truth.positive]
            tilt = None if truth.tilt is None else truth.tilt[order]
            truth = replace(truth, y=(truth.y == truth.positive).astype(int), classes=np.arange(2), tilt=tilt)
            predictions = predictions[:, order]
        return metric.function(truth, predictions)

    return replace(metric, function=compute)


def _nearest(name: str, task: str) -> str:
    return next(metric for word, metric in _LIKENESS[task].items() if word in name.lower())


def _weighting(truth: Truth) -> dict[str, np.ndarray]:
    return {} if truth.weights is None else {"sample_weight": truth.weights}


def _labels(truth: Truth, codes: Any) -> Any:
    return codes if truth.classes is None else truth.classes[codes]


def _from_function(name: str, function: Callable[..., float], task: str, wants_scores: bool) -> Metric:
    parameter = inspect.signature(function).parameters.get("pos_label")
    asks_positive = parameter is not None and parameter.default in (1, None)

    def compute(truth: Truth, predictions: np.ndarray) -> float:
        named = truth.n_classes == 2 and asks_positive
        options = {**_weighting(truth), **({"pos_label": _labels(truth, truth.positive)} if named else {})}
        if truth.n_classes and not wants_scores:
            predictions = _labels(truth, decisions(predictions, truth.tilt))
        elif truth.n_classes == 2:
            predictions = predictions[:, truth.positive if named else 1]
        return float(function(_labels(truth, truth.y), predictions, **options))

    nearest = _nearest(name, task)
    return _guarded(
        name, "function", compute, "log_loss" if wants_scores and nearest == "accuracy" else nearest
    )


def from_scorer(name: str, scorer: Callable[..., float], task: str) -> Metric:
    from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

    class Replay(ClassifierMixin if task == "classification" else RegressorMixin, BaseEstimator):  # type: ignore[misc]
        """Stands in for the model, and answers with predictions that were made out of fold."""

        def __init__(self, truth: Truth, predictions: np.ndarray) -> None:
            self.truth, self.predictions, self.classes_ = truth, predictions, truth.classes

        def predict(self, _X: Any) -> np.ndarray:
            if not self.truth.n_classes:
                return self.predictions
            return _labels(self.truth, decisions(self.predictions, self.truth.tilt))

        def predict_proba(self, _X: Any) -> np.ndarray:
            return self.predictions

    def compute(truth: Truth, predictions: np.ndarray) -> float:
        table = truth.table() if truth.table else None
        return float(scorer(Replay(truth, predictions), table, _labels(truth, truth.y), **_weighting(truth)))

    return _guarded(name, "scorer", compute, _nearest(name, task))
