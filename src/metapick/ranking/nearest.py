"""AR* over the earlier datasets that most resemble the new one."""

import math
from dataclasses import replace

import numpy as np

from metapick.ranking.average import AverageRankingStar, average_order, average_ranks
from metapick.ranking.base import Setting
from metapick.ranking.belief import feature_gaps
from metapick.ranking.results import Results

_LANDMARKS = 3


class NearestDatasets(AverageRankingStar):
    """Without meta-features, the scores and times of the first few tests serve as such (landmarking)."""

    def __init__(self, results: Results, setting: Setting) -> None:
        super().__init__(results, setting)
        self._results, self._power = results, setting.power
        self._landmarks: dict[int, tuple[float, float]] = {}
        gaps = feature_gaps(results, setting.features)
        self._needs_landmarks = not gaps.size
        self._follow_neighbours(gaps)

    def _follow_neighbours(self, gaps: np.ndarray) -> None:
        if not gaps.size:
            return
        count = max(3, round(math.sqrt(len(gaps))))
        neighbours = self._results.on_datasets(np.abs(gaps).sum(axis=1).argsort(kind="stable")[:count])
        # Ties, and workflows that no neighbour tried, follow the order from all datasets.
        overall = average_order(self._results, self._power).argsort()
        self._order = np.lexsort((overall, average_ranks(neighbours, self._power).round(9)))

    def _learn(self, column: int, score: float, seconds: float) -> None:
        if not self._needs_landmarks or len(self._landmarks) == _LANDMARKS or math.isnan(score):
            return
        self._landmarks[column] = (score, seconds)
        columns, results = list(self._landmarks), self._results
        earlier = np.stack([results.scores[:, columns], results.seconds[:, columns]], axis=2)
        new = {str(at): value for at, value in enumerate(np.ravel(list(self._landmarks.values())))}
        landmarked = replace(results, feature_names=tuple(new), features=earlier.reshape(len(earlier), -1))
        self._follow_neighbours(feature_gaps(landmarked, new))
