"""Trees, forests and their like as one set of arrays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from metapick.data.archive import stored
from metapick.learners.models import softmax


@stored("trees")
@dataclass
class Trees:
    """The mean of the leaves that a row reaches. A negative root or child `c` is row `~c` of `values`."""

    roots: np.ndarray
    features: np.ndarray
    thresholds: np.ndarray
    missing_goes_right: np.ndarray
    children: np.ndarray
    values: np.ndarray
    link: str  # "value", "shares" or "softmax"

    def predict(self, X: np.ndarray) -> np.ndarray:
        from metapick.learners.tree_walk import sum_leaves  # Numba is slow to load, and fitting needs none

        splits = self.features, self.thresholds, self.missing_goes_right, self.children
        means = sum_leaves(np.ascontiguousarray(X, np.float32), self.roots, *splits, self.values)
        means /= len(self.roots)
        if self.link == "softmax":
            return softmax(means)
        return means[:, 0] if self.link == "value" else means / means.sum(axis=1, keepdims=True)


def gather_trees(
    trees: Sequence[Any], values: Sequence[np.ndarray], link: str, columns: Sequence[Any] | None = None
) -> Trees:
    """Join scikit-learn `tree_` objects, given the value at each node and the columns that each tree saw."""
    width = values[0].shape[1]
    # Most leaves of a grown classification tree are pure, and share these rows.
    leaf_values = [np.eye(width)] if link == "shares" else []
    n_splits, n_leaves = 0, width if link == "shares" else 0
    roots, features, thresholds, missing, children = [], [], [], [], []
    for at, (tree, value) in enumerate(zip(trees, values, strict=True)):
        splits = np.flatnonzero(tree.children_left >= 0)
        leaves = np.flatnonzero(tree.children_left < 0)
        place = np.empty(tree.node_count, np.int32)
        place[splits] = n_splits + np.arange(len(splits))
        if link == "shares":
            winners = value[leaves].argmax(axis=1)
            place[leaves] = ~winners
            leaves = leaves[value[leaves, winners] < 1]
        place[leaves] = ~(n_leaves + np.arange(len(leaves)))
        n_splits, n_leaves = n_splits + len(splits), n_leaves + len(leaves)
        roots.append(place[0])
        leaf_values.append(value[leaves])
        features.append(tree.feature[splits] if columns is None else columns[at][tree.feature[splits]])
        thresholds.append(tree.threshold[splits])
        missing.append(tree.missing_go_to_left[splits] == 0)
        children.append(place[np.column_stack([tree.children_left[splits], tree.children_right[splits]])])
    return Trees(
        np.array(roots, np.int32),
        np.concatenate(features, dtype=np.int32),
        round_down(np.concatenate(thresholds)),
        np.concatenate(missing),
        np.concatenate(children),
        np.concatenate(leaf_values, dtype=np.float32 if link == "shares" else np.float64),
        link,
    )


def round_down(thresholds: np.ndarray) -> np.ndarray:
    """Single precision that sends each single-precision value the same way as before."""
    rounded = thresholds.astype(np.float32)
    return np.where(rounded > thresholds, np.nextafter(rounded, np.float32(-np.inf)), rounded)
