"""What a learner is given, and what it gives back."""

import math
import time
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from metapick.learners.models import Model

Settings = dict[str, Any]


@dataclass(frozen=True)
class Shape:
    rows: int
    columns: int
    n_classes: int


@dataclass(frozen=True)
class Rows:
    X: Any
    y: np.ndarray
    weights: np.ndarray | None = None


@dataclass(frozen=True)
class Training:
    """One fit. Class codes run from 0 without gaps, and every class occurs in `train`."""

    train: Rows
    n_classes: int
    levels: np.ndarray  # Categories per column of X, and 0 for a number
    seed: int = 0
    valid: Rows | None = None  # For early stopping only
    deadline: float = (
        math.inf
    )  # On `clock`. A learner that can stop early and still be of use does so by then
    labels: np.ndarray | None = None  # What the class codes stand for
    clock: Any = time.monotonic

    @property
    def shape(self) -> Shape:
        return Shape(len(self.train.y), self.train.X.shape[1], self.n_classes)

    def seconds_left(self) -> float:
        return self.deadline - self.clock()

    def targets(self) -> np.ndarray:
        """The target as a matrix of numbers: one column, or among more than two classes one for each."""
        y = self.train.y
        return np.eye(self.n_classes, dtype=np.float32)[y] if self.n_classes > 2 else y[:, None].astype("f4")


@dataclass
class Fitted:
    model: Model
    # Settings that the validation rows chose, such as the rounds: with them, a refit needs no such rows.
    tuned: dict[str, Any] = field(default_factory=dict)
    cut_short: bool = False
    answers: np.ndarray | None = None  # For the validation rows, where the learner has a quicker way to them
    # Each of those rows' answer at the stage that the other half of them would have chosen.
    unflattered: np.ndarray | None = None
