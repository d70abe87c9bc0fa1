"""The default ranker: it weighs each earlier dataset by how well it matches the new one so far."""

import numpy as np

from metapick.ranking.base import Setting
from metapick.ranking.belief import feature_gaps
from metapick.ranking.modelled import GainPerSecond
from metapick.ranking.results import Results

# Chosen on the first, third, fifth... of Oboe's datasets alone; the loss changes little around them.
_SCORE_SURPRISE = 1.5
_TIME_SURPRISE = 1.0
_BLUR = 0.1
_FEWEST_DATASETS = 8
# Oboe has no meta-features: together they count about as much as two tests' scores.
_FEATURE_GAP = 6.0


def _tempered(squared_miss: np.ndarray) -> np.ndarray:
    """Grows as the square at first and then slowly, so that one odd result rules no dataset out."""
    return 4 * np.log1p(squared_miss / 4)


class Adaptive(GainPerSecond):
    """Each earlier dataset, corrected by the tests so far, is one scenario for the untested workflows."""

    def __init__(self, results: Results, setting: Setting) -> None:
        super().__init__(results, setting)
        self._fails = results.failed
        self._misfit = np.zeros(len(results.datasets))
        gaps = feature_gaps(results, setting.features)
        if gaps.size:
            self._misfit += _FEATURE_GAP * np.abs(gaps).mean(axis=1)

    def _weights(self) -> np.ndarray:
        # Results of different workflows repeat each other, so evidence grows as the root of their number.
        evidence = -self._misfit / np.sqrt(max(len(self._told), 1))
        if not self._told:
            # A slow first test does most harm on the datasets where everything is slow.
            evidence += self._log_seconds.earlier.min(axis=1) / 2
        weights = np.exp(np.maximum(evidence - evidence.max(), -200))
        fewest = min(_FEWEST_DATASETS, len(weights) / 2)
        while weights.sum() ** 2 < fewest * (weights @ weights):
            weights **= 0.75
        return weights / weights.sum()

    def _prospects(self) -> tuple[np.ndarray, np.ndarray]:
        weights = self._weights()
        likely = np.flatnonzero(weights > 1e-3 * weights.max())
        scores = 1 - np.maximum(self._shortfalls.guesses[likely], 0) ** 2
        in_hand = np.maximum(scores.min(axis=1), self._best / self._perfect)
        scores[self._fails[likely]] = 0
        if self._pending:
            in_hand = np.maximum(in_hand, scores[:, list(self._pending)].max(axis=1))
        lead = scores - in_hand[:, None]
        # Blurring each scenario leaves a near miss some chance, which matters when datasets are few.
        blur = (_BLUR * self._shortfalls.deviations).astype(np.float32)
        nearness = 3 * blur / (3 * blur + np.abs(lead))
        gain = np.maximum(lead, 0) + blur / 2 * nearness * nearness * nearness
        share = (weights[likely] / weights[likely].sum()).astype(np.float32)
        return share @ gain, share @ self._log_seconds.guesses[likely]

    def _learn_score(self, column: int, shortfall: float) -> None:
        belief = self._shortfalls
        self._misfit += _SCORE_SURPRISE * _tempered(belief.observe(column, shortfall))
        self._misfit += np.abs(shortfall - belief.earlier[:, column]) / belief.spread

    def _learn_time(self, column: int, log_seconds: float) -> None:
        self._misfit += _TIME_SURPRISE * _tempered(self._log_seconds.observe(column, log_seconds))
