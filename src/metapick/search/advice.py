"""What experience says about this table: which workflow to try next, and how long it will take."""

from typing import Any

import numpy as np

from metapick.knowledge.costs import Costs, RunTimes
from metapick.metrics import resolve_metric
from metapick.ranking.belief import feature_gaps
from metapick.ranking.rankers import make_ranker
from metapick.ranking.results import Results, score_of_loss
from metapick.ranking.table import results_of
from metapick.search.evidence import Experience
from metapick.search.pacing import Pacing
from metapick.search.plan import Plan
from metapick.trials.evaluator import Attempt
from metapick.trials.problem import Problem
from metapick.trials.trial import Trial


def _nearest(results: Results, features: dict[str, float]) -> list[str]:
    if not results.datasets:
        return []
    distances = np.abs(feature_gaps(results, features)).sum(axis=1)
    return [results.datasets[at] for at in np.argsort(distances, kind="stable")[:3]]


class Adviser:
    """Joins a ranker, the knowledge that it reads, and the model of run times."""

    def __init__(self, problem: Problem, plan: Plan, features: dict[str, float], run_times: RunTimes) -> None:
        self._problem, task, nearest = problem, problem.target.task, plan.metric.nearest
        self._places = {workflow.name: at for at, workflow in enumerate(plan.workflows)}
        self._metric = resolve_metric(nearest, task)
        self._constant = self._metric.score(problem.truth, problem.truth.constant())
        results = results_of(plan.knowledge.results_for(task, nearest), features=plan.knowledge.features)
        self.experience = Experience(plan.ranker, len(results.datasets), _nearest(results, features))
        results = results.on_workflows(list(self._places))
        self._ranker = make_ranker(
            plan.ranker, results, power=plan.power, seed=problem.seed, features=features
        )
        # `adaptive` would begin with whatever is quickest, but on a large table there may be no second turn.
        self._opening: Any = np.array(
            [w.learner == "lightgbm" and plan.ranker == "adaptive" for w in plan.workflows], bool
        )
        self._costs = Costs(plan.workflows, run_times.predict(plan.workflows, problem.shape))

    def next_attempt(self, pacing: Pacing) -> Attempt | None:
        offer = pacing.offer(self._costs.seconds)
        self._ranker.expect(offer.prices)
        masks, self._opening = [offer.masks[0] & self._opening, *offer.masks], np.False_
        for allowed in masks:
            if (name := self._ranker.ask(allowed)) is not None:
                return pacing.attempt(self._places[name], offer)
        return None

    def learn(self, trial: Trial, *, timed: bool) -> None:
        """Take in a trial. Without `timed` its seconds are ignored, so that the clock decides nothing."""
        score = np.nan
        if trial.state == "ok":
            score = self._metric.score(self._problem.truth, trial.predictions)
            if self._metric.lower_is_better:
                score = float(score_of_loss(np.asarray(score), np.asarray(self._constant)))
        self._ranker.tell(trial.workflow.name, score, np.nan)
        if timed and trial.state == "timeout":
            self.learn_time(trial, 2 * trial.seconds, at_least=True)

    def learn_time(self, run: Attempt | Trial, seconds: float, *, at_least: bool) -> None:
        if (at := self._places.get(run.workflow.name)) is not None:
            self._costs.observe(at, seconds / (run.sample.share if run.sample else 1), at_least=at_least)
