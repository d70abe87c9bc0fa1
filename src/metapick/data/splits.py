"""Folds as row numbers. One pair of index arrays slices the features, target, weights and groups alike."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from metapick.data.archive import stored
from metapick.errors import InputError

_VALIDATED_SHARE_OF_TIME = 0.4


@stored("fold")
@dataclass
class Fold:
    train: np.ndarray
    valid: np.ndarray

    def fingerprint(self) -> list[int]:
        return [zlib.crc32(rows.astype(np.int64).data) for rows in (self.train, self.valid)]


def units_of(X: np.ndarray, groups: Any = None) -> np.ndarray:
    """A number per row, shared by the rows that must stay on one side: a group's, or else duplicates."""
    if groups is None:
        return _duplicate_units(X)
    values = np.asarray(groups).reshape(-1)
    if len(values) != len(X):
        raise InputError(f"groups has {len(values)} values, but there are {len(X)} rows.")
    units = pd.factorize(values)[0]
    if (units < 0).any():
        raise InputError(f"{(units < 0).sum()} rows have no group. Give each a group, or leave them out.")
    return units


def _duplicate_units(X: np.ndarray) -> np.ndarray:
    """In a table of a few coarse columns, rows repeat by chance and new rows will too: those may part."""
    rng = np.random.default_rng(0)
    factors = rng.integers(2**63, size=X.shape[1], dtype=np.uint64) * 2 + 1

    def fingerprints(rows: np.ndarray) -> np.ndarray:
        bits = np.ascontiguousarray(rows).view(np.uint64)
        return (bits ^ (bits >> 32)) @ factors

    chunks = np.array_split(X, 1 + X.size // 2**20)
    units, distinct = pd.factorize(np.concatenate([fingerprints(chunk) for chunk in chunks]))
    repeats = len(X) - len(distinct)
    if repeats:
        shuffled = np.concatenate([fingerprints(rng.permuted(chunk, axis=0)) for chunk in chunks])
        if len(X) - len(pd.unique(shuffled)) > repeats / 2 or len(distinct) < 10:
            return np.arange(len(X))
    return units


def shuffled_folds(
    strata: np.ndarray, units: np.ndarray, parts: int, seed: int, count: int | None = None
) -> list[Fold]:
    """Deal whole units to `parts` like cards, stratum by stratum and the largest first. Keep `count` folds."""
    units = pd.factorize(units)[0]
    sizes = np.bincount(units)
    if len(sizes) < 2:
        raise InputError("All rows are in one group, so none can be held out. Two groups are the least.")
    parts, stratum_of_unit = min(parts, len(sizes)), np.empty(len(sizes), int)
    stratum_of_unit[units] = strata
    shuffled = np.random.default_rng(seed).permutation(len(sizes))
    order = shuffled[np.argsort((stratum_of_unit * len(units) - sizes)[shuffled], kind="stable")]
    part_of_unit = np.empty(len(sizes), int)
    part_of_unit[order] = np.arange(len(sizes)) % parts
    part_of_row = part_of_unit[units]
    return [
        Fold(np.flatnonzero(part_of_row != at), np.flatnonzero(part_of_row == at))
        for at in range(parts)[:count]
    ]


def strata_of(y: np.ndarray, n_classes: int) -> np.ndarray:
    """Classes, or for numbers their deciles, so that each fold gets its share of a heavy tail."""
    return y if n_classes else np.searchsorted(np.quantile(y, np.linspace(0.1, 0.9, 9)), y)


def time_folds(times: np.ndarray, n_folds: int, units: np.ndarray | None = None) -> list[Fold]:
    """Newest first. Each trains on all that came strictly earlier, less the units that it validates on."""
    ranks = pd.factorize(times, sort=True)[0]
    if (ranks < 0).any():
        raise InputError(f"{(ranks < 0).sum()} rows have no time. Give each a time, or leave them out.")
    shares = np.linspace(1 - _VALIDATED_SHARE_OF_TIME, 1, n_folds + 1)[:-1]
    starts = np.unique(np.maximum(np.quantile(ranks, shares, method="higher"), 1))
    folds = []
    for start, end in zip(starts, [*starts[1:], len(ranks)], strict=True):
        train, valid = np.flatnonzero(ranks < start), np.flatnonzero((ranks >= start) & (ranks < end))
        if units is not None:
            train = train[~np.isin(units[train], units[valid])]
        if len(train) and len(valid):
            folds.append(Fold(train, valid))
    if not folds:
        cause = "All rows have the same time" if not ranks.any() else "Every group goes on to the newest rows"
        raise InputError(f"{cause}, so no earlier rows are left to train on. Choose another split.")
    return folds[::-1]


def given_folds(pairs: Iterable[Any], n_rows: int, units: np.ndarray | None = None) -> list[Fold]:
    """Check a user's (train, validation) pairs of row numbers or masks."""
    rows, folds = np.arange(n_rows), []
    for number, pair in enumerate(pairs, 1):
        try:
            train, valid = (rows[np.asarray(part)] for part in pair)
        except (IndexError, TypeError, ValueError) as error:
            raise InputError(
                f"Split {number} must be a (train, validation) pair of row numbers below {n_rows}: {error}"
            ) from error
        if not len(train) or not len(valid):
            raise InputError(f"Split {number} has no {'training' if len(valid) else 'validation'} rows.")
        sides = rows if units is None else units
        if np.isin(sides[valid], sides[train]).any():
            raise InputError(f"Split {number} has a {'row' if units is None else 'group'} on both sides.")
        folds.append(Fold(train, valid))
    if not folds:
        raise InputError("cv gave no splits. A generator is spent after one fit: pass a list.")
    return folds


def sample_rows(rows: np.ndarray, strata: np.ndarray, size: int, seed: int) -> np.ndarray:
    """About `size` of `rows`, with each stratum in its share and at least once."""
    order = rows[np.lexsort((np.random.default_rng(seed).random(len(rows)), strata[rows]))]
    firsts = np.flatnonzero(np.diff(strata[order], prepend=-1))
    return np.sort(order[np.union1d(firsts, np.linspace(0, len(rows) - 1, size).astype(int))])
