"""Weights for finished trials, by greedy selection with replacement on their out-of-fold predictions."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import reduce

import numpy as np

from metapick.data.archive import stored
from metapick.metrics import SMALLEST_PROBABILITY, Metric, Truth
from metapick.trials.calibration import best_power, sharpen
from metapick.trials.trial import Trial

_CANDIDATES = 30
_ROUNDS = 20
_MOST_ROWS = 20_000
_LEAST_WEIGHT = 0.02
_ROOT = 8

# From what each row was given (its class's probability, or its error) to its loss.
RowLoss = Callable[[np.ndarray], np.ndarray]


@stored("blend")
@dataclass
class Blend:
    weights: dict[str, float]
    power: float  # Calibrates the weighted mean of probabilities
    tilt: np.ndarray | None  # Turns those into decisions
    score: float


def smooth_loss(metric: Metric, truth: Truth) -> RowLoss:
    """The loss by which weights are chosen. Accuracy and its like are too coarse to choose many weights by."""
    if truth.n_classes:
        return lambda given: -np.log(given + SMALLEST_PROBABILITY)
    return np.abs if metric.nearest == "mae" else np.square


def row_values(truth: Truth, predictions: np.ndarray) -> np.ndarray:
    """One number per row that mixes as the predictions do, and is all that a smooth loss needs."""
    rows = np.arange(len(predictions))
    return predictions[rows, truth.y[rows]] if truth.n_classes else predictions - truth.y[rows]


def greedy_weights(
    values: np.ndarray, row_weights: np.ndarray, loss: RowLoss, rounds: int, prices: np.ndarray | None = None
) -> np.ndarray:
    """Caruana's selection: add, again and again, the row of `values` that most lowers the loss of the mean.

    With `prices`, those of the rows that get a weight add up to 1 at most.
    """
    counts, total = np.zeros(len(values)), np.zeros(values.shape[1], values.dtype)
    best_loss, best = np.inf, counts
    for size in range(1, rounds + 1):
        losses = loss((total + values) / size) @ row_weights
        if prices is not None:
            losses[(counts == 0) & (prices > 1 - prices @ (counts > 0))] = np.inf
        chosen = losses.argmin()
        counts[chosen] += 1
        total += values[chosen]
        if losses[chosen] <= best_loss:
            best_loss, best = losses[chosen], counts / size
    return best


def choose_weights(
    trials: Sequence[Trial], truth: Truth, metric: Metric, prices: np.ndarray | None = None
) -> dict[str, float]:
    """On few rows, selection fits their noise; the mean over resampled rows does so less."""
    rng, loss, n_rows = np.random.default_rng(0), smooth_loss(metric, truth), len(truth.y)
    rows = np.sort(rng.permutation(n_rows)[:_MOST_ROWS])
    values = np.stack([row_values(truth, trial.predictions)[rows] for trial in trials])
    if not truth.n_classes:
        values /= np.abs(values).mean(axis=1).min() or 1.0
    values = values.astype(np.float32)
    row_weights = (np.ones(len(rows)) if truth.weights is None else truth.weights[rows]).astype(np.float32)
    leaders = np.argsort(loss(values) @ row_weights, kind="stable")[:_CANDIDATES]
    bags = int(np.clip(_MOST_ROWS // len(rows), 1, 12))
    draws = (
        rng.exponential(size=(bags, len(rows))) if bags > 3 and prices is None else np.ones((1, len(rows)))
    )
    values, prices = values[leaders], None if prices is None else prices[leaders]
    weights = np.mean(
        [greedy_weights(values, row_weights * draw, loss, _ROUNDS, prices) for draw in draws.astype("f4")],
        axis=0,
    )
    weights[weights < _LEAST_WEIGHT] = 0
    return {
        trials[at].workflow.name: w / weights.sum()
        for at, w in zip(leaders, weights.tolist(), strict=True)
        if w
    }


def mixing_root(n_classes: int) -> int:
    """Among many classes, a plain mean keeps every member's stray shares. A mean of roots lets them fade."""
    return _ROOT if n_classes > 2 else 1


def mixture(weights: dict[str, float], trials: Sequence[Trial], n_classes: int) -> np.ndarray:
    by_name, root = {trial.workflow.name: trial.predictions for trial in trials}, mixing_root(n_classes)
    parts = (by_name[name] ** (1 / root) * np.float64(weight) for name, weight in weights.items())
    return sharpen(reduce(np.add, parts), root)


def blend_of(weights: dict[str, float], trials: Sequence[Trial], truth: Truth, metric: Metric) -> Blend:
    mixed = mixture(weights, trials, truth.n_classes)
    power = best_power(truth, mixed) if truth.n_classes > 1 and len(weights) > 1 else 1.0
    mixed = sharpen(mixed, power)
    return Blend(weights, power, metric.best_tilt(truth, mixed), metric.score(truth, mixed))
