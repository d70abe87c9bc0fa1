"""Spreads the folds of several trials over a pool of workers, and gathers them into trials again."""

import math
import time
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field

from metapick.learners.workflow import Workflow
from metapick.trials.folds import FoldResult, Selection, Task
from metapick.trials.pool import Pool
from metapick.trials.problem import Problem
from metapick.trials.sampling import Sample
from metapick.trials.trial import Trial
from metapick.trials.worker import Failure


@dataclass(eq=False)
class Attempt:
    """A trial under way. Each fold may take `seconds` if it can stop early, and is killed at `limit`."""

    workflow: Workflow
    seconds: float = math.inf
    limit: float = math.inf
    sample: Sample | None = None
    results: dict[int, FoldResult] = field(default_factory=dict)
    began: float = field(default_factory=time.monotonic)


class Evaluator:
    """A trial's first fold runs alone, so a workflow that hangs holds one worker and no more.

    `review` then sees the attempt. It may change its limits, or give a reason to cancel it.
    """

    def __init__(
        self, problem: Problem, pool: Pool, review: Callable[[Attempt], str | None] = lambda _: None
    ) -> None:
        self.problem, self._pool, self._review = problem, pool, review
        self.attempts: list[Attempt] = []
        self._waiting: deque[tuple[Attempt, int]] = deque()
        self._selections: dict[tuple[str | None, Sample | None, int], Selection | None] = {}

    @property
    def has_room(self) -> bool:
        return self._pool.free > len(self._waiting)

    def start(self, attempt: Attempt) -> None:
        self.attempts.append(attempt)
        self._waiting.append((attempt, 0))
        self._dispatch(math.inf)

    def advance(self, until: float = math.inf) -> list[Trial]:
        """Wait a moment, but not past `until`, and return the trials that ended."""
        trials = [self._take(attempt, fold, answer) for (attempt, fold), answer in self._pool.collect(until)]
        self._dispatch(until)
        return [trial for trial in trials if trial]

    def abandon(self, reason: str) -> list[Trial]:
        """End all attempts. Their finished folds are dropped: scores compare only on the same rows."""
        now = time.monotonic()
        return [
            self._end(attempt, "cancelled", reason, 0.0 if attempt.results else now - attempt.began)
            for attempt in list(self.attempts)
        ]

    def _dispatch(self, until: float) -> None:
        while self._waiting and self._pool.free:
            attempt, fold = self._waiting.popleft()
            # Folds that wait must share the time that is left, so that a last trial can still end.
            turns = 1 + sum(other is attempt for other, _ in self._waiting) // self._pool.size
            seconds = min(attempt.seconds, 0.8 * (until - time.monotonic()) / turns)
            selection = self._selections.get((attempt.workflow.selector, attempt.sample, fold))
            task = Task(attempt.workflow, fold, seconds, attempt.sample, selection)
            self._pool.submit((attempt, fold), task, attempt.limit)

    def _take(self, attempt: Attempt, fold: int, answer: FoldResult | Failure) -> Trial | None:
        if attempt not in self.attempts:
            return None
        if isinstance(answer, Failure):
            return self._end(attempt, answer.state, answer.message, answer.seconds)
        attempt.results[fold] = answer
        self._selections[attempt.workflow.selector, attempt.sample, fold] = answer.selection
        folds = range(len(self.problem.folds))
        if fold == 0:
            if reason := self._review(attempt):
                return self._end(attempt, "cancelled", reason)
            self._waiting.extend((attempt, at) for at in folds[1:])
        if len(attempt.results) < len(folds):
            return None
        self.attempts.remove(attempt)
        return Trial.of(self.problem, attempt.workflow, [attempt.results[at] for at in folds], attempt.sample)

    def _end(self, attempt: Attempt, state: str, message: str, seconds: float = 0.0) -> Trial:
        self.attempts.remove(attempt)
        self._waiting = deque(waiting for waiting in self._waiting if waiting[0] is not attempt)
        self._pool.cancel(lambda ticket: ticket[0] is attempt)
        seconds += sum(result.seconds for result in attempt.results.values())
        return Trial(attempt.workflow, state, seconds, message, sample=attempt.sample)
