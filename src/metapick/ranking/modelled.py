"""The common part of the rankers that model the new dataset's scores and times."""

import math
from abc import abstractmethod

import numpy as np

from metapick.ranking.base import Ranker, Setting
from metapick.ranking.belief import Belief
from metapick.ranking.results import Results


class GainPerSecond(Ranker):
    """Takes the workflow with the greatest expected gain per expected second.

    Scores are modelled as the root of their shortfall from a perfect score, where a step from 0.98 to
    0.99 is larger than one from 0.68 to 0.69; times are modelled as logarithms.
    """

    def __init__(self, results: Results, setting: Setting) -> None:
        super().__init__(results, setting)
        self._perfect = results.perfect_score
        self._shortfalls = Belief(self._shortfall(results.scores), roughness=1.0, noise=0.008)
        self._log_seconds = Belief(np.log(results.seconds), roughness=0.05, noise=0.02)
        self._failed: set[int] = set()

    @abstractmethod
    def _prospects(self) -> tuple[np.ndarray, np.ndarray]:
        """Each workflow's expected gain over what is in hand, and the logarithm of its expected time."""

    def _shortfall(self, score: np.ndarray | float) -> np.ndarray:
        return np.sqrt(np.maximum(1 - score / self._perfect, 0))

    def _choose(self, candidates: np.ndarray) -> int:
        gain, log_seconds = self._prospects()
        novelty = self._shortfalls.novelty(self._pending | self._failed)
        worth = (gain + 1e-12) * novelty / self._costs(np.exp(log_seconds))
        return int(np.where(candidates, worth, -1).argmax())

    def _learn(self, column: int, score: float, seconds: float) -> None:
        if math.isnan(score):
            self._failed.add(column)
        else:
            self._learn_score(column, float(self._shortfall(score)))
        # A failure's time is only a lower bound, so it counts only where more was not expected anyway.
        if math.isfinite(seconds) and (
            column not in self._failed or math.log(seconds) > self._log_seconds.guesses[:, column].mean()
        ):
            self._learn_time(column, math.log(seconds))

    def _learn_score(self, column: int, shortfall: float) -> None:
        self._shortfalls.observe(column, shortfall)

    def _learn_time(self, column: int, log_seconds: float) -> None:
        self._log_seconds.observe(column, log_seconds)
