"""The compiled loops over pairs of variables on the same rows. Matrices are laid out as in `kernels`."""

import numpy as np

from metapick.metafeatures.kernels import exact, summing

# A spread this small beside the sum of squares that it was taken from is rounding error.
_ROUNDING = 1e-12


@summing
def _dot(first: np.ndarray, second: np.ndarray) -> float:
    total = 0.0
    for at in range(len(first)):
        total += first[at] * second[at]
    return total


@summing
def correlations(left: np.ndarray, right: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """Pearson's r for each pair of indices into two `centred` matrices, on the rows that both have."""
    result = np.full(len(pairs), np.nan)
    left_lengths = [np.sqrt(_dot(left[at], left[at])) for at in range(len(left))]
    right_lengths = [np.sqrt(_dot(right[at], right[at])) for at in range(len(right))]
    for pair in range(len(pairs)):
        first, second = left[pairs[pair, 0]], right[pairs[pair, 1]]
        lengths = left_lengths[pairs[pair, 0]] * right_lengths[pairs[pair, 1]]
        if not np.isnan(lengths):  # Neither has a gap, so both are centred on these very rows.
            if lengths > 0:
                result[pair] = min(max(_dot(first, second) / lengths, -1.0), 1.0)
            continue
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


@summing
def variance_shares(codes: np.ndarray, responses: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """One-way analysis of variance for each pair (nominal variable, `centred` response).

    A column of: the share of the sum of squares that lies between the groups, and the degrees of freedom
    between and within them.
    """
    result = np.full((3, len(pairs)), np.nan)
    slots, size = np.empty(codes.shape[1], np.uint32), 0
    for pair in range(len(pairs)):
        if pair == 0 or pairs[pair, 0] != pairs[pair - 1, 0]:
            code, size = codes[pairs[pair, 0]], 1
            for at in range(len(slots)):  # Slot 0 takes the rows that lack a value.
                slots[at] = 0 if np.isnan(code[at]) else int(code[at]) + 1
                size = max(size, int(slots[at]) + 1)
        response, sums = responses[pairs[pair, 1]], np.zeros((size, 2))
        n = total = squares = between = groups = 0.0
        for at in range(len(slots)):
            if slots[at] and not np.isnan(response[at]):
                sums[slots[at], 0] += 1
                sums[slots[at], 1] += response[at]
                squares += response[at] ** 2
        for slot in range(size):
            if sums[slot, 0]:
                n, total, groups = n + sums[slot, 0], total + sums[slot, 1], groups + 1
                between += sums[slot, 1] ** 2 / sums[slot, 0]
        if squares - total**2 / n > _ROUNDING * squares:
            result[0, pair] = min(max((between - total**2 / n) / (squares - total**2 / n), 0.0), 1.0)
            if 1 < groups < n:
                result[1, pair], result[2, pair] = groups - 1, n - groups
    return result


@exact
def explained_shares(
    keys: np.ndarray, orders: np.ndarray, responses: np.ndarray, n_codes: int, pairs: np.ndarray
) -> np.ndarray:
    """How much of a response's sum of squares is explained by the groups of rows with equal keys.

    `orders` sorts each key. Responses are `centred` numbers or, given `n_codes`, codes that stand for their
    indicators. For each pair (key, response), a column of: the share that all groups explain, and the share
    that the best cut between groups explains.
    """
    result = np.full((2, len(pairs)), np.nan)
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
        by_groups, by_cut, start = 0.0, whole / n, 0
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
                in_group, start = 0.0, at + 1
        for at in range(n):
            totals[slots[at]] = left[slots[at]] = 0.0
        spread, out = squares - whole / n, result[:, pair]
        if spread > _ROUNDING * squares:
            out[0] = min(max((by_groups - whole / n) / spread, 0.0), 1.0)
            out[1] = min((by_cut - whole / n) / spread, 1.0)
    return result
