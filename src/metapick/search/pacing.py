"""How the time is shared out: how many folds, which workflows still fit, and how long each fold may take."""

import math
import time
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np

from metapick.knowledge.costs import RunTimes
from metapick.learners.boosting import BINNED_ROWS
from metapick.learners.training import Shape
from metapick.learners.workflow import Workflow
from metapick.trials.evaluator import Attempt
from metapick.trials.problem import Problem
from metapick.trials.sampling import Sample

_TYPICAL = ("lightgbm", "catboost(rate=0.08,depth=4)", "network(dropout=0.2)")
# No trial gets more than this share of all workers' time.
_TRIAL_SHARE = 0.3
# A learner that stops early is worth starting with this many times less time than it would like.
_STRETCH = 2.5
_HURRIED_HALVINGS = 2
_WANTED_TRIALS = 7
_MOST_FOLDS, FEW_FOLDS = 8, 4
_ROWS_FOR_ONE_FOLD = 10_000
_LARGE_SAMPLE, _SMALL_SAMPLE = 400_000, 2_000  # In cells
_MANY_COLUMNS = 4096
_WIDE_SHARE = 0.05  # Of its allowance, which a fit on more columns than that may take
_ENCODING_SECONDS_PER_CELL, _BINNING_SECONDS_PER_CELL = 3e-8, 2e-7
_SHORTFALL_POWER = 0.3
# Without a budget nothing is stopped, but fits that would take longer than this get a sample.
_UNHURRIED_FOLD_SECONDS = 300.0
_UNHURRIED_CORE_SECONDS = 60.0


def typical_seconds(run_times: RunTimes, shape: Shape) -> float:
    """The time of one fit of a strong workflow."""
    return float(run_times.predict([Workflow.parse(name) for name in _TYPICAL], shape).mean())


def affordable_folds(budget: float, workers: int, fit_seconds: float, rows: int) -> int:
    """As many folds as leave time for a fair number of trials that each take `fit_seconds` a fold.

    If those are few, no more than it takes to compare workflows: further fits are kept for the winners.
    """
    core_seconds = budget * workers if math.isfinite(budget) else _UNHURRIED_CORE_SECONDS
    folds = int(np.clip(core_seconds / (_WANTED_TRIALS * fit_seconds), 1, _MOST_FOLDS))
    return (
        min(folds, math.ceil(_ROWS_FOR_ONE_FOLD / rows))
        if folds <= FEW_FOLDS and math.isfinite(budget)
        else folds
    )


@dataclass(frozen=True)
class Offer:
    """For each workflow: how often the table must be halved for it, and the seconds that a ranker should charge.

    The first mask has the workflows worth starting. The second, if there is time to spare, has the rest.
    """

    halvings: np.ndarray
    prices: np.ndarray
    masks: list[np.ndarray]


class Pacing:
    """`deadline` is on the monotonic clock, and infinite when there is no budget."""

    def __init__(
        self, problem: Problem, workflows: Sequence[Workflow], deadline: float, workers: int
    ) -> None:
        self.deadline, self._budget, folds = deadline, deadline - time.monotonic(), len(problem.folds)
        self._workflows, self._rows, self._columns = workflows, problem.shape.rows, problem.X.shape[1]
        self._largest = _TRIAL_SHARE * self._budget * min(workers, 2 * folds) / folds
        self._wide_halvings = max(0, math.ceil(math.log2(self._columns / max(_MANY_COLUMNS, self._rows))))
        # The first fold runs alone; the others then share the workers.
        self._turns = 1 + math.ceil((folds - 1) / workers)
        traits = [workflow.traits for workflow in workflows]
        self._stretch = np.array([_STRETCH if each.anytime else 1.0 for each in traits])
        self._startup = np.array([each.startup for each in traits])
        binning = (
            min(self._rows, BINNED_ROWS)
            * _BINNING_SECONDS_PER_CELL
            * np.array([each.bins for each in traits])
        )
        self._setup = self._columns * (self._rows * _ENCODING_SECONDS_PER_CELL + binning)

    @property
    def seconds_left(self) -> float:
        return self.deadline - time.monotonic()

    def _allowance(self) -> float:
        if math.isinf(self.deadline):
            return _UNHURRIED_FOLD_SECONDS
        return max(1e-3, min(self._largest, 0.75 * self.seconds_left / self._turns))

    def offer(self, costs: np.ndarray) -> Offer:
        cells, allowance = self._rows * self._columns, self._allowance()
        # Setting up may take half of the allowance at most.
        halvings = np.ceil(np.log2(np.maximum((costs / self._stretch + 2 * self._setup) / allowance, 1)))
        # Most of very many columns are noise. Without them, a trial is far quicker, smaller, and mostly better.
        screened = np.ceil(np.log2(np.maximum((costs + self._setup) / (_WIDE_SHARE * allowance), 1)))
        halvings = np.maximum(halvings, np.minimum(screened, self._wide_halvings))
        # A sample of a table that is not large would lose more than the hurry does.
        hurried = (
            (self._stretch > 1)
            & (cells / 2**halvings < _LARGE_SAMPLE)
            & (halvings <= _HURRIED_HALVINGS)
            & (2 * self._setup < allowance)
        )
        halvings[hurried] = 0
        # A hurried or sampled fit takes only its allowance, but also gives less than the ranker expects of it.
        wanted = costs + self._setup
        prices = np.minimum(wanted, allowance * (wanted / allowance) ** _SHORTFALL_POWER)
        startable, kept = self._startup < self.seconds_left / 2, cells / 2**halvings
        sizes = [_LARGE_SAMPLE, _SMALL_SAMPLE] if self.seconds_left > self._budget / 4 else [_LARGE_SAMPLE]
        return Offer(halvings, prices, [startable & (kept >= min(cells, size)) for size in sizes])

    def attempt(self, at: int, offer: Offer) -> Attempt:
        workflow, halvings = self._workflows[at], int(offer.halvings[at])
        sample = Sample.halved(self._rows, self._columns, halvings) if halvings else None
        return self._limited(workflow, sample)

    def unhurried_attempt(self, workflow: Workflow, seconds: float, sample: Sample | None) -> Attempt | None:
        """None if a fold of so many seconds would be cut short. Without a budget, the clock decides nothing."""
        fits = math.isinf(self.deadline) or seconds < self._allowance()
        return self._limited(workflow, sample) if fits else None

    def _limited(self, workflow: Workflow, sample: Sample | None) -> Attempt:
        if math.isinf(self.deadline):
            return Attempt(workflow, sample=sample)
        seconds = self._allowance()
        return Attempt(workflow, seconds, 1.5 * seconds + 0.2 + 2 * workflow.traits.startup, sample)

    def own_attempt(self, workflow: Workflow) -> Attempt:
        """A user's workflow has no known cost, so it gets all the time in which its folds could still end."""
        limit = self.seconds_left * min(0.6, 0.9 / self._turns)
        return Attempt(workflow, 0.8 * limit, limit)

    def can_finish(self, attempt: Attempt) -> bool:
        needed = attempt.results[0].seconds * (self._turns - 1)
        return needed / (_STRETCH if attempt.workflow.traits.anytime else 1) < self.seconds_left

    def is_costly(self, attempt: Attempt) -> bool:
        return attempt.results[0].seconds * (self._turns - 1) > 0.01 * self._budget
