"""Relations between variables on the same rows."""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy.special import betainc

from metapick.metafeatures import kernels, pair_kernels
from metapick.metafeatures.variables import Variables

# Beyond these counts a fixed sample of the pairs stands for them all.
_MOST_CORRELATIONS = 150_000
_MOST_GROUPINGS = 20_000
# Only so many pairs are meta-features in their own right; the rest count in the summaries.
_MOST_NAMED = 500


class Pairs(NamedTuple):
    indices: np.ndarray
    names: tuple[str, ...]


def _sampled(total: int, most: int) -> np.ndarray:
    if total <= most:
        return np.arange(total)
    return np.sort(np.random.default_rng(0).choice(total, most, replace=False))


def _named(indices: np.ndarray, left: tuple[str, ...], right: tuple[str, ...]) -> Pairs:
    return Pairs(indices, tuple(f"{left[a]}, {right[b]}" for a, b in indices[:_MOST_NAMED].tolist()))


@lru_cache(maxsize=16)
def pairs_among(names: tuple[str, ...], both_ways: bool = False) -> Pairs:
    """Pairs of different variables, in an order that a new last variable only extends."""
    numbers = _sampled(
        len(names) * (len(names) - 1) // 2, _MOST_GROUPINGS // 2 if both_ways else _MOST_CORRELATIONS
    )
    second = ((1 + np.sqrt(1 + 8 * numbers)) // 2).astype(numbers.dtype)
    first = numbers - second * (second - 1) // 2
    columns = [first, second, second, first] if both_ways else [first, second]
    return _named(np.column_stack(columns).reshape(-1, 2), names, names)


@lru_cache(maxsize=16)
def pairs_between(left: tuple[str, ...], right: tuple[str, ...]) -> Pairs:
    numbers = _sampled(len(left) * len(right), _MOST_GROUPINGS)
    return _named(np.column_stack(np.divmod(numbers, max(len(right), 1))), left, right)


@lru_cache(maxsize=32)
def all_pairs(n_left: int, n_right: int) -> np.ndarray:
    return np.column_stack(np.divmod(np.arange(n_left * n_right), max(n_right, 1)))


def correlation(left: Variables, right: Variables, pairs: np.ndarray) -> np.ndarray:
    return pair_kernels.correlations(left.centred, right.centred, pairs)


def _explained(keys: Variables, responses: Variables, pairs: np.ndarray) -> np.ndarray:
    if len(pairs) == 0:
        return np.empty((2, 0))
    if responses.is_nominal[0]:
        n_codes = int(np.fmax.reduce(responses.values, axis=None, initial=0)) + 1
        return pair_kernels.explained_shares(keys.values, keys.orders, responses.values, n_codes, pairs)
    return pair_kernels.explained_shares(keys.values, keys.orders, responses.centred, 0, pairs)


def explained_share(groups: Variables, responses: Variables, pairs: np.ndarray) -> np.ndarray:
    """Goodman and Kruskal's tau for nominal responses, and the squared correlation ratio for numeric ones."""
    if len(pairs) and not responses.is_nominal[0]:
        return pair_kernels.variance_shares(groups.values, responses.centred, pairs)[0]
    return _explained(groups, responses, pairs)[0]


def anova_p(groups: Variables, responses: Variables, pairs: np.ndarray) -> np.ndarray:
    """The p-value of the F test that a numeric response has the same mean in every group."""
    if len(pairs) == 0:
        return np.empty(0)
    share, between, within = pair_kernels.variance_shares(groups.values, responses.centred, pairs)
    return betainc(within / 2, between / 2, 1 - share)


def association(attributes: Variables, outputs: Variables) -> np.ndarray:
    """A row per attribute, a column per output: Pearson's r for two numbers, else the explained share."""
    numeric, nominal, n_outputs = attributes.numeric, attributes.nominal, len(outputs.names)
    result = np.empty((len(attributes.names), n_outputs))
    shape = len(numeric.names), n_outputs
    if outputs.is_nominal.any():
        by_class = explained_share(outputs, numeric, all_pairs(*shape[::-1]))
        result[~attributes.is_nominal] = by_class.reshape(shape[::-1]).T
    else:
        result[~attributes.is_nominal] = correlation(numeric, outputs, all_pairs(*shape)).reshape(shape)
    shape = len(nominal.names), n_outputs
    result[attributes.is_nominal] = explained_share(nominal, outputs, all_pairs(*shape)).reshape(shape)
    return result


def mutual_information(nominal: Variables, target: Variables) -> np.ndarray:
    """Between each nominal variable and a nominal target, in bits."""
    joint = nominal.values * (np.fmax.reduce(target.values, axis=None, initial=0) + 1) + target.values
    gaps = joint * 0
    ours, theirs, both = (
        kernels.nominal_measures(np.sort(codes))[0]
        for codes in (nominal.values + gaps, target.values + gaps, joint)
    )
    return np.maximum(ours + theirs - both, 0)


def dispersion_gain(attributes: Variables, target: Variables) -> np.ndarray:
    """The share of the target's sum of squares that each attribute's best single split removes."""
    keys = attributes.values.copy()
    for at in np.flatnonzero(attributes.is_nominal):
        keys[at] = _category_scores(keys[at], target)
    ranked = Variables(attributes.names, keys, attributes.is_nominal)
    return _explained(ranked, target, all_pairs(len(keys), 1))[1]


def _category_scores(codes: np.ndarray, target: Variables) -> np.ndarray:
    """Put categories in an order in which the best split is one cut; for over two classes, nearly so."""
    known = ~np.isnan(codes + target.values[0])
    scores = np.full(len(codes), np.nan)
    if not known.any():
        return scores
    groups = codes[known].astype(np.intp)
    counts = np.maximum(np.bincount(groups), 1)
    response = target.centred[0, known]
    if target.is_nominal[0]:
        classes = target.values[0, known].astype(np.intp)
        table = np.zeros((len(counts), classes.max() + 1))
        np.add.at(table, (groups, classes), 1)
        surplus = table - table.sum(axis=1, keepdims=True) * table.sum(axis=0) / len(classes)
        # The direction in which the categories' class shares differ most.
        response = np.linalg.eigh((surplus.T / counts) @ surplus)[1][classes, -1]
    scores[known] = (np.bincount(groups, response) / counts)[groups]
    return scores
