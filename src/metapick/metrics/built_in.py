"""The built-in metrics, in NumPy: a search scores often, and scikit-learn checks its input each time."""

from typing import Any

import numpy as np

from metapick.metrics.core import Metric, Truth, decisions

SMALLEST_PROBABILITY = 1e-15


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
