"""How the time is shared out: how many folds, which workflows still fit, and how long each fold may take."""

import math
import time
from collections.abc import Sequence

import numpy as np

from metapick.learners.workflow import Workflow
from metapick.trials.evaluator import Attempt

# No trial gets more than this share of all workers' time.
_TRIAL_SHARE = 0.3
# A learner that stops early is worth starting with this many times less time than it would like.
_STRETCH = 2.5
_WANTED_TRIALS = 10
_MOST_FOLDS = 8
_LARGE_SAMPLE, _SMALL_SAMPLE = 20_000, 100
# Without a budget nothing is stopped, but fits that would take longer than this get a sample.
_UNHURRIED_FOLD_SECONDS = 300.0
_UNHURRIED_CORE_SECONDS = 60.0


def affordable_folds(budget: float, workers: int, typical_seconds: float) -> int:
    """As many folds as leave time for a fair number of trials that each take `typical_seconds` a fold."""
    core_seconds = budget * workers if math.isfinite(budget) else _UNHURRIED_CORE_SECONDS
    return int(np.clip(core_seconds / (_WANTED_TRIALS * typical_seconds), 1, _MOST_FOLDS))


class Pacing:
    """`deadline` is on the monotonic clock, and infinite when there is no budget."""

    def __init__(
        self, workflows: Sequence[Workflow], deadline: float, workers: int, folds: int, rows: int
    ) -> None:
        self.deadline, self._rows, self._budget = deadline, rows, deadline - time.monotonic()
        self._largest = _TRIAL_SHARE * self._budget * min(workers, 2 * folds) / folds
        # The first fold runs alone; the others then share the workers.
        self._turns = 1 + math.ceil((folds - 1) / workers)
        traits = [workflow.traits for workflow in workflows]
        self._stretch = np.array([_STRETCH if each.anytime else 1.0 for each in traits])
        self._startup = np.array([each.startup for each in traits])

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def _allowance(self) -> float:
        if math.isinf(self.deadline):
            return _UNHURRIED_FOLD_SECONDS
        return max(1e-3, min(self._largest, 0.75 * self.seconds_left / self._turns))

    def samples(self, costs: np.ndarray) -> np.ndarray:
        """The rows on which each workflow can be trained in time. They halve, so that trials share encodings."""
        halvings = np.ceil(np.log2(np.maximum(costs / (self._allowance() * self._stretch), 1)))
        return (self._rows / 2**halvings).astype(int) * (self._startup < self.seconds_left / 2)

    def masks(self, costs: np.ndarray) -> list[np.ndarray]:
        """The workflows worth starting; then, should there be none and time to spare, those on small samples."""
        samples = self.samples(costs)
        least = [_LARGE_SAMPLE, _SMALL_SAMPLE] if self.seconds_left > self._budget / 4 else [_LARGE_SAMPLE]
        return [samples >= min(self._rows, rows) for rows in least]

    def attempt(self, workflow: Workflow, sample: int) -> Attempt:
        rows = sample if sample < self._rows else None
        if math.isinf(self.deadline):
            return Attempt(workflow, rows=rows)
        seconds = self._allowance()
        return Attempt(workflow, seconds, 1.5 * seconds + 0.2 + 2 * workflow.traits.startup, rows)

    def own_attempt(self, workflow: Workflow) -> Attempt:
        """A user's workflow has no known cost, so it gets all the time in which its folds could still end."""
        limit = self.seconds_left * min(0.6, 0.9 / self._turns)
        return Attempt(workflow, 0.8 * limit, limit)

    def can_finish(self, attempt: Attempt) -> bool:
        needed = attempt.results[0].seconds * (self._turns - 1)
        return needed / (_STRETCH if attempt.workflow.traits.anytime else 1) < self.seconds_left

    def is_costly(self, attempt: Attempt) -> bool:
        return attempt.results[0].seconds * (self._turns - 1) > 0.01 * self._budget
