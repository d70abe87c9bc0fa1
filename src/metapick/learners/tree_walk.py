"""The compiled loop behind `Trees.predict`."""

import numba
import numpy as np


@numba.njit(cache=True, nogil=True)
def sum_leaves(
    X: np.ndarray,
    roots: np.ndarray,
    features: np.ndarray,
    thresholds: np.ndarray,
    missing_goes_right: np.ndarray,
    children: np.ndarray,
    values: np.ndarray,
) -> np.ndarray:
    sums = np.zeros((X.shape[0], values.shape[1]))
    # Tree by tree, so that one tree's nodes stay in the cache for all rows.
    for root in roots:
        for row in range(X.shape[0]):
            node = root
            while node >= 0:
                x = X[row, features[node]]
                right = missing_goes_right[node] if x != x else x > thresholds[node]
                node = children[node, int(right)]
            for output in range(values.shape[1]):
                sums[row, output] += values[~node, output]
    return sums
