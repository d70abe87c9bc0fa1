"""LightGBM's trees on many rows at once.

LightGBM walks each row down each tree, and the processor mispredicts most turns. Here every split is put to
a whole block of rows, which vectorises: more comparisons, in a fraction of the time.
"""

import re
from typing import NamedTuple

import numba
import numpy as np

from metapick.learners.trees import round_down

_BLOCK = 512
# The bits of LightGBM's `decision_type`.
_CATEGORICAL, _MISSING_GOES_LEFT, _ZERO_IS_MISSING, _NAN_IS_MISSING = 1, 2, 4, 8
_OBJECTIVES = re.compile(r"\nobjective=(regression|binary sigmoid:1|multiclass num_class:\d+)\n")


class Sweep(NamedTuple):
    """All trees' splits in a row, each after its parent. A negative child `c` is its tree's leaf `~c`."""

    outputs: int
    sizes: np.ndarray  # Splits in each tree
    features: np.ndarray
    thresholds: np.ndarray
    missing_goes_left: np.ndarray
    left: np.ndarray
    right: np.ndarray
    words: (
        np.ndarray
    )  # For each split, how many of `bitsets` mark the categories that go left; 0 for a number
    bitsets: np.ndarray
    leaves: np.ndarray


def parse_sweep(text: str) -> Sweep | None:
    """None for a kind of model that only LightGBM itself can run."""

    def lines(key: str) -> list[str]:
        return re.findall(rf"\n{key}=([^\n]*)", text)

    def numbers(key: str, dtype: type = np.int32) -> np.ndarray:
        return np.array(" ".join(lines(key)).split(), dtype)

    kinds = numbers("decision_type")
    unusual = "\naverage_output" in text or "\nis_linear=1" in text or (kinds & _ZERO_IS_MISSING).any()
    if unusual or not _OBJECTIVES.search(text):
        return None
    thresholds, words = numbers("threshold", float), np.zeros(len(kinds), np.int32)
    counts = [np.diff(np.array(line.split(), int)) for line in lines("cat_boundaries")]
    words[kinds & _CATEGORICAL > 0] = np.concatenate([[], *counts])
    return Sweep(
        int(lines("num_tree_per_iteration")[0]),
        numbers("num_leaves") - 1,
        numbers("split_feature"),
        round_down(thresholds.clip(-3e38, 3e38)),
        # Where training saw no gap, one counts as zero.
        np.where(kinds & _NAN_IS_MISSING, kinds & _MISSING_GOES_LEFT > 0, thresholds >= 0),
        numbers("left_child"),
        numbers("right_child"),
        words,
        numbers("cat_threshold", np.uint32),
        numbers("leaf_value", float),
    )


@numba.njit(cache=True, nogil=True)
def raw_scores(X: np.ndarray, sweep: Sweep) -> np.ndarray:
    """For rows in single precision, a line of scores for each output."""
    scores = np.zeros((sweep.outputs, len(X)))
    columns, places = np.empty((X.shape[1], _BLOCK), np.float32), np.empty(_BLOCK, np.int32)
    for start in range(0, len(X), _BLOCK):
        size = min(_BLOCK, len(X) - start)
        for row in range(size):
            for column in range(X.shape[1]):
                columns[column, row] = X[start + row, column]
        split = first_leaf = first_word = 0
        for tree in range(len(sweep.sizes)):
            for row in range(size):
                places[row] = 0 if sweep.sizes[tree] else -1
            for number in range(sweep.sizes[tree]):
                values, node = columns[sweep.features[split]], np.int32(number)
                # Rows move by a step that may be 0. A store under a condition is slow on AMD processors.
                left, right = np.int32(sweep.left[split] - node), np.int32(sweep.right[split] - node)
                words = sweep.words[split]
                threshold, gap = sweep.thresholds[split], left if sweep.missing_goes_left[split] else right
                if words:
                    for row in range(size):
                        value, place = values[row], places[row]
                        known = (value > -1) & (value < np.float32(32 * words))
                        code = np.uint32(np.int32(value if known else np.float32(0)))
                        marked = (sweep.bitsets[np.uint64(first_word + (code >> 5))] >> (code & 31)) & 1
                        step = left if known & (marked > 0) else right
                        places[row] = place + (step if place == node else np.int32(0))
                else:
                    for row in range(size):
                        value, place = values[row], places[row]
                        step = left if value <= threshold else right if value > threshold else gap
                        places[row] = place + (step if place == node else np.int32(0))
                split, first_word = split + 1, first_word + words
            sums = scores[tree % sweep.outputs, start : start + size]
            for row in range(size):
                sums[row] += sweep.leaves[np.uint64(first_leaf + ~places[row])]
            first_leaf += sweep.sizes[tree] + 1
    return scores
