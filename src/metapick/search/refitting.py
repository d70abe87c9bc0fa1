"""Training the chosen workflows again, on all rows."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from metapick.search.model import Member
from metapick.trials.folds import Task
from metapick.trials.pool import Failure, Pool

_ON_ALL_ROWS = 1.15  # The time of a fit on all rows, beside that of a fold
_MOST_ADDED = 2
_LEAST_SHARE, _MOST_SHARE = 0.2, 0.35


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


def seconds_to_reinforce(leader_seconds: float, budget: float) -> float:
    """What to keep back for `reinforce`: nothing if the leader's fit would not fit in a fair share."""
    needed = 1.1 * _ON_ALL_ROWS * leader_seconds
    return max(needed, _LEAST_SHARE * budget) if needed < _MOST_SHARE * budget else 0.0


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
