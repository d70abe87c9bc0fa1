"""Holding the time that the ensemble takes to answer one row under a cap."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from metapick.data.schema import Schema
from metapick.search.ensemble import choose_weights
from metapick.search.model import Member
from metapick.search.record import Record
from metapick.trials.folds import least_seconds
from metapick.trials.problem import Problem

# A model is timed alone, at its quickest, with its arrays in the cache. Among others it takes up to twice as long.
_MARGIN = 2.3
_CALL_SECONDS = 6e-5  # Checks, calibration and decoding the answer


class LatencyCap:
    """An out-of-fold score is that of one model per member. So members come first, and more folds after."""

    def __init__(self, milliseconds: float, problem: Problem, schema: Schema) -> None:
        row = problem.table_rows(np.arange(1))
        self._milliseconds = milliseconds
        self._reading = least_seconds(lambda: schema.encode(row)) + _CALL_SECONDS
        self._for_models = max(milliseconds / 1000 / _MARGIN - self._reading, 1e-9)
        self._prices: dict[str, float] = {}

    def narrow(self, record: Record, ensemble: bool) -> None:
        """Leave the record only trials that fit under the cap together, or else the quickest."""
        trials = record.finished
        self._prices = {trial.workflow.name: trial.latency / self._for_models for trial in trials}
        kept = [trial for trial in trials if self._prices[trial.workflow.name] <= 1]
        if kept and ensemble:
            prices = np.array([self._prices[trial.workflow.name] for trial in kept])
            weights = choose_weights(kept, record.problem.truth, record.metric, prices)
            kept = [trial for trial in kept if trial.workflow.name in weights]
        record.keep_only(kept or [min(trials, key=lambda trial: trial.latency)])

    def thinned(self, members: Sequence[Member]) -> list[Member]:
        """Each further model goes where it lowers the variance most for its time. The last saw the most rows."""
        prices = np.array([self._prices[member.workflow.name] for member in members])
        weights, most = np.array([(member.weight, len(member.models)) for member in members]).T
        counts = np.ones(len(members), int)
        while (open_ := (counts < most) & (prices <= 1 - counts @ prices)).any():
            counts[np.argmax(open_ * weights**2 / (counts * (counts + 1)) / prices)] += 1
        return [replace(one, models=one.models[-count:]) for one, count in zip(members, counts, strict=True)]

    def cautions(self) -> list[str]:
        least = min(self._prices.values(), default=math.inf)
        if least <= 1:
            return []
        needed = 1000 * _MARGIN * (least * self._for_models + self._reading)
        return [
            f"No workflow is sure to answer a row within {self._milliseconds:g} ms. The model is the quickest "
            f"one, which may take {needed:.2g} ms."
        ]
