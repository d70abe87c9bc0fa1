"""What a metric is, and what it scores against."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np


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
    origin: str = "built in"  # Or a user's "scorer" or "function"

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
