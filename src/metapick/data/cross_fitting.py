"""Choosing crosses: those that explain most of what the columns, each by itself, leave unexplained."""

from itertools import combinations, combinations_with_replacement, islice

import numpy as np
import pandas as pd

from metapick.data.crosses import PRODUCT, RATIO, SUM, Combinations, Formulas, keys_of
from metapick.data.mean_targets import PRIOR_ROWS, cross_fitted, mean_targets, sums_by_code

_BINS, _EDGE_ROWS = 16, 512
_PARENTS, _MOST_CROSSES = 12, 24
_FORMULA_ROWS, _COMBINATION_ROWS, _SCREENED_CELLS = 3000, 20_000, 1_000_000
_SCREENED_TARGETS = 4
_MOST_KEYS = 200_000
# A tree finds fewer combinations by itself, and without the noise of their mean targets.
_FEWEST_KEYS = 60
_MOST_ADDED_CELLS = 20_000_000
# Noise explains about one row's variance, and among hundreds of candidates up to about this many.
_LUCK = 8.0


def _binned(values: np.ndarray) -> np.ndarray:
    sample = np.sort(values[:_EDGE_ROWS])
    return sample[len(sample) * np.arange(1, _BINS) // _BINS].searchsorted(values)


def _spread(values: np.ndarray) -> float:
    return float(np.nanstd(values.clip(-1e100, 1e100))) or 1.0


def _fit_by_others(codes: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """Each row's mean target among the other rows with its code, at the scale that fits best."""
    counts = np.bincount(codes)
    means = (sums_by_code(codes, len(counts), targets)[codes] - targets) / (counts + PRIOR_ROWS)[codes, None]
    return means * max(0.0, np.vdot(means, targets) / (np.vdot(means, means) + 1e-12))


def _explained(codes: np.ndarray, targets: np.ndarray) -> float:
    fit = _fit_by_others(codes, targets)
    return float(np.vdot(fit, fit))


class CrossFinder:
    """Screens candidates on a sample of the training rows."""

    def __init__(
        self, X: np.ndarray, rows: np.ndarray, columns: np.ndarray, levels: np.ndarray, targets: np.ndarray
    ) -> None:
        size = int(np.clip(_SCREENED_CELLS // len(columns), 500, _COMBINATION_ROWS))
        sampled = np.random.default_rng(0).permutation(len(rows))[:size]
        self._X, self._rows, self._levels, self._targets = X, rows, levels, targets
        self._sample, self._residuals = X[rows[sampled]], targets[sampled, :_SCREENED_TARGETS]
        self._room = min(_MOST_ADDED_CELLS // len(rows), _MOST_CROSSES, 4 + 2 * len(columns))
        codes = {
            at: pd.factorize(self._sample[:, at])[0] + 1 if levels[at] else _binned(self._sample[:, at])
            for at in columns
        }
        self._strength = {at: _explained(codes[at], self._residuals) for at in columns}
        self._strongest = sorted(columns, key=lambda at: -self._strength[at])
        for at in self._strongest[: 2 * _PARENTS] * 2:
            self._residuals -= _fit_by_others(codes[at], self._residuals)

    def formulas(self) -> Formulas | None:
        sample, residuals = self._sample[:_FORMULA_ROWS], self._residuals[:_FORMULA_ROWS]
        numbers = (at for at in self._strongest if not self._levels[at] and len(np.unique(sample[:, at])) > 2)
        spreads, candidates = {at: _spread(sample[:, at]) for at in islice(numbers, _PARENTS)}, []
        for first, second in combinations(spreads, 2):
            # Columns of like spread may well have one unit, and then their plain difference means something.
            factor = spreads[first] / spreads[second]
            factor = 1.0 if 0.5 < factor < 2 else factor
            ways = (SUM, factor), (SUM, -factor), (PRODUCT, 0.0), (RATIO, 0.0)
            candidates += [((first, second), *way) for way in ways]
        if not candidates:
            return None
        pairs, operations, factors = map(np.array, zip(*candidates, strict=True))
        centres = np.median(Formulas(pairs, operations, factors, np.zeros(1)).of(sample[:_EDGE_ROWS]), axis=0)
        values = Formulas(pairs, operations, factors, centres).of(sample)
        best = np.argsort([-_explained(_binned(column), residuals) for column in values.T])[: self._room]
        return Formulas(pairs[best], operations[best], factors[best], centres[best])

    def _is_categorical(self, at: int) -> bool:
        """Numbers are, if their exact values say more than their size does, as those of a postcode would."""
        if self._levels[at]:
            return True
        exact = _explained(pd.factorize(self._sample[:, at])[0] + 1, self._residuals)
        return exact > max(self._strength[at], _LUCK * self._residuals.var())

    def _useful_pairs(self) -> np.ndarray:
        parents = islice(filter(self._is_categorical, self._strongest[: 4 * _PARENTS]), _PARENTS)
        new = [(a, b) for a, b in combinations_with_replacement(parents, 2) if a != b or not self._levels[a]]
        pairs = np.array(new, int).reshape(-1, 2)
        codes = [pd.factorize(keys)[0] for keys in keys_of(self._sample, pairs).T]
        gains = np.array([_explained(each, self._residuals) * (each.max() >= _FEWEST_KEYS) for each in codes])
        best = np.argsort(-gains)[: self._room // self._targets.shape[1]]
        return pairs[best[gains[best] > _LUCK * self._residuals.var()]]

    def combinations(self, folds: list[np.ndarray]) -> tuple[Combinations, np.ndarray] | None:
        """With the values of the training rows, in which none of them has a part itself."""
        if not len(pairs := self._useful_pairs()):
            return None
        columns, places = np.unique(pairs, return_inverse=True)
        all_keys = keys_of(self._X[np.ix_(self._rows, columns)], places.reshape(-1, 2))
        kept_keys, tables, encoded = [], [], []
        for keys in all_keys.T:
            codes, commonest = _commonest(keys, _MOST_KEYS // len(pairs))
            counts = np.append(np.bincount(codes)[: len(commonest)], 0)
            kept_keys.append(commonest)
            tables.append(
                np.column_stack([np.log1p(counts), mean_targets(codes, len(counts), self._targets)])
            )
            encoded.append(np.log(np.maximum(counts, 1))[codes, None])
            encoded.append(cross_fitted(codes, len(counts), self._targets, folds))
        order = np.argsort(keys := np.concatenate(kept_keys))
        known = np.concatenate([table[:-1] for table in tables])[order]
        values = np.vstack([known, *(table[-1] for table in tables)], dtype=np.float32)
        return Combinations(pairs, keys[order], values), np.hstack(encoded, dtype=np.float32)


def _commonest(keys: np.ndarray, most: int) -> tuple[np.ndarray, np.ndarray]:
    """Each row's place among the commonest keys, or one past them; and those keys."""
    codes, distinct = pd.factorize(keys)
    kept = np.argsort(-np.bincount(codes), kind="stable")[:most]
    places = np.full(len(distinct), len(kept))
    places[kept] = np.arange(len(kept))
    return places[codes], distinct[kept]
