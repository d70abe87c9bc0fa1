"""Loss-time curves: replay a ranker on recorded results, and measure how soon its loss falls."""

import math
from dataclasses import dataclass

import numpy as np

from metapick.errors import InputError
from metapick.ranking.base import Ranker


@dataclass(frozen=True)
class Interval:
    """The stretch of time that a mean interval loss covers, and whether each decade counts the same."""

    t_min: float
    t_max: float
    log: bool = True

    def __post_init__(self) -> None:
        if not (0 <= self.t_min < self.t_max < math.inf) or (self.log and self.t_min == 0):
            raise InputError(
                f"Cannot average from {self.t_min:g} s to {self.t_max:g} s: the start must come before "
                "the end, and be above zero on a log axis."
            )

    def share_before(self, seconds: np.ndarray) -> np.ndarray:
        """How much of the interval, from 0 to 1, has passed at these times."""
        inside = np.clip(seconds, self.t_min, self.t_max)
        if self.log:
            return np.log(inside / self.t_min) / math.log(self.t_max / self.t_min)
        return (inside - self.t_min) / (self.t_max - self.t_min)

    def grid(self, points: int) -> np.ndarray:
        return (np.geomspace if self.log else np.linspace)(self.t_min, self.t_max, points)


@dataclass(frozen=True, eq=False)
class Curve:
    """One dataset's loss as steps: `loss[n]` holds once n tests have ended, which is at `seconds[n]`."""

    seconds: np.ndarray
    loss: np.ndarray

    def at(self, seconds: np.ndarray) -> np.ndarray:
        return self.loss[np.searchsorted(self.seconds, seconds, side="right") - 1]

    def after(self, tests: np.ndarray) -> np.ndarray:
        return self.loss[np.minimum(tests, len(self.loss) - 1)]

    def mil(self, interval: Interval) -> float:
        """The mean interval loss: the exact area under the steps."""
        return float(self.loss @ np.diff(interval.share_before(self.seconds), append=1.0))


def replay(ranker: Ranker, scores: np.ndarray, seconds: np.ndarray) -> np.ndarray:
    """Answer a ranker from one dataset's results, and return the columns that it tested, in order.

    It is not offered workflows with no result. It stops at the best score: no later test could matter.
    """
    allowed = ~np.isnan(seconds)
    best = np.nanmax(scores, initial=0.0)
    columns = dict(zip(ranker.workflows, range(len(scores)), strict=True))
    answers = list(zip(scores.tolist(), seconds.tolist(), strict=True))
    tested = []
    while (workflow := ranker.ask(allowed)) is not None:
        tested.append(columns[workflow])
        score, time = answers[tested[-1]]
        if score == best:
            break
        ranker.tell(workflow, score, time)
    return np.array(tested, dtype=int)


def curve_of(scores: np.ndarray, seconds: np.ndarray, best: float, baseline: float, delay: float) -> Curve:
    """The curve of these tests in turn, the first starting at `delay`, with `baseline` always in hand."""
    in_hand = np.fmax.accumulate(np.append(baseline, scores))
    return Curve(np.append(0.0, delay + seconds.cumsum()), best - in_hand)
