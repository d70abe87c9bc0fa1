"""Columns that hold the target itself, under other labels or on another scale."""

import math
from typing import Any

import numpy as np

from metapick.data.schema import Schema
from metapick.errors import InputError

_SAMPLE_ROWS = 256
# A match counts only if shuffled columns would hardly ever give one, which spares tiny tables.
_LOG_CHANCE = math.log(1e-6)


def refuse_namesake(y: Any, column: Any) -> None:
    """`column` is the one that has `y`'s name among the attributes."""
    if np.array_equal(np.asarray(column), np.asarray(y)):
        raise InputError(f"X still holds the target column {y.name!r}. Drop it from X.")


def copies_of_target(features: np.ndarray, schema: Schema, y_codes: np.ndarray, n_classes: int) -> list[str]:
    """Name the columns that relabel the target one to one or, in regression, keep its exact order.

    A column that only separates the classes, or follows the target closely, is not a copy.
    """
    order = np.argsort(y_codes, kind="stable")
    y = y_codes[order]
    if len(y) < 2 or y[0] == y[-1]:
        return []
    sample = np.linspace(0, len(y) - 1, min(len(y), _SAMPLE_ROWS)).astype(int)
    suspects = _suspects(features[order[sample]], y[sample], n_classes)
    kinds = {column.name: column.kind for column in schema.used}
    most_chance = _LOG_CHANCE - math.log(features.shape[1])
    copies = []
    for at in np.flatnonzero(suspects):
        name = schema.sources[at]
        if kinds[name] in ("date", "text"):
            continue
        x = features[order, at]
        chance = _log_chance_of_relabelling(x, y)
        if not n_classes and not _counts_steps(features[:, at], y_codes):
            chance = min(chance, _log_chance_of_order(x, y))
        if chance < most_chance:
            copies.append(name)
    return copies


def _suspects(x: np.ndarray, y: np.ndarray, n_classes: int) -> np.ndarray:
    """On a few rows in the target's order, the columns that pass a test that every copy passes."""
    with np.errstate(over="ignore"):
        steps = np.diff(x, axis=0)
    same = y[1:] == y[:-1]
    suspects = ~(np.abs(steps[same]) > 0).any(axis=0)
    if not n_classes:
        one_way = ~(steps[~same] > 0).any(axis=0) | ~(steps[~same] < 0).any(axis=0)
        suspects = one_way | (suspects & same.any())
    return suspects & ~(steps == 0).all(axis=0)


def _log_chance_of_relabelling(x: np.ndarray, y: np.ndarray) -> float:
    """0 unless the values pair off, either with the missing ones left out or with missing as a value."""
    known = ~np.isnan(x)
    readings = [(np.where(known, x, np.inf), y)]
    if len(x) > known.sum() >= len(x) / 2:
        readings.append((x[known], y[known]))
    for values, labels in readings:
        changes = labels[1:] != labels[:-1]
        if np.array_equal(values[1:] != values[:-1], changes) and len(np.unique(values)) == changes.sum() + 1:
            sizes = np.unique(labels, return_counts=True)[1]
            # Classes of equal size could also swap their values.
            return _log_chance(sizes) + _log_factorials(np.unique(sizes, return_counts=True)[1])
    return 0.0


def _log_chance_of_order(x: np.ndarray, y: np.ndarray) -> float:
    """0 unless x and y are in the same or the opposite order. Rounding may have merged values of either."""
    known = ~np.isnan(x)
    if known.sum() < len(x) / 2:
        return 0.0
    x, y = x[known], y[known]
    starts = np.flatnonzero(np.r_[True, y[1:] != y[:-1]])
    lows, highs = np.minimum.reduceat(x, starts), np.maximum.reduceat(x, starts)
    if not ((highs[:-1] <= lows[1:]).all() or (lows[:-1] >= highs[1:]).all()):
        return 0.0
    sizes = np.unique(x, return_counts=True)[1]
    fewer, more = sorted((len(sizes), len(starts)))
    if fewer * 2 < more and fewer < 30:  # bands of one another, as a cause and its effect may be
        return 0.0
    return math.log(2) + max(_log_chance(sizes), _log_chance(np.diff(starts, append=len(y))))


def _counts_steps(x: np.ndarray, y: np.ndarray) -> bool:
    """Whether a column is a clock, such as the year, with which any growing target keeps its order."""
    with np.errstate(over="ignore", invalid="ignore"):
        steps = np.diff(x)
        return bool(np.allclose(steps, steps[0], atol=0)) and not np.array_equal(x, y)


def _log_chance(sizes: np.ndarray) -> float:
    """The log of the chance that shuffled rows fall into given groups of these sizes."""
    return _log_factorials(sizes) - math.lgamma(sizes.sum() + 1)


def _log_factorials(counts: np.ndarray) -> float:
    return sum(math.lgamma(count + 1) for count in counts[counts > 1].tolist())
