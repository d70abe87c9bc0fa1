"""Friedman's super smoother: running lines whose span is chosen locally by cross-validation."""

import numpy as np
from numba import njit

_SPANS = (0.05, 0.2, 0.5)
_compiled = njit(cache=True, error_model="numpy")


@_compiled
def _window_sums(values: np.ndarray, weights: np.ndarray, edges: np.ndarray, parts: np.ndarray) -> np.ndarray:
    """Weighted sums over each window, whose edges lie `parts` of weight into the points `edges`."""
    running, sums = np.zeros(len(values) + 1), np.empty(len(values))
    for at in range(len(values)):
        running[at + 1] = running[at] + weights[at] * values[at]
    for at in range(len(values)):
        first, last = edges[0, at], edges[1, at]
        sums[at] = running[last] - running[first] + parts[1, at] * values[last] - parts[0, at] * values[first]
    return sums


@_compiled
def _windows(x: np.ndarray, weights: np.ndarray, span: float, flat: float) -> tuple:
    """Around each point a window that holds `span` of the weight, and what a line through it needs of x."""
    total = weights.sum()
    width = min(2 * max(int(span * total / 2 + 0.5), 2) + 1.0, total)
    edges, parts = np.empty((2, len(x)), np.int64), np.empty((2, len(x)))
    for side in range(2):
        edge, below_edge, below = 0, 0.0, 0.0
        for at in range(len(x)):
            place = min(max(below + (weights[at] - width) / 2, 0.0), total - width) + side * width
            below += weights[at]
            while edge < len(x) - 1 and below_edge + weights[edge] <= place:
                below_edge += weights[edge]
                edge += 1
            edges[side, at], parts[side, at] = edge, place - below_edge
    means, pulls = _window_sums(x, weights, edges, parts), _window_sums(x * x, weights, edges, parts)
    for at in range(len(x)):
        means[at] /= width
        spread = pulls[at] - width * means[at] ** 2
        pulls[at] = (x[at] - means[at]) / spread if spread > flat + 1e-10 * pulls[at] else 0.0
    return edges, parts, means, pulls, width


@_compiled
def _running_line(x: np.ndarray, y: np.ndarray, weights: np.ndarray, windows: tuple) -> np.ndarray:
    edges, parts, means, pulls, width = windows
    fitted, products = _window_sums(y, weights, edges, parts), _window_sums(x * y, weights, edges, parts)
    for at in range(len(x)):
        fitted[at] = fitted[at] / width + pulls[at] * (products[at] - means[at] * fitted[at])
    return fitted


@_compiled
def super_smooth(
    x: np.ndarray,
    weights: np.ndarray,
    points: np.ndarray,
    y: np.ndarray,
    row_weights: np.ndarray,
    flat: float,
) -> np.ndarray:
    """The smooth at the ascending, distinct `x`. Row i lies at `x[points[i]]`; `weights` sums the rows'.

    A window in which the sum of squares of x is below `flat` gets its mean instead of a line.
    """
    means = np.zeros(len(x))
    for row in range(len(y)):
        means[points[row]] += y[row] * row_weights[row] / weights[points[row]]
    windows = [_windows(x, weights, span, flat) for span in _SPANS]
    smooths = [_running_line(x, means, weights, window) for window in windows]
    least, best_spans = np.full(len(x), np.inf), np.zeros(len(x))
    for choice in range(3):
        _, _, centres, pulls, width = windows[choice]
        errors = np.zeros(len(x))
        for row in range(len(y)):
            errors[points[row]] += abs(y[row] - smooths[choice][points[row]]) * row_weights[row]
        for at in range(len(x)):
            # The residual that a row would have if it were left out.
            errors[at] /= weights[at] * max(1 - 1 / width - pulls[at] * (x[at] - centres[at]), 0.01)
        errors = _running_line(x, errors, weights, windows[1])
        for at in range(len(x)):
            if errors[at] < least[at] - 1e-12:
                least[at], best_spans[at] = errors[at], _SPANS[choice]
    blend = _running_line(x, best_spans, weights, windows[1])
    for at in range(len(x)):
        other = 0 if blend[at] < _SPANS[1] else 2
        share = min((blend[at] - _SPANS[1]) / (_SPANS[other] - _SPANS[1]), 1.0)
        blend[at] = smooths[1][at] + share * (smooths[other][at] - smooths[1][at])
    return _running_line(x, blend, weights, windows[0])
