"""AR* over a portfolio without its near-twins and dominated workflows."""

import numpy as np

from metapick.ranking.average import average_order
from metapick.ranking.base import FixedOrder, Setting
from metapick.ranking.results import Results

_CLEAR_LEAD = 0.002
_LEAST_SHARE = 0.01


class Pruned(FixedOrder):
    """Walks down AR*'s order and keeps a workflow only if it clearly beats all those kept on some datasets.

    A workflow with no results cannot be judged, and stays.
    """

    def _arrange(self, results: Results, setting: Setting) -> np.ndarray:
        scores = np.nan_to_num(results.scores.T)
        needed = _LEAST_SHARE * results.tried.sum(axis=0)
        to_beat = np.zeros(len(results.datasets))
        margin = _CLEAR_LEAD * results.perfect_score
        kept: list[int] = []
        for column in average_order(results, setting.power):
            if not kept or np.count_nonzero(scores[column] > to_beat) >= needed[column]:
                kept.append(column)
                to_beat = np.maximum(to_beat, scores[column] + margin)
        return np.array(kept)
