"""The compiled loops. Each takes C-ordered matrices with one *row* per variable and NaN for missing values.

`ordered` is such a matrix with each row sorted, so with its NaN last.
"""

import numpy as np
from numba import njit

# Sums may be reordered, so that they vectorise; NaN keeps its meaning.
_summing = njit(cache=True, error_model="numpy", fastmath={"reassoc", "contract"})
_exact = njit(cache=True, error_model="numpy")

# A spread this small beside the sum of squares that it was taken from is rounding error.
_ROUNDING = 1e-12
_KL_BINS = 10
_HISTOGRAM_BINS = 100

NUMERIC_MEASURES = (
    *("mean", "trimmed_mean", "sd", "median", "iqr", "max", "min", "outliers", "skewness", "kurtosis"),
    *("variation", "serial_correlation", "turning_points"),
)
NOMINAL_MEASURES = ("entropy", "gini", "majority_share", "categories")
SHIFT_MEASURES = ("kl_divergence", "discrepancy")


@_exact
def _known(ordered: np.ndarray) -> np.ndarray:
    size = len(ordered)
    while size and np.isnan(ordered[size - 1]):
        size -= 1
    return ordered[:size]


@_summing
def _moments(values: np.ndarray) -> tuple[float, float, float, float]:
    """The mean, and the sums of the deviations' second, third and fourth powers."""
    mean = second = third = fourth = 0.0
    for at in range(len(values)):
        mean += values[at]
    mean /= len(values)
    for at in range(len(values)):
        deviation = values[at] - mean
        square = deviation * deviation
        second += square
        third += square * deviation
        fourth += square * square
    return mean, second, third, fourth


@_exact
def _quantile(ordered: np.ndarray, share: float) -> float:
    position = share * (len(ordered) - 1)
    below = int(position)
    return ordered[below] + (position - below) * (ordered[min(below + 1, len(ordered) - 1)] - ordered[below])


@_exact
def numeric_measures(variables: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """A row for each of `NUMERIC_MEASURES`, a column per variable."""
    result = np.full((13, len(variables)), np.nan)
    scratch = np.empty(variables.shape[1])
    for variable in range(len(variables)):
        known, out = _known(ordered[variable]), result[:, variable]
        n = len(known)
        if n == 0:
            continue
        # Powers are taken of values moved to the middle and shrunk to their range: any offset or unit will do.
        origin, span, unit = known[n // 2], known[-1] - known[0], scratch[:n]
        for at in range(n):
            unit[at] = (known[at] - origin) / (span if span > 0 else 1.0)
        mean, second, third, fourth = _moments(unit)
        out[0] = origin + span * mean
        out[1] = origin + span * _moments(unit[n // 5 : n - n // 5])[0]
        out[2] = span * np.sqrt(second / (n - 1))
        out[3] = _quantile(known, 0.5)
        out[4] = span * (_quantile(unit, 0.75) - _quantile(unit, 0.25))
        out[5], out[6] = known[-1], known[0]
        inner = unit[n // 20 : n - n // 20]
        inner_variance = _moments(inner)[1] / (len(inner) - 1)
        out[7] = 1.0 if n > 1 and span == 0 else np.sqrt(inner_variance * (n - 1) / second)
        out[8] = np.sqrt(n) * third / second**1.5
        out[9] = n * fourth / second**2 - 3
        out[10] = out[2] / out[0]
        size = 0
        for value in variables[variable]:
            if not np.isnan(value):
                unit[size] = value
                size += 1
        lagged, turns, before = 0.0, 0, 0.0
        for at in range(n):
            deviation = (unit[at] - origin) / span - mean
            lagged += deviation * before
            before = deviation
        for at in range(1, n - 1):
            left, here, right = unit[at - 1], unit[at], unit[at + 1]
            turns += ((here > left) & (here > right)) | ((here < left) & (here < right))
        out[11] = lagged / second
        out[12] = turns / (n - 2) if n > 2 else np.nan
    return result


@_exact
def heterogeneity(ordered: np.ndarray) -> np.ndarray:
    """For each variable, the standard deviation of the shares in its histogram."""
    result = np.full(len(ordered), np.nan)
    for variable in range(len(ordered)):
        known, shares = _known(ordered[variable]), np.zeros(_HISTOGRAM_BINS)
        if len(known) and 0 < known[-1] - known[0] < np.inf:
            for value in known:
                position = _HISTOGRAM_BINS * (value - known[0]) / (known[-1] - known[0])
                shares[int(min(position, _HISTOGRAM_BINS - 1))] += 1 / len(known)
            result[variable] = np.sqrt(_moments(shares)[1] / (_HISTOGRAM_BINS - 1))
    return result


@_exact
def nominal_measures(ordered: np.ndarray) -> np.ndarray:
    """A row for each of `NOMINAL_MEASURES`, a column per variable."""
    result = np.full((4, len(ordered)), np.nan)
    for variable in range(len(ordered)):
        known, out = _known(ordered[variable]), result[:, variable]
        entropy, purity, majority, categories, start = 0.0, 0.0, 0.0, 0, 0
        for stop in range(1, len(known) + 1):
            if stop == len(known) or known[stop] != known[start]:
                share = (stop - start) / len(known)
                entropy -= share * np.log2(share)
                purity += share * share
                majority, categories, start = max(majority, share), categories + 1, stop
        if categories:
            out[0], out[1], out[2], out[3] = entropy, 1 - purity, majority, categories
    return result


@_exact
def centred(variables: np.ndarray) -> np.ndarray:
    """Each variable less its mean, over its range. A constant becomes exactly 0, and NaN stays."""
    result = np.empty(variables.shape)
    for variable in range(len(variables)):
        values, out = variables[variable], result[variable]
        low, high, origin, total, n = np.inf, -np.inf, 0.0, 0.0, 0
        for value in values:
            if not np.isnan(value):
                origin = origin if n else value
                low, high, total, n = min(low, value), max(high, value), total + (value - origin), n + 1
        mean, span = total / n, high - low if high > low else 1.0
        for at in range(len(values)):
            out[at] = (values[at] - origin - mean) / span
    return result


@_summing
def correlations(left: np.ndarray, right: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Pearson's r for each pair of indices into two `centred` matrices, on the rows that both have."""
    result = np.full(len(pairs), np.nan)
    for pair in range(len(pairs)):
        first, second = left[pairs[pair, 0]], right[pairs[pair, 1]]
        n = sum_a = sum_b = squares_a = squares_b = products = 0.0
        for at in range(len(first)):
            both = not np.isnan(first[at] + second[at])
            a, b = first[at] if both else 0.0, second[at] if both else 0.0
            n += 1.0 if both else 0.0
            sum_a += a
            sum_b += b
            squares_a += a * a
            squares_b += b * b
            products += a * b
        spread_a, spread_b = squares_a - sum_a**2 / n, squares_b - sum_b**2 / n
        if spread_a > _ROUNDING * squares_a and spread_b > _ROUNDING * squares_b:
            result[pair] = min(max((products - sum_a * sum_b / n) / np.sqrt(spread_a * spread_b), -1.0), 1.0)
    return result


@_exact
def explained_shares(
    keys: np.ndarray, orders: np.ndarray, responses: np.ndarray, n_codes: int, pairs: np.ndarray
) -> np.ndarray:
    """How much of a response's sum of squares is explained by the groups of rows with equal keys.

    `orders` sorts each key. Responses are `centred` numbers or, given `n_codes`, codes that stand for their
    indicators. For each pair (key, response), a column of: the share that all groups explain, the share that
    the best cut between groups explains, the rows that have both, and the groups.
    """
    result = np.full((4, len(pairs)), np.nan)
    rows, slots = np.empty(keys.shape[1], np.int64), np.zeros(keys.shape[1], np.int64)
    weights = np.ones(keys.shape[1])
    totals, left, group = np.zeros(max(n_codes, 1)), np.zeros(max(n_codes, 1)), np.zeros(max(n_codes, 1))
    for pair in range(len(pairs)):
        key, response = keys[pairs[pair, 0]], responses[pairs[pair, 1]]
        n, squares, whole = 0, 0.0, 0.0
        for row in orders[pairs[pair, 0]]:
            if not (np.isnan(key[row]) or np.isnan(response[row])):
                if n_codes:
                    slots[n] = int(response[row])
                else:
                    weights[n] = response[row]
                rows[n] = row
                squares += weights[n] ** 2
                whole += weights[n] * (2 * totals[slots[n]] + weights[n])
                totals[slots[n]] += weights[n]
                n += 1
        # Each of these is the squared length of a vector of sums, kept up to date one entry at a time.
        on_left, on_right, in_group = 0.0, whole, 0.0
        by_groups, by_cut, groups, start = 0.0, whole / n, 0, 0
        for at in range(n):
            slot, weight = slots[at], weights[at]
            on_left += weight * (2 * left[slot] + weight)
            on_right -= weight * (2 * (totals[slot] - left[slot]) - weight)
            in_group += weight * (2 * group[slot] + weight)
            left[slot] += weight
            group[slot] += weight
            if at == n - 1 or key[rows[at + 1]] != key[rows[at]]:
                by_groups += in_group / (at + 1 - start)
                if at < n - 1:
                    by_cut = max(by_cut, on_left / (at + 1) + on_right / (n - at - 1))
                for member in range(start, at + 1):
                    group[slots[member]] = 0.0
                in_group, groups, start = 0.0, groups + 1, at + 1
        for at in range(n):
            totals[slots[at]] = left[slots[at]] = 0.0
        spread, out = squares - whole / n, result[:, pair]
        if spread > _ROUNDING * squares:
            out[0] = min(max((by_groups - whole / n) / spread, 0.0), 1.0)
            out[1] = min((by_cut - whole / n) / spread, 1.0)
            out[2], out[3] = n, groups
    return result


@_exact
def shift_measures(earlier: np.ndarray, later: np.ndarray, nominal: np.ndarray) -> np.ndarray:
    """A row for each of `SHIFT_MEASURES`, and one for the difference of the means, from two `ordered`."""
    result = np.full((3, len(earlier)), np.nan)
    for variable in range(len(earlier)):
        old, new = _known(earlier[variable]), _known(later[variable])
        if len(old) == 0 or len(new) == 0:
            continue
        counts = np.zeros((len(old) + len(new) if nominal[variable] else _KL_BINS + 2, 2))
        i = j = step = 0
        discrepancy = difference = 0.0
        while i < len(old) or j < len(new):
            value = min(old[i] if i < len(old) else np.inf, new[j] if j < len(new) else np.inf)
            first_i, first_j = i, j
            while i < len(old) and old[i] == value:
                i += 1
            while j < len(new) and new[j] == value:
                j += 1
            p, q = (i - first_i) / len(old), (j - first_j) / len(new)
            difference += (q - p) * (value - old[0])
            place = step
            if not nominal[variable]:
                # The old values' deciles, with a bin below them all and one above.
                place = 1 + _KL_BINS * first_i // len(old) if i else 0
                p, q = i / len(old), j / len(new)
            if p != q:
                discrepancy = max(discrepancy, abs(p - q) / np.sqrt(min(p + q, 2 - p - q) / 2))
            counts[place, 0] += i - first_i
            counts[place, 1] += j - first_j
            step += 1
        used, divergence = 0, 0.0
        for place in range(len(counts)):
            used += counts[place, 0] + counts[place, 1] > 0
        for place in range(len(counts)):
            if counts[place, 0] + counts[place, 1] > 0:
                p = (counts[place, 0] + 0.5) / (len(old) + used / 2)
                q = (counts[place, 1] + 0.5) / (len(new) + used / 2)
                divergence += q * np.log2(q / p)
        result[0, variable], result[1, variable], result[2, variable] = divergence, discrepancy, difference
    return result


@_exact
def summaries(values: np.ndarray, bins: int) -> np.ndarray:
    """For each row, over its finite values: mean, minimum, maximum, and the shares in `bins` equal bins."""
    result = np.full((len(values), 3 + bins), np.nan)
    for row in range(len(values)):
        low, high, total, n, out = np.inf, -np.inf, 0.0, 0, result[row]
        for value in values[row]:
            if np.isfinite(value):
                low, high, total, n = min(low, value), max(high, value), total + value, n + 1
        if n:
            out[:] = 0.0
            out[0], out[1], out[2] = total / n, low, high
            for value in values[row]:
                if bins and np.isfinite(value):
                    position = bins * (value - low) / (high - low)
                    out[3 + (int(min(position, bins - 1)) if position > 0 else 0)] += 1 / n
    return result
