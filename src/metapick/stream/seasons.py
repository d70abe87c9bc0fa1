"""The cycles of a stream's label, in the units of its clock."""

import numpy as np

DAY, WEEK = 86_400.0, 604_800.0
_LONGEST_GRID = 2**16


def find_periods(clock: np.ndarray, y: np.ndarray, dated: bool) -> np.ndarray:
    """A short and a long period; 0 where there is none.

    Dated rows that come several times a day follow the day and the week. For others, the periods are the
    clearest peaks of the label's autocorrelation.
    """
    steps = np.diff(clock)
    if not (steps > 0).any():
        return np.zeros(2)
    step = float(np.median(steps[steps > 0]))
    if dated and step < DAY / 2 and step * len(y) > DAY / 4:
        return np.array([DAY, WEEK])
    cells = np.rint((clock - clock[-1]) / step)
    near = (cells <= 0) & (cells > -_LONGEST_GRID)
    cells = (cells[near] - cells[near].min()).astype(int)
    lags = _peaks(_autocorrelation(cells, y[near]), noise=4 / np.sqrt(len(cells)))
    return step * np.array([*lags, 0, 0][:2], float)


def _autocorrelation(cells: np.ndarray, y: np.ndarray) -> np.ndarray:
    """On a grid that may have gaps, up to a third of its length."""
    counts = np.bincount(cells)
    centred = np.bincount(cells, y - y.mean()) / np.maximum(counts, 1)
    spectra = np.abs(np.fft.rfft(np.stack([centred, counts > 0]), 2 * len(counts))) ** 2
    products, pairs = np.fft.irfft(spectra)[:, : len(counts) // 3 + 1]
    covariance = products / np.maximum(pairs, len(y) / 4)
    return covariance / (covariance[0] or 1.0)


def _peaks(correlation: np.ndarray, noise: float) -> list[int]:
    inner = correlation[1:-1]
    lags = 1 + np.flatnonzero((inner > correlation[:-2]) & (inner >= correlation[2:]))
    # A slow drift correlates at every lag. A season rises from a trough.
    rise = correlation[lags] - np.minimum.accumulate(correlation)[lags]
    lags = lags[(rise > max(0.1, 1.5 * noise)) & (correlation[lags] > noise)]
    if not len(lags):
        return []
    height = correlation[lags]
    short = int(lags[np.argmax(height >= 0.75 * height.max())])
    # A longer cycle is a multiple that stands above the multiples beside it.
    multiples = correlation[short::short][:32]
    excess = multiples[1:-1] - np.maximum(multiples[:-2], multiples[2:])
    if not len(excess) or excess.max() < 0.02:
        return [short]
    return [short, short * (2 + int(np.argmax(excess >= 0.6 * excess.max())))]
