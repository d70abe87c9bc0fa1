"""Fayyad and Irani's supervised discretisation, and dense codes for the categories of a column."""

import math
from operator import mul, sub

import numpy as np

MISSING = -1
# Rarer categories share one code. That bounds the contingency tables, and an identifier looks uninformative.
_MOST_CATEGORIES = 100


def category_codes(column: np.ndarray) -> np.ndarray:
    """Number the categories that occur from 0, the commonest first."""
    known = np.isfinite(column)
    values = column[known].astype(np.intp)
    ranks = np.argsort(np.argsort(-np.bincount(values), kind="stable"))
    codes = np.full(len(column), MISSING, dtype=np.int32)
    codes[known] = np.minimum(ranks[values], _MOST_CATEGORIES - 1)
    return codes


class Discretizer:
    """Cuts a numeric column where that pays for itself, by minimum description length, in class entropy."""

    def __init__(self, classes: np.ndarray) -> None:
        self._n_classes = int(classes.max(initial=0)) + 1
        # NumPy sorts small integers by radix.
        self._classes = classes.astype(np.min_scalar_type(self._n_classes))
        counts = np.arange(len(classes) + 2)
        self._n_log_n = counts * np.log2(np.maximum(counts, 1))
        self._steps = np.diff(self._n_log_n)

    def codes(self, column: np.ndarray) -> np.ndarray:
        """The interval that each value falls in, counted from 0."""
        rows = np.argsort(column)[: np.count_nonzero(~np.isnan(column))]
        values = column[rows]
        cuts = self._cuts(self._classes[rows], np.flatnonzero(values[1:] > values[:-1]) + 1)
        codes = np.full(len(column), MISSING, dtype=np.int32)
        codes[rows] = np.repeat(np.arange(len(cuts) + 1), np.diff([0, *cuts, len(rows)]))
        return codes

    def _cuts(self, classes: np.ndarray, candidates: np.ndarray) -> list[int]:
        """The accepted cuts, as positions in `classes`, which is in the order of the column's values."""
        counts = np.bincount(classes, minlength=self._n_classes)
        # With each row's rank within its class, one running sum scores every cut, for any number of classes.
        ranks = np.empty(len(classes), dtype=np.intp)
        ranks[np.argsort(classes, kind="stable")] = np.arange(len(classes))
        classes = classes.astype(np.intp)
        cuts: list[int] = []
        pending = [(0, len(classes), candidates, np.cumsum(counts) - counts, counts)]
        while pending:
            start, stop, candidates, first_ranks, counts = pending.pop()
            if len(candidates) == 0 or np.count_nonzero(counts) < 2:
                continue
            labels = classes[start:stop]
            earlier = ranks[start:stop] - first_ranks[labels]
            purity = (self._steps[earlier] - self._steps[(counts - 1)[labels] - earlier]).cumsum()
            sizes = candidates - start
            costs = self._n_log_n[sizes] + self._n_log_n[len(labels) - sizes] - purity[sizes - 1]
            best = int((costs <= costs.min() + 1e-9).argmax())
            left = np.bincount(labels[: sizes[best]], minlength=self._n_classes)
            if _pays(counts.tolist(), left.tolist(), len(candidates)):
                cut = int(candidates[best])
                cuts.append(cut)
                pending.append((start, cut, candidates[:best], first_ranks, left))
                pending.append((cut, stop, candidates[best + 1 :], first_ranks + left, counts - left))
        return sorted(cuts)


def _pays(whole: list[int], left: list[int], n_candidates: int) -> bool:
    """Whether a cut saves more bits than it takes to name it, among the candidates, and its classes."""
    saved, price = 0.0, math.log2(n_candidates) + math.log2(3 ** (len(whole) - whole.count(0)) - 2)
    for sign, counts in ((1, whole), (-1, left), (-1, list(map(sub, whole, left, strict=True)))):
        size, present = sum(counts), [count for count in counts if count]
        bits = size * math.log2(size) - sum(map(mul, present, map(math.log2, present), strict=True))
        saved += sign * bits
        price -= sign * len(present) * bits / size
    return saved > max(price, 0)
