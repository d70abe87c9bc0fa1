"""What experience says about this table: which workflow to try next, and how long it will take."""

from collections.abc import Sequence

import numpy as np

from metapick.knowledge.base import Knowledge
from metapick.knowledge.costs import Costs, predict_seconds
from metapick.learners.workflow import Workflow
from metapick.metrics import Metric, resolve_metric
from metapick.ranking.belief import feature_gaps
from metapick.ranking.rankers import make_ranker
from metapick.ranking.results import Results, score_of_loss
from metapick.ranking.table import results_of
from metapick.search.evidence import Experience
from metapick.search.pacing import Pacing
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

    def __init__(
        self,
        problem: Problem,
        workflows: Sequence[Workflow],
        knowledge: Knowledge,
        metric: Metric,
        ranker: str,
        power: float,
        features: dict[str, float],
    ) -> None:
        self.workflows, self._problem, task = workflows, problem, problem.target.task
        self._places = {workflow.name: at for at, workflow in enumerate(workflows)}
        self._metric = resolve_metric(metric.nearest, task)
        self._constant = self._metric.score(problem.truth, problem.truth.constant())
        results = results_of(knowledge.results_for(task, metric.nearest), features=knowledge.features)
        self.experience = Experience(ranker, len(results.datasets), _nearest(results, features))
        self._ranker = make_ranker(
            ranker,
            results.on_workflows(list(self._places)),
            power=power,
            seed=problem.seed,
            features=features,
        )
        self._costs = Costs(workflows, predict_seconds(knowledge, task, workflows, problem.shape))

    def next_attempt(self, pacing: Pacing) -> Attempt | None:
        costs = self._costs.seconds
        self._ranker.expect(costs)
        for allowed in pacing.masks(costs):
            if (name := self._ranker.ask(allowed)) is not None:
                at = self._places[name]
                return pacing.attempt(self.workflows[at], max(1, int(pacing.samples(costs)[at])))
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
            self.learn_time(Attempt(trial.workflow, rows=trial.rows), 2 * trial.seconds, at_least=True)

    def learn_time(self, attempt: Attempt, seconds: float, *, at_least: bool) -> None:
        if (at := self._places.get(attempt.workflow.name)) is not None:
            whole = self._problem.shape.rows / (attempt.rows or self._problem.shape.rows)
            self._costs.observe(at, seconds * whole, at_least=at_least)
