"""Active testing with A3R, after Leite, Brazdil and Vanschoren (2012) and Abdulrahman et al. (2018)."""

import numpy as np

from metapick.ranking.average import average_order
from metapick.ranking.base import Ranker, Setting
from metapick.ranking.results import Results, a3r


class ActiveTesting(Ranker):
    """Starts with AR*'s first choice, then takes the likeliest challenger of the best workflow so far.

    A challenger's promise is its mean excess over 1 of A3R relative to that best, on the earlier datasets.
    """

    def __init__(self, results: Results, setting: Setting) -> None:
        super().__init__(results, setting)
        self._order = average_order(results, setting.power)
        self._merit = np.where(results.failed, 0.0, a3r(results.scores, results.seconds, setting.power))
        self._champion: list[int] = []
        self._champion_score = 0.0
        self._rivals: set[int] = set()
        self._promise = np.zeros(len(self.workflows))

    def _choose(self, candidates: np.ndarray) -> int:
        # A pending test may yet become the best, so a challenger must beat it too.
        rivals = self._pending.union(self._champion)
        if rivals != self._rivals:
            self._rivals = rivals
            reference = np.fmax.reduce(self._merit[:, list(rivals)], axis=1, initial=0.0)
            ratios = self._merit[reference > 0] / reference[reference > 0, None]
            self._promise = np.fmax(ratios - 1, 0).sum(axis=0) / np.maximum(
                np.isfinite(ratios).sum(axis=0), 1
            )
        return self._order[np.where(candidates, self._promise, -1)[self._order].argmax()]

    def _learn(self, column: int, score: float, seconds: float) -> None:
        if score > self._champion_score:
            self._champion, self._champion_score = [column], score
