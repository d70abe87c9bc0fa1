"""The default ranker: the greatest expected gain over what is in hand, per expected second."""

import numpy as np

from metapick.ranking.base import Ranker, Setting
from metapick.ranking.belief import Scenarios, completed
from metapick.ranking.results import Results


class Adaptive(Ranker):
    def __init__(self, results: Results, setting: Setting) -> None:
        super().__init__(results, setting)
        scores = completed(results.scores)
        self._scores = Scenarios(scores, 0.3)
        self._log_seconds = Scenarios(completed(np.log(results.seconds)), 0.3)
        self._works = ~results.failed
        self._floor = scores.min(axis=1)
        self._misfit = np.zeros(len(scores))
        self._pending: set[int] = set()

    def _choose(self, candidates: np.ndarray) -> int:
        weights = np.exp(-0.1 * (self._misfit - self._misfit.min()))
        weights /= weights.sum()
        scores = self._scores.values * self._works
        in_hand = np.full(len(scores), self._best) if self._best else self._floor
        if self._pending:
            in_hand = np.maximum(in_hand, scores[:, sorted(self._pending)].max(axis=1))
        gain = weights @ np.maximum(scores - in_hand[:, None], 0) + 1e-9
        costs = self._costs(np.exp(weights @ self._log_seconds.values))
        column = int(np.where(candidates, gain / costs, -1).argmax())
        self._pending.add(column)
        return column

    def _learn(self, column: int, score: float, seconds: float) -> None:
        self._pending.discard(column)
        if not np.isnan(score):
            self._misfit += np.log1p(self._scores.observe(column, score))
            if np.isfinite(seconds):
                self._misfit += np.log1p(self._log_seconds.observe(column, np.log(seconds)))
