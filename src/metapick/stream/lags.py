"""Compiled loops that look back from a row: at its attributes' recent past, and at earlier labels."""

import numpy as np
from numba import njit

N_WAVES = 10
N_MOVES = 5
N_LAGS = 11


@njit(cache=True)
def _row_at(clock: np.ndarray, moment: float, last: int) -> int:
    """The row up to `last` that lies nearest to `moment`, or -1 if the rows begin after it."""
    if last < 0 or not clock[0] <= moment:
        return -1
    low, high = 0, last
    while high - low > 1:
        middle = (low + high) // 2
        if clock[middle] <= moment:
            low = middle
        else:
            high = middle
    return high if clock[high] - moment < moment - clock[low] else low


@njit(cache=True)
def standardize(X: np.ndarray, numeric: np.ndarray, scaling: np.ndarray) -> np.ndarray:
    """A missing value becomes the centre."""
    Z = np.zeros((len(X), len(numeric)))
    for row in range(len(X)):
        for at in range(len(numeric)):
            value = (X[row, numeric[at]] - scaling[at, 0]) / scaling[at, 1]
            if value == value:
                Z[row, at] = min(max(value, scaling[at, 2]), scaling[at, 3])
    return Z


@njit(cache=True)
def describe_attributes(
    X: np.ndarray,
    Z: np.ndarray,
    clock: np.ndarray,
    rows: np.ndarray,
    indicators: np.ndarray,
    periods: np.ndarray,
    n_tracked: int,
    span: int,
) -> np.ndarray:
    """Per row: standardized columns, indicators, waves of the seasons, and the tracked columns' moves."""
    first_wave = Z.shape[1] + len(indicators)
    out = np.zeros((len(rows), first_wave + N_WAVES + N_MOVES * n_tracked))
    totals = np.zeros((len(Z) + 1, n_tracked))
    for row in range(len(Z)):
        for at in range(n_tracked):
            totals[row + 1, at] = totals[row, at] + Z[row, at]
    for line in range(len(rows)):
        row = rows[line]
        for at in range(Z.shape[1]):
            out[line, at] = Z[row, at]
        for at in range(len(indicators)):
            out[line, Z.shape[1] + at] = X[row, indicators[at, 0]] == indicators[at, 1]
        for wave in range(N_WAVES // 2):  # The two periods in turn, with rising harmonics
            if periods[wave % 2] > 0:
                angle = 2 * np.pi * (wave // 2 + 1) * (clock[row] / periods[wave % 2] % 1.0)
                out[line, first_wave + 2 * wave] = np.sin(angle)
                out[line, first_wave + 2 * wave + 1] = np.cos(angle)
        if row == 0:
            continue
        season_ago = _row_at(clock, clock[row] - periods[0], row - 1) if periods[0] > 0 else -1
        few, many = min(row, 6), min(row, span)
        for at in range(n_tracked):
            value, place = Z[row, at], first_wave + N_WAVES + N_MOVES * at
            out[line, place] = value - Z[row - 1, at]
            out[line, place + 1] = value - (totals[row, at] - totals[row - few, at]) / few
            out[line, place + 2] = value - (totals[row, at] - totals[row - many, at]) / many
            out[line, place + 3] = value - Z[season_ago, at] if season_ago >= 0 else 0.0
            out[line, place + 4] = np.tanh(2 * value)
    return out


@njit(cache=True)
def carry_forward(series: np.ndarray) -> None:
    """Fill each gap with the value before it."""
    for at in range(series.shape[1]):
        last = 0.0
        for row in range(len(series)):
            if series[row, at] == series[row, at]:
                last = series[row, at]
            series[row, at] = last


@njit(cache=True)
def _look_back(
    series: np.ndarray, clock: np.ndarray, periods: np.ndarray, row: int, known: int, out: np.ndarray
) -> None:
    """Write `N_LAGS` values per series for `row`, from the rows up to `known`.

    They are the last two values; the means of the last 4, 16 and 64; and for each period the last value at
    the row's phase, the mean of several such, and the value one period before `known`.
    """
    n_series = series.shape[1]
    for at in range(n_series):
        place, total = at * N_LAGS, 0.0
        out[place], out[place + 1] = series[known, at], series[max(known - 1, 0), at]
        done = 0
        for slot in range(3):
            length = min(4 ** (slot + 1), known + 1)
            for back in range(done, length):
                total += series[known - back, at]
            out[place + 2 + slot], done = total / length, length
        for slot in range(5, N_LAGS):
            out[place + slot] = out[place + 4]
    for season in range(2):
        period, slot = periods[season], 5 + 3 * season
        if period == 0:
            continue
        skipped = max(np.ceil((clock[row] - clock[known]) / period - 1e-9), 1.0)
        for cycle in range(7 - 2 * season):
            found = _row_at(clock, clock[row] - (skipped + cycle) * period, known)
            if found < 0:
                break
            for at in range(n_series):
                place = at * N_LAGS + slot
                if cycle == 0:
                    out[place] = series[found, at]
                out[place + 1] += (series[found, at] - out[place + 1]) / (cycle + 1)
        found = _row_at(clock, clock[known] - period, known)
        if found >= 0:
            for at in range(n_series):
                out[at * N_LAGS + slot + 2] = series[found, at]


@njit(cache=True)
def describe_past(
    series: np.ndarray, clock: np.ndarray, periods: np.ndarray, rows: np.ndarray, known: np.ndarray
) -> np.ndarray:
    out = np.zeros((len(rows), series.shape[1] * N_LAGS))
    for line in range(len(rows)):
        if known[line] >= 0:
            _look_back(series, clock, periods, rows[line], known[line], out[line])
    return out


@njit(cache=True)
def roll_forward(
    series: np.ndarray,
    clock: np.ndarray,
    periods: np.ndarray,
    guide: np.ndarray,
    drive: np.ndarray,
    slopes: np.ndarray,
    low: float,
    high: float,
) -> None:
    """Fill the last rows of the label and its residual, one step at a time, each from those before it.

    `drive` is the part of each row's step that its attributes give, and `slopes` weigh its lags.
    """
    first = len(series) - len(drive)
    lags = np.zeros(len(slopes))
    for row in range(first, len(series)):
        _look_back(series, clock, periods, row, row - 1, lags)
        value = series[row - 1, 0] + drive[row - first]
        for at in range(len(slopes)):
            value += slopes[at] * lags[at]
        series[row, 0] = min(max(value, low), high)
        series[row, 1] = series[row, 0] - guide[row]
