"""The search itself: start what the adviser names while workers are free, until time or trials run out."""

import math
import time
from collections import deque
from collections.abc import Callable

from metapick.search.advice import Adviser
from metapick.search.evidence import BLOCKS, RIVALS
from metapick.search.pacing import Pacing
from metapick.search.plan import Plan
from metapick.search.progress import progress_bar
from metapick.search.record import Record
from metapick.search.refitting import SAVED_BYTES_PER_SECOND, LastFits
from metapick.search.variations import Variations
from metapick.trials.evaluator import Attempt, Evaluator
from metapick.trials.pool import Pool
from metapick.trials.trial import Trial

# Without a budget, this many trials are under way whatever the number of workers, so that runs repeat.
_TRIALS_AHEAD = 3
_BLENDED_CELLS_PER_SECOND = 3e6


class Search:
    """The user's own workflows come first. `max_trials` counts those that a journal brought along too."""

    def __init__(self, record: Record, adviser: Adviser, pool: Pool, plan: Plan, last_fits: LastFits) -> None:
        problem, done = record.problem, {trial.workflow.name for trial in record.trials}
        self._record, self._adviser, self._plan, self._last_fits = record, adviser, plan, last_fits
        self._deadline = deadline = last_fits.trials_end
        self._timed = math.isfinite(deadline)
        self._own = deque(workflow for workflow in plan.own if workflow.name not in done)
        self._trials_left = plan.max_trials - len(record.trials)
        self._pacing = Pacing(problem, plan.workflows, deadline, pool.size)
        self._variations = Variations(record, plan)
        self._evaluator = Evaluator(problem, pool, self._review)
        for trial in record.trials:
            adviser.learn(trial, timed=self._timed)

    def run(self) -> None:
        try:
            with progress_bar(
                self._record, self._deadline, self._plan.max_trials, self._plan.progress
            ) as redraw:
                self._race(redraw) if self._timed else self._walk(redraw)
        finally:
            for trial in self._evaluator.abandon("The search ended before its last fold."):
                self._record.add(trial)

    def _race(self, on_step: Callable[[], None]) -> None:
        while True:
            end = self._deadline - self._seconds_to_wrap_up()
            if time.monotonic() >= end:
                return
            # New trials are paced to leave this time, but none under way is cut off for it.
            self._pacing.deadline = end - self._seconds_kept_back()
            while self._pacing.seconds_left > 0 and self._evaluator.has_room and self._start_next():
                pass
            if not self._evaluator.attempts:
                return
            for trial in self._evaluator.advance(end):
                self._take(trial)
            on_step()

    def _walk(self, on_step: Callable[[], None]) -> None:
        """Results are taken in the order in which their trials began, however the workers fare."""
        begun: deque[str] = deque()
        ended: dict[str, Trial] = {}
        while True:
            while len(begun) < _TRIALS_AHEAD and (attempt := self._start_next()):
                begun.append(attempt.workflow.name)
            if not begun:
                return
            while begun[0] not in ended:
                ended.update({trial.workflow.name: trial for trial in self._evaluator.advance()})
                on_step()
            self._take(ended.pop(begun.popleft()))

    def _start_next(self) -> Attempt | None:
        if self._trials_left <= 0:
            return None
        if attempt := self._next_attempt():
            self._trials_left -= 1
            self._evaluator.start(attempt)
        return attempt

    def _next_attempt(self) -> Attempt | None:
        if self._own:
            return self._pacing.own_attempt(self._own.popleft())
        listed, varied = self._adviser.next_attempt, self._variations.next_attempt
        first, second = (varied, listed) if self._variations.are_due else (listed, varied)
        return first(self._pacing) or second(self._pacing)

    def _review(self, attempt: Attempt) -> str | None:
        if not self._timed:
            return None
        first = attempt.results[0]
        self._adviser.learn_time(attempt, first.seconds * (1 + first.cut_short), at_least=first.cut_short)
        if len(self._record.problem.folds) == 1:
            return None
        if not self._pacing.can_finish(attempt):
            return "Its other folds would not have ended in time."
        own = attempt.workflow.label is not None
        if not own and self._pacing.is_costly(attempt) and self._record.is_poor(first.predictions):
            self._adviser.learn_poor_fold(attempt)
            return "Its first fold was poor."
        # A fold that hangs later on must not hold every worker to the end either.
        attempt.limit = min(attempt.limit, 8 * first.seconds + 0.5 + 2 * attempt.workflow.traits.startup)
        attempt.seconds = min(attempt.seconds, 0.6 * attempt.limit)
        return None

    def _take(self, trial: Trial) -> None:
        self._record.add(trial)
        self._adviser.learn(trial, timed=self._timed)

    def _seconds_kept_back(self) -> float:
        finished = self._record.finished
        return self._last_fits.seconds_kept_back(finished[0]) if finished and not self._own else 0.0

    def _seconds_to_wrap_up(self) -> float:
        """For choosing the weights, estimating their score, and saving the model."""
        truth = self._record.problem.truth
        blending = len(truth.y) * max(1, truth.n_classes) / _BLENDED_CELLS_PER_SECOND
        leaders = sum(trial.size for trial in self._record.finished[:12])
        return (
            0.12
            + blending
            + (2 * BLOCKS + RIVALS + 6) * self._record.scoring_seconds
            + leaders / SAVED_BYTES_PER_SECOND
        )
