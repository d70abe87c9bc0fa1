"""Average ranking (AR and AR*), and random order as the floor."""

import numpy as np

from metapick.ranking.base import FixedOrder, Setting
from metapick.ranking.results import Results


def average_ranks(results: Results, power: float) -> np.ndarray:
    """Each workflow's mean rank by A3R over the datasets that tried it; NaN if none did."""
    ranks = results.ranks(power)
    tried = ~np.isnan(ranks)
    with np.errstate(invalid="ignore"):
        return ranks.sum(axis=0, where=tried) / tried.sum(axis=0)


def average_order(results: Results, power: float) -> np.ndarray:
    """Columns by mean rank, then by name; workflows without any result come last."""
    return np.lexsort((np.array(results.workflows, dtype=str), average_ranks(results, power).round(9)))


class AverageRanking(FixedOrder):
    """AR: by the mean rank of the score alone."""

    def _arrange(self, results: Results, setting: Setting) -> np.ndarray:
        return average_order(results, 0.0)


class AverageRankingStar(FixedOrder):
    """AR*: by the mean rank of A3R, which favours fast workflows."""

    def _arrange(self, results: Results, setting: Setting) -> np.ndarray:
        return average_order(results, setting.power)


class RandomOrder(FixedOrder):
    def _arrange(self, results: Results, setting: Setting) -> np.ndarray:
        return np.random.default_rng(setting.seed).permutation(len(results.workflows))
