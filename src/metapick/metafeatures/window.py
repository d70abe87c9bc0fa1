"""The nine subsets of a stream at one moment: attributes, target and predictions, by order of arrival."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

SUBSETS = ("train", "horizon", "selection")


@dataclass(frozen=True, kw_only=True)
class Window:
    """What is known when a learner must be chosen for the next block.

    Attributes are float matrices, oldest row first, with NaN for a missing value and a code for a category.
    Any subset may have no rows, and one left out has none. Predictions have a column per learner and
    a row per row of their subset, with NaN where a learner gave none.
    """

    train: np.ndarray
    y: np.ndarray
    """The target on the training rows: numbers, or class codes."""
    columns: Sequence[str]
    levels: np.ndarray
    """For each column its number of categories, or 0 if it is numeric."""
    n_classes: int = 0
    """0 for a numeric target."""
    horizon: np.ndarray | None = None
    selection: np.ndarray | None = None
    learners: Sequence[str] = ()
    predicted_train: np.ndarray | None = None
    predicted_horizon: np.ndarray | None = None
    predicted_selection: np.ndarray | None = None

    def attributes(self, subset: str) -> np.ndarray:
        """The rows of "train", "horizon" or "selection"."""
        rows = getattr(self, subset)
        return np.empty((0, len(self.columns))) if rows is None else rows

    def predictions(self, subset: str) -> np.ndarray:
        """Each learner's predictions on "train", "horizon" or "selection"."""
        rows = getattr(self, f"predicted_{subset}")
        return np.full((len(self.attributes(subset)), len(self.learners)), np.nan) if rows is None else rows
