"""Scores of predictions. A metric knows its direction, and which built-in metric is most like it."""

import inspect
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from metapick.errors import InputError, listing

SMALLEST_PROBABILITY = 1e-15


def decisions(probabilities: np.ndarray, tilt: np.ndarray | None) -> np.ndarray:
    """Each row's class: the likeliest, after each class's probability is multiplied by its `tilt`."""
    return (probabilities if tilt is None else probabilities * tilt).argmax(axis=1)


@dataclass(frozen=True)
class Truth:
    """What predictions are scored against: class codes or numbers, and their weights."""

    y: np.ndarray
    weights: np.ndarray | None = None
    classes: np.ndarray | None = None
    positive: int = 1
    table: Callable[[], Any] | None = None  # The user's own rows, should a scorer want them
    tilt: np.ndarray | None = None  # The decision rule that labels are judged under

    @property
    def n_classes(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    def mean(self, values: np.ndarray) -> float:
        return float(np.average(values, weights=self.weights))

    def shares(self) -> np.ndarray:
        counts = np.bincount(self.y, self.weights, self.n_classes)
        return counts / counts.sum()

    def constant(self) -> np.ndarray:
        """The constant model's predictions."""
        value = self.shares() if self.n_classes else self.mean(self.y)
        return np.broadcast_to(value, (len(self.y), *np.shape(value)))


@dataclass(frozen=True)
class Metric:
    """`function` takes the truth and predictions: numbers, or a probability per class."""

    name: str
    function: Callable[[Truth, np.ndarray], float]
    lower_is_better: bool
    nearest: str
    tilt: Callable[[Truth, np.ndarray], np.ndarray] | None = None

    def best_tilt(self, truth: Truth, predictions: np.ndarray) -> np.ndarray | None:
        """The tilt under which `decisions` scores best, or None if the likeliest class does."""
        return self.tilt(truth, predictions) if self.tilt else None

    def compute(self, truth: Truth, predictions: np.ndarray, tilt: np.ndarray | None = None) -> float:
        """The score under a given decision rule, which matters only to metrics of labels."""
        return self.function(replace(truth, tilt=tilt), predictions)

    def score(self, truth: Truth, predictions: np.ndarray) -> float:
        """The score with the decision rule tuned on these very rows."""
        return self.compute(truth, predictions, self.best_tilt(truth, predictions))

    def loss(self, score: float) -> float:
        """The score turned so that lower is better, and an undefined one is the worst."""
        return np.inf if np.isnan(score) else score if self.lower_is_better else -score


def _confusion(truth: Truth, probabilities: np.ndarray) -> np.ndarray:
    cells = truth.y * truth.n_classes + decisions(probabilities, truth.tilt)
    return np.bincount(cells, truth.weights, truth.n_classes**2).reshape(truth.n_classes, -1)


def _accuracy(truth: Truth, probabilities: np.ndarray) -> float:
    return truth.mean(decisions(probabilities, truth.tilt) == truth.y)


def _balanced_accuracy(truth: Truth, probabilities: np.ndarray) -> float:
    confusion = _confusion(truth, probabilities)
    sizes = confusion.sum(axis=1)
    return float((confusion.diagonal()[sizes > 0] / sizes[sizes > 0]).mean())


def _f1(truth: Truth, probabilities: np.ndarray) -> float:
    """Of the positive class; among more than two classes, their plain mean."""
    confusion = _confusion(truth, probabilities)
    sizes = confusion.sum(axis=0) + confusion.sum(axis=1)
    scores = 2 * confusion.diagonal() / np.where(sizes > 0, sizes, 1)
    return float(scores[truth.positive] if truth.n_classes == 2 else scores[sizes > 0].mean())


def _counts_above(truth: Truth, label: int, scores: np.ndarray) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    """Each distinct score, falling, with the weight of the class and of the rest at or above it."""
    order = np.argsort(-scores)
    weights = np.ones(len(order)) if truth.weights is None else truth.weights[order]
    ends = np.flatnonzero(np.diff(scores[order], append=-np.inf))
    hits = np.cumsum(weights * (truth.y[order] == label))[ends]
    return scores[order][ends], hits, np.cumsum(weights)[ends] - hits


def _roc_auc(truth: Truth, probabilities: np.ndarray) -> float:
    """Among more than two classes, the mean of each against the rest."""
    present, areas = np.flatnonzero(truth.shares()), []
    if len(present) < 2:
        return np.nan
    for label in present[1:] if truth.n_classes == 2 else present:
        _, hits, misses = _counts_above(truth, label, probabilities[:, label])
        areas.append(np.trapezoid(np.r_[0, hits], np.r_[0, misses]) / (hits[-1] * misses[-1]))
    return float(np.mean(areas))


def _log_loss(truth: Truth, probabilities: np.ndarray) -> float:
    given = probabilities[np.arange(len(truth.y)), truth.y].astype(float)
    return truth.mean(-np.log(np.maximum(given, SMALLEST_PROBABILITY)))


def _rmse(truth: Truth, values: np.ndarray) -> float:
    return truth.mean((values - truth.y) ** 2) ** 0.5


def _mae(truth: Truth, values: np.ndarray) -> float:
    return truth.mean(np.abs(values - truth.y))


def _r2(truth: Truth, values: np.ndarray) -> float:
    error, spread = _rmse(truth, values), _rmse(truth, truth.constant())
    return 1 - (error / spread) ** 2 if spread else float(error == 0)


def _even_tilt(truth: Truth, _probabilities: np.ndarray) -> np.ndarray:
    """With calibrated probabilities, dividing by the class shares maximises the mean recall."""
    shares = truth.shares()
    return np.divide(shares.max(), shares, out=np.ones_like(shares), where=shares > 0)


def _f1_tilt(truth: Truth, probabilities: np.ndarray) -> np.ndarray:
    if truth.n_classes != 2:
        tilts = [_even_tilt(truth, probabilities) ** power for power in (0, 0.25, 0.5, 0.75)]
        return max(tilts, key=lambda tilt: _f1(truth, probabilities * tilt))
    cuts, hits, misses = _counts_above(truth, truth.positive, probabilities[:, truth.positive].astype(float))
    best = np.argmax(hits / (hits + misses + hits[-1]))
    threshold = (cuts[best] + np.append(cuts, 0)[best + 1]) / 2
    return np.where(np.arange(2) == truth.positive, 1 - threshold, threshold)


def _built_in(*metrics: tuple[str, Any, bool, Any]) -> dict[str, Metric]:
    return {name: Metric(name, compute, lower, name, tilt) for name, compute, lower, tilt in metrics}


# The first of each task is its default.
METRICS = {
    "classification": _built_in(
        ("log_loss", _log_loss, True, None),
        ("roc_auc", _roc_auc, False, None),
        ("accuracy", _accuracy, False, None),
        ("balanced_accuracy", _balanced_accuracy, False, _even_tilt),
        ("f1", _f1, False, _f1_tilt),
    ),
    "regression": _built_in(("rmse", _rmse, True, None), ("mae", _mae, True, None), ("r2", _r2, False, None)),
}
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


def resolve_metric(metric: str | Callable[..., float] | None, task: str) -> Metric:
    """A built-in name, a scikit-learn scorer or its name, or a function of the truth and predictions."""
    built_in = METRICS[task]
    if metric is None:
        return next(iter(built_in.values()))
    if isinstance(metric, str):
        name = metric.strip().lower()
        return built_in.get(name) or _about_positive(_from_scorer(name, _named_scorer(name, task), task))
    if not callable(metric):
        raise InputError(f"metric must be a name or a function, not {metric!r}.")
    name = getattr(metric, "__name__", None) or str(metric)
    parameters = inspect.signature(metric).parameters.values()
    required = [p.name for p in parameters if p.default is p.empty and p.kind <= p.POSITIONAL_OR_KEYWORD]
    if len(required) != 2:
        return _from_scorer(name, metric, task)
    return _from_function(name, metric, task, any(word in required[1] for word in ("prob", "score")))


def oriented(metric: Metric, truth: Truth) -> Metric:
    """A user's function does not say which way is better, so see how it rates a perfect answer."""
    if metric.name in METRICS["classification" if truth.n_classes else "regression"]:
        return metric
    perfect = np.eye(truth.n_classes)[truth.y] if truth.n_classes else truth.y
    poor = np.roll(perfect, 1, axis=1) if truth.n_classes else np.array(truth.constant())
    try:
        lower_is_better = metric.compute(truth, perfect) < metric.compute(truth, poor)
    except Exception as error:
        raise InputError(f"The metric {metric.name} cannot score this target: {error}") from error
    return replace(metric, lower_is_better=lower_is_better)


def _named_scorer(name: str, task: str) -> Callable[..., float]:
    from sklearn.metrics import get_scorer, get_scorer_names

    for other, metrics in METRICS.items():
        if name in metrics:
            raise InputError(f"{name} is a metric for {other}; for {task}, use {listing(METRICS[task])}.")
    if name not in get_scorer_names():
        raise InputError(
            f"Unknown metric {name!r}. For {task}, use {listing(METRICS[task])} or a scikit-learn scorer name."
        )
    return get_scorer(name)


def _about_positive(metric: Metric) -> Metric:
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
    return Metric(name, compute, False, "log_loss" if wants_scores and nearest == "accuracy" else nearest)


def _from_scorer(name: str, scorer: Callable[..., float], task: str) -> Metric:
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

    return Metric(name, compute, False, _nearest(name, task))
