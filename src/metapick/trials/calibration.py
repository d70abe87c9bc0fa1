"""One temperature that makes a model's probabilities as sure as it has been right."""

import numpy as np

from metapick.metrics import Truth

_MOST_CELLS = 200_000
_COLDEST, _HOTTEST = 0.1, 20.0


def sharpen(probabilities: np.ndarray, power: float) -> np.ndarray:
    if power == 1:
        return probabilities
    raised = (probabilities / probabilities.max(axis=1, keepdims=True)) ** power + 1e-12
    return raised / raised.sum(axis=1, keepdims=True)


def best_power(truth: Truth, probabilities: np.ndarray) -> float:
    """The power for `sharpen` with the least log loss, by Newton's method.

    One imagined error is spread over the rows, or a model without any would be made infinitely sure.
    """
    step = 1 + probabilities.size // _MOST_CELLS
    y, logs = truth.y[::step], np.log(np.maximum(probabilities[::step], 1e-12))
    weights = None if truth.weights is None else truth.weights[::step]
    logs -= logs.max(axis=1, keepdims=True)
    doubt = 1 / (len(truth.y) + 2)
    runner_up = np.partition(logs, -2, axis=1)[:, -2]
    wanted = (1 - doubt) * logs[np.arange(len(y)), y] + doubt * runner_up
    power = 1.0
    for _ in range(12):
        shares = np.exp(power * logs)
        shares /= shares.sum(axis=1, keepdims=True)
        expected = (shares * logs).sum(axis=1)
        slope = np.average(expected - wanted, weights=weights)
        curvature = np.average((shares * logs**2).sum(axis=1) - expected**2, weights=weights)
        last, move = power, np.clip(slope / max(curvature, 1e-12), -power, power / 2)
        power = float(np.clip(power - move, _COLDEST, _HOTTEST))
        if abs(power - last) < 0.005 * power:
            break
    return power
