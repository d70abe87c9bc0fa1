"""The data that all trials of one search share."""

import zlib
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from metapick.data.splits import Fold, strata_of
from metapick.data.target import Target
from metapick.learners.training import Shape
from metapick.learners.workflow import Workflow
from metapick.metrics import Truth
from metapick.trials.scaling import has_long_tail


@dataclass
class Problem:
    X: np.ndarray
    levels: np.ndarray
    y: np.ndarray
    target: Target
    units: np.ndarray  # Rows that share a number never straddle a split
    weights: np.ndarray | None = None  # Those above zero have a mean of 1
    seed: int = 0
    table: Any = None  # The rows as the user gave them, in a frame or an array
    folds: list[Fold] = field(default_factory=list)

    @property
    def n_classes(self) -> int:
        return self.target.n_classes

    @cached_property
    def strata(self) -> np.ndarray:
        return strata_of(self.y, self.n_classes)

    @property
    def shape(self) -> Shape:
        """What one fit is up against. A nominal column counts for the several that it becomes."""
        rows = len(self.folds[0].train) if self.folds else len(self.y)
        return Shape(rows, int(np.clip(self.levels, 1, 8).sum()), self.n_classes)

    @cached_property
    def validation_rows(self) -> np.ndarray:
        """Those of all folds, in the order in which trials predict them."""
        return np.concatenate([fold.valid for fold in self.folds])

    @cached_property
    def truth(self) -> Truth:
        return self.truth_of(self.validation_rows)

    def truth_of(self, rows: np.ndarray) -> Truth:
        weights = None if self.weights is None else self.weights[rows]
        positive = self.target.positive or 0
        return Truth(self.y[rows], weights, self.target.classes, positive, lambda: self.table_rows(rows))

    def suits(self, workflow: Workflow) -> bool:
        return not workflow.takes_logs or self._has_long_tail

    @cached_property
    def _has_long_tail(self) -> bool:
        return has_long_tail(self.y)

    def counted(self, rows: np.ndarray) -> np.ndarray:
        """A row without weight takes no part in anything."""
        return rows if self.weights is None else rows[self.weights[rows] > 0]

    def table_rows(self, rows: np.ndarray) -> Any:
        return self.table.take(rows, axis=0)

    def fingerprint(self) -> list[int]:
        arrays = self.X, self.levels, self.y, self.units, self.weights
        return [zlib.crc32(np.ascontiguousarray(array).data) for array in arrays if array is not None]
