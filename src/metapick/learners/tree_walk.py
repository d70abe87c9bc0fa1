"""The compiled loop behind `Trees.predict`."""

import numba
import numpy as np

_BLOCK = 1024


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
    """All rows of a block go down a tree together, a level at a time, so that no turn has to be predicted."""
    sums = np.zeros((X.shape[0], values.shape[1]))
    walking, places = np.empty(_BLOCK, np.uint32), np.empty(_BLOCK, np.int32)
    for start in range(0, len(X), _BLOCK):
        block = X[start : start + _BLOCK]
        for root in roots:
            for row in range(len(block)):
                walking[row], places[row] = row, root
            count = np.uint32(len(block) if root >= 0 else 0)
            while count:
                still = np.uint32(0)
                for at in range(count):
                    row = walking[at]
                    node = np.uint32(places[row])
                    x = block[row, np.uint32(features[node])]
                    right = (x > thresholds[node]) | ((x != x) & missing_goes_right[node])
                    places[row] = child = children[node, np.uint32(right)]
                    walking[still] = row
                    still = np.uint32(still + (child >= 0))
                count = still
            for row in range(len(block)):
                leaf = np.uint32(~places[row])
                for output in range(values.shape[1]):
                    sums[np.uint64(start + row), output] += values[leaf, output]
    return sums
