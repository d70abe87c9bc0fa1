"""Training the chosen workflows once more, on all rows."""

import math
import time
from collections.abc import Sequence
from dataclasses import replace

from metapick.search.model import Member
from metapick.trials.folds import Task
from metapick.trials.pool import Failure, Pool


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
