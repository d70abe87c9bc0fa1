"""Feature selection: Hall's correlation-based subsets (CFS), and a cut on mutual information.

Both take a float matrix with NaN for missing values and codes for categories, each column's number of
`levels` (0 if numeric), and a target of class codes or, with `n_classes` 0, of numbers. Both return at least
one column, in ascending order.
"""

from collections.abc import Callable
from functools import cache

import numpy as np

from metapick.learners.associations import Correlations, Uncertainties

# The search ends after this many expansions without a better subset, and keeps as many subsets open.
_STALE_LIMIT = 5
_LEAST_GAIN = 1e-5
_TARGET_BINS = 5
_INFORMATION_KEPT = 0.95

Redundancy = Callable[[int], np.ndarray]


def select_cfs(X: np.ndarray, levels: np.ndarray, y: np.ndarray, n_classes: int) -> np.ndarray:
    """The columns that go most with the target and least with each other."""
    levels = np.asarray(levels)
    measure = Uncertainties(X, levels, _dense(y)) if n_classes else Correlations(X, levels, y.astype(float))
    if len(measure.columns) == 0:
        return np.array([0])

    @cache
    def redundancy(column: int) -> np.ndarray:
        row = measure.with_column(column)
        row[column] = 1.0  # Missing values leave it lower.
        return row

    relevance = measure.with_target()
    chosen = _best_first(relevance, redundancy) or [int(np.argmax(relevance))]
    return np.sort(measure.columns[_with_locally_predictive(chosen, relevance, redundancy)])


def select_by_information(X: np.ndarray, levels: np.ndarray, y: np.ndarray, n_classes: int) -> np.ndarray:
    """The fewest columns that hold 95% of the columns' summed mutual information with the target.

    A numeric target is first cut at its quintiles.
    """
    if not n_classes:
        edges = np.quantile(y, np.arange(1, _TARGET_BINS) / _TARGET_BINS, method="lower")
        # An edge at the maximum would divide nothing; below it, it sets a common top value apart.
        y = np.searchsorted(np.minimum(edges, np.nextafter(float(y.max()), -np.inf)), y)
    measure = Uncertainties(X, np.asarray(levels), _dense(y))
    if len(measure.columns) == 0:
        return np.array([0])
    information = measure.information()
    order = np.argsort(-information, kind="stable")
    running = np.cumsum(np.maximum(information[order], 0))
    return np.sort(measure.columns[order[: np.searchsorted(running, _INFORMATION_KEPT * running[-1]) + 1]])


def _dense(classes: np.ndarray) -> np.ndarray:
    return np.unique(classes, return_inverse=True)[1]


def _best_first(relevance: np.ndarray, redundancy: Redundancy) -> list[int]:
    """Search forwards for the best merit: summed relevance / √(size + 2 × redundancy summed over pairs)."""
    best: list[int] = []
    best_merit, stale = 0.0, 0
    # An open subset carries its merit, and what its parent summed: each column's redundancy with the members.
    open_subsets: list[tuple[float, list[int], np.ndarray]] = [(0.0, [], np.zeros(len(relevance)))]
    while open_subsets and stale < _STALE_LIMIT:
        _, subset, overlap = open_subsets.pop(0)
        if subset:
            overlap = overlap + redundancy(subset[-1])
        # The members' overlaps count each member once and each pair twice.
        inside = overlap[subset].sum()
        merits = (relevance[subset].sum() + relevance) / np.sqrt(inside + 1 + 2 * overlap)
        merits[subset] = -np.inf
        stale += 1
        for column in np.flatnonzero(merits > best_merit).tolist():
            if merits[column] > best_merit + _LEAST_GAIN:
                best, best_merit, stale = [*subset, column], merits[column], 0
        leaders = np.argsort(-merits, kind="stable")[: min(_STALE_LIMIT, len(merits) - len(subset))]
        open_subsets += [(merits[column], [*subset, column], overlap) for column in leaders.tolist()]
        open_subsets = sorted(open_subsets, key=lambda entry: -entry[0])[:_STALE_LIMIT]
    return best


def _with_locally_predictive(chosen: list[int], relevance: np.ndarray, redundancy: Redundancy) -> list[int]:
    """Add, the most relevant first, each column that goes more with the target than with any chosen one."""
    chosen = list(chosen)
    closest = np.max([redundancy(column) for column in chosen], axis=0)
    closest[chosen] = np.inf
    for column in np.argsort(-relevance, kind="stable").tolist():
        if relevance[column] > _LEAST_GAIN and closest[column] <= relevance[column]:
            chosen.append(column)
            closest = np.maximum(closest, redundancy(column))
    return chosen
