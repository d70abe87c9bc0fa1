"""The compiled loops over single variables.

Each takes C-ordered matrices with one *row* per variable and NaN for missing values.
`ordered` is such a matrix with each row sorted, so with its NaN last.
"""

import numpy as np
from numba import njit

# Sums may be reordered, so that they vectorise; NaN keeps its meaning.
summing = njit(cache=True, error_model="numpy", fastmath={"reassoc", "contract"})
exact = njit(cache=True, error_model="numpy")

_KL_BINS = 10
_HISTOGRAM_BINS = 100

NUMERIC_MEASURES = (
    *("mean", "trimmed_mean", "sd", "median", "iqr", "max", "min", "outliers", "skewness", "kurtosis"),
    *("variation", "serial_correlation", "turning_points"),
)
NOMINAL_MEASURES = ("entropy", "gini", "majority_share", "categories")
SHIFT_MEASURES = ("kl_divergence", "discrepancy")


@exact
def as_variables(rows: np.ndarray, is_nominal: np.ndarray) -> tuple[np.ndarray, bool]:
    """The columns of `rows` as variables with NaN for infinity, and whether any code is negative."""
    variables, negative = np.empty((rows.shape[1], rows.shape[0])), False
    for start in range(0, len(rows), 128):  # A few rows at a time stay in the cache.
        chunk = rows[start : start + 128]
        for variable in range(len(variables)):
            out, nominal = variables[variable, start : start + 128], is_nominal[variable]
            for at in range(len(chunk)):
                value = chunk[at, variable]
                out[at] = value if np.isfinite(value) else np.nan
                negative |= nominal & (value < 0)
    return variables, negative


@exact
def _known(ordered: np.ndarray) -> np.ndarray:
    size = len(ordered)
    while size and np.isnan(ordered[size - 1]):
        size -= 1
    return ordered[:size]


@exact
def _move(values: np.ndarray, origin: float, span: float, out: np.ndarray) -> None:
    factor = 1 / span if span > 0 else 1.0
    for at in range(len(values)):
        out[at] = (values[at] - origin) * factor


@summing
def _lagged_products(values: np.ndarray, mean: float) -> float:
    total = 0.0
    for at in range(len(values) - 1):
        total += (values[at] - mean) * (values[at + 1] - mean)
    return total


@summing
def _mean_and_size(values: np.ndarray) -> tuple[float, float]:
    """The mean of the known values, and of their absolute values."""
    n, total, size = 0, 0.0, 0.0
    for at in range(len(values)):
        known = not np.isnan(values[at])
        value = values[at] if known else 0.0
        n += known
        total += value
        size += abs(value)
    return total / n, size / n


@summing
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


@exact
def _quantile(ordered: np.ndarray, share: float) -> float:
    position = share * (len(ordered) - 1)
    below = int(position)
    return ordered[below] + (position - below) * (ordered[min(below + 1, len(ordered) - 1)] - ordered[below])


@exact
def numeric_measures(variables: np.ndarray, ordered: np.ndarray) -> np.ndarray:
    """A row for each of `NUMERIC_MEASURES`, a column per variable."""
    result = np.full((13, len(variables)), np.nan)
    scratch, spare = np.empty(variables.shape[1]), np.empty(variables.shape[1])
    for variable in range(len(variables)):
        known, out = _known(ordered[variable]), result[:, variable]
        n = len(known)
        if n == 0:
            continue
        # Powers are taken of values moved to the middle and shrunk to their range, so any offset will do.
        origin, span, unit = known[n // 2], known[-1] - known[0], scratch[:n]
        _move(known, origin, span, unit)
        mean, second, third, fourth = _moments(unit)
        out[0] = origin + span * mean
        out[1] = origin + span * _mean_and_size(unit[n // 5 : n - n // 5])[0]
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
        series = variables[variable]
        if n < len(series):
            size = 0
            for value in series:
                if not np.isnan(value):
                    spare[size] = value
                    size += 1
            series = spare[:n]
        turns = 0
        for at in range(n - 2):
            left, here, right = series[at], series[at + 1], series[at + 2]
            turns += ((here > left) & (here > right)) | ((here < left) & (here < right))
        _move(series, origin, span, unit)
        lagged = _lagged_products(unit, mean)
        out[11] = lagged / second
        out[12] = turns / (n - 2) if n > 2 else np.nan
    return result


@exact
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


@exact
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


@exact
def centred(variables: np.ndarray) -> np.ndarray:
    """Each variable less its mean, in a unit of about its spread. A constant becomes 0, and NaN stays."""
    result, moved = np.empty(variables.shape), np.empty(variables.shape[1])
    for variable in range(len(variables)):
        origin = np.nan
        for origin in variables[variable]:
            if not np.isnan(origin):
                break
        _move(variables[variable], origin, 1.0, moved)
        mean, size = _mean_and_size(moved)
        _move(moved, mean, size, result[variable])
    return result


@exact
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


@exact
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
