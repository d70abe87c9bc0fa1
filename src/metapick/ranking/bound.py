"""The least loss that any ranker could have: the order chosen by one that knows the answers."""

import numpy as np

from metapick.ranking.curves import Interval

_MOST_PLANS = 400


def best_order(scores: np.ndarray, seconds: np.ndarray, baseline: float, interval: Interval) -> np.ndarray:
    """The columns to test, in order, for the least mean interval loss on a dataset whose results are known.

    Only a workflow that no faster one equals is worth a test, and those are best tried fastest first,
    which leaves the choice of a subset. Plans that are both later and worse than another are dropped;
    the answer is exact unless more than `_MOST_PLANS` remain, when they are thinned evenly.
    """
    finished = np.flatnonzero(~np.isnan(scores))
    by_time = finished[np.lexsort((-scores[finished], seconds[finished]))]
    record = np.maximum.accumulate(np.append(-np.inf, scores[by_time]))[:-1]
    # A plan is (columns, time used, score in hand, mean score if nothing more were tested).
    plans: list[tuple[list[int], float, float, float]] = [([], 0.0, baseline, baseline)]
    for column in by_time[scores[by_time] > record]:
        used, in_hand, value = np.array([plan[1:] for plan in plans]).T
        used = used + seconds[column]
        value = value + (scores[column] - in_hand) * (1 - interval.share_before(used))
        soonest = np.argsort(used, kind="stable")
        useful = soonest[value[soonest] > np.maximum.accumulate(np.append(-np.inf, value[soonest]))[:-1]]
        useful = useful[:: -(len(useful) // _MOST_PLANS + 1)]
        plans += [([*plans[at][0], column], used[at], scores[column], value[at]) for at in useful]
    return np.array(max(plans, key=lambda plan: plan[3])[0], dtype=int)
