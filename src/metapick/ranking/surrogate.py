"""A surrogate of score and time: Gaussian processes, and expected improvement per second."""

import math

import numpy as np

from metapick.ranking.base import Setting
from metapick.ranking.belief import feature_gaps
from metapick.ranking.modelled import GainPerSecond
from metapick.ranking.results import Results

_normal_tail = np.vectorize(lambda z: math.erfc(z / math.sqrt(2)) / 2, otypes=[float])


def _regression_weights(gaps: np.ndarray) -> np.ndarray:
    """The mix of earlier datasets that a ridge regression on the meta-features predicts for the new one."""
    centred = gaps - gaps.mean(axis=0)
    penalty = np.eye(gaps.shape[1]) * gaps.shape[1] / 12
    return 1 / len(gaps) - centred @ np.linalg.solve(centred.T @ centred + penalty, gaps.mean(axis=0))


class Surrogate(GainPerSecond):
    def __init__(self, results: Results, setting: Setting) -> None:
        super().__init__(results, setting)
        weights = _regression_weights(feature_gaps(results, setting.features))
        for belief in (self._shortfalls, self._log_seconds):
            belief.guesses = (weights @ belief.earlier)[None]
        self._success_rate = 1 - results.failed.sum(axis=0) / (results.tried.sum(axis=0) + 1)

    def _prospects(self) -> tuple[np.ndarray, np.ndarray]:
        mean, deviation = self._shortfalls.guesses[0], self._shortfalls.deviations
        in_hand = min(float(self._shortfall(self._best)), mean.max())
        lead = (mean[list(self._pending)].min(initial=in_hand) - mean) / deviation
        density = np.exp(-(lead**2) / 2) / math.sqrt(2 * math.pi)
        improvement = np.maximum(deviation * (lead * _normal_tail(-lead) + density), 0)
        return improvement * self._success_rate, self._log_seconds.guesses[0]
