"""Training the chosen workflows again, on all rows."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from metapick.search.ensemble import Blend
from metapick.search.model import Member
from metapick.search.pacing import FEW_FOLDS
from metapick.search.plan import Plan
from metapick.search.preparing import trains_on_the_past
from metapick.search.record import Record
from metapick.trials.folds import Task
from metapick.trials.pool import Pool
from metapick.trials.problem import Problem
from metapick.trials.trial import Trial
from metapick.trials.worker import Failure

_ON_ALL_ROWS = 1.15  # The time of a fit on all rows, beside that of a fold
_MOST_ADDED = 2
_MODELS_FOR_ALL_WEIGHT = 24
_LEAST_SHARE, _MOST_SHARE = 0.2, 0.35
SAVED_BYTES_PER_SECOND = 300e6


class LastFits:
    """The fits on all rows that end a search, and the time that the trials must leave for them.

    After folds in time order, members are refitted, since no fold's model has seen the newest rows. After
    few folds, each model has missed many rows and their mean is of few, so the heavy members are reinforced.
    """

    def __init__(self, problem: Problem, plan: Plan) -> None:
        self._deadline, self._budget = plan.deadline, max(0.0, plan.deadline - time.monotonic())
        self._folds, timed = problem.folds, math.isfinite(plan.deadline)
        self.in_time_order = trains_on_the_past(problem, plan.time_column)
        self._reinforces = (
            timed and not self.in_time_order and plan.cv is None and len(self._folds) <= FEW_FOLDS
        )
        self.trials_end = plan.deadline - (_MOST_SHARE * self._budget if timed and self.in_time_order else 0)

    def seconds_kept_back(self, leader: Trial) -> float:
        """For reinforcing: nothing if the leader's fit would not fit in a fair share."""
        needed = 1.1 * _ON_ALL_ROWS * self._cost(leader)
        fits = self._reinforces and needed < _MOST_SHARE * self._budget
        return max(needed, _LEAST_SHARE * self._budget) if fits else 0.0

    def members(self, record: Record, blend: Blend, pool: Pool, interrupted: bool) -> list[Member]:
        """The heaviest first."""
        trials = [trial for trial in record.finished if trial.workflow.name in blend.weights]
        trials.sort(key=lambda trial: -blend.weights[trial.workflow.name])
        members = [Member.of(trial, blend.weights[trial.workflow.name]) for trial in trials]
        deadline = -math.inf if interrupted else self._deadline
        if self.in_time_order:
            return self._up_to_date(members, pool, deadline - 0.1)
        members = with_models_by_weight(members)
        if not self._reinforces:
            return members
        saving = 0.12 + 3 * sum(trial.size for trial in trials) / SAVED_BYTES_PER_SECOND
        return reinforce(members, np.array([self._cost(trial) for trial in trials]), pool, deadline - saving)

    def _cost(self, trial: Trial) -> float:
        """A user's own workflow is fitted on the folds and no more."""
        return trial.seconds / len(self._folds) if trial.workflow.label is None else math.inf

    def _up_to_date(self, members: list[Member], pool: Pool, deadline: float) -> list[Member]:
        """A member for which time runs out keeps the fold model that saw the most."""
        newest = int(np.argmax([len(fold.train) for fold in self._folds]))
        return [
            replace(member, models=[member.models[newest]]) if isinstance(refitted, Failure) else refitted
            for member, refitted in zip(members, refit_members(members, pool, deadline), strict=True)
        ]


def with_models_by_weight(members: Sequence[Member]) -> list[Member]:
    """A light member's further folds would cost time at each prediction, and hardly move it.

    Each member goes on from the fold at which the one before stopped, so that all rows count alike.
    """
    kept, first = [], 0
    for member in members:
        count = min(len(member.models), math.ceil(_MODELS_FOR_ALL_WEIGHT * member.weight))
        models = [member.models[at % len(member.models)] for at in range(first, first + count)]
        kept.append(replace(member, models=models))
        first += count
    return kept


def refit_members(
    members: Sequence[Member], pool: Pool, deadline: float = math.inf
) -> list[Member | Failure]:
    """Each member with one model trained on all of the pool's rows, or why not. Earlier members go first."""
    outcomes: list[Member | Failure] = [Failure("timeout", "No time was left.")] * len(members)
    waiting, running = list(range(len(members))), 0
    while (waiting or running) and time.monotonic() < deadline:
        while waiting and pool.free:
            at, running = waiting.pop(0), running + 1
            seconds = 0.8 * (deadline - time.monotonic())
            pool.submit(at, Task(members[at].workflow, None, seconds, members[at].sample))
        for at, answer in pool.collect(deadline):
            outcomes[at] = (
                answer if isinstance(answer, Failure) else replace(members[at], models=[answer.model])
            )
            running -= 1
    return outcomes


def reinforce(members: Sequence[Member], costs: np.ndarray, pool: Pool, deadline: float) -> list[Member]:
    """Add models trained on all rows while time lasts. `costs` are the seconds of one fit of each member.

    A mean of n models with weight w adds w² / n to the ensemble's variance, so the next fit goes where that
    falls most for its cost.
    """
    members = [replace(member, models=list(member.models)) for member in members]
    weights, counts = np.array([m.weight for m in members]), np.array([len(m.models) for m in members])
    costs, added = _ON_ALL_ROWS * costs, np.zeros(len(members), int)
    while (left := deadline - time.monotonic()) > 0:
        worth = weights**2 / (counts * (counts + 1)) / costs**0.5 * (costs < left) * (added < _MOST_ADDED)
        if pool.free and worth.any():
            at = int(worth.argmax())
            counts[at], added[at] = counts[at] + 1, added[at] + 1
            member = members[at]
            pool.submit(at, Task(member.workflow, None, costs[at], member.sample, repeat=int(added[at])))
        elif pool.free == pool.size:
            break
        else:
            for at, answer in pool.collect(deadline):
                if not isinstance(answer, Failure):
                    members[at].models.append(answer.model)
    return members
