"""What experience says about this table: which workflow to try next, and how long it will take."""

import numpy as np

from metapick.knowledge.costs import Costs, RunTimes
from metapick.metrics import Truth, resolve_metric
from metapick.ranking.belief import completed, feature_gaps
from metapick.ranking.rankers import make_ranker
from metapick.ranking.results import Results, score_of_loss
from metapick.ranking.table import results_of
from metapick.search.evidence import Experience
from metapick.search.pacing import Offer, Pacing
from metapick.search.plan import Plan
from metapick.trials.calibration import best_power, sharpen
from metapick.trials.evaluator import Attempt
from metapick.trials.problem import Problem
from metapick.trials.trial import Trial

_OPENERS = ("lightgbm", "network")
# Each trial is charged this share of a strong workflow's time on top of its own. By gain per second alone,
# dozens of quick, weak ones would go first, though their small gains do not add up.
_TOLL = 0.5
_WORST_LOG_ERROR, _LIKE_LENGTH, _OPENING_PRICE_POWER = 0.7, 0.5, 0.03


def _nearest(results: Results, features: dict[str, float]) -> list[str]:
    if not results.datasets:
        return []
    distances = np.abs(feature_gaps(results, features)).sum(axis=1)
    return [results.datasets[at] for at in np.argsort(distances, kind="stable")[:3]]


def _usual_errors(results: Results, log_rows: float) -> np.ndarray:
    """For each workflow, the logarithm of its error over the least, mostly on earlier tables of like length."""
    if "log_rows" not in results.feature_names or not results.scores.size:
        return np.zeros(len(results.workflows))
    errors = np.log(np.maximum(results.perfect_score - results.scores, 1e-4))
    errors = np.minimum(errors - np.fmin.reduce(errors, axis=1, keepdims=True), _WORST_LOG_ERROR)
    gaps = results.features[:, list(results.feature_names).index("log_rows")] - log_rows
    weights = 1 / (1 + (np.nan_to_num(gaps, nan=1.0) / _LIKE_LENGTH) ** 2) ** 2
    return weights @ completed(errors) / weights.sum()


class Adviser:
    """Joins a ranker, the knowledge that it reads, and the model of run times."""

    def __init__(self, problem: Problem, plan: Plan, features: dict[str, float], run_times: RunTimes) -> None:
        self._problem, task, nearest = problem, problem.target.task, plan.metric.nearest
        self._places = {workflow.name: at for at, workflow in enumerate(plan.workflows)}
        self._metric = resolve_metric(nearest, task)
        results = results_of(plan.knowledge.results_for(task, nearest), features=plan.knowledge.features)
        self.experience = Experience(plan.ranker, len(results.datasets), _nearest(results, features))
        results = results.on_workflows(list(self._places))
        self._ranker = make_ranker(
            plan.ranker, results, power=plan.power, seed=problem.seed, features=features
        )
        # `adaptive` would begin with whatever is quickest, but on a large table there may be no second turn.
        learners = np.array([workflow.learner for workflow in plan.workflows])
        self._openings = [learners == name for name in _OPENERS if plan.ranker == "adaptive"]
        self._errors = _usual_errors(results, features["log_rows"])
        self._first_folds: dict[str, float] = {}
        self._costs = Costs(plan.workflows, run_times.predict(plan.workflows, problem.shape))

    def next_attempt(self, pacing: Pacing) -> Attempt | None:
        if not self._places:
            return None
        offer = pacing.offer(self._costs.seconds)
        self._ranker.expect(offer.prices + _TOLL * np.quantile(offer.prices, 0.8))
        for allowed in (*self._opening(offer), *offer.masks):
            if (name := self._ranker.ask(allowed)) is not None:
                return pacing.attempt(self._places[name], offer)
        return None

    def _opening(self, offer: Offer) -> list[np.ndarray]:
        """While an opening learner is left, the mask of its most promising workflow."""
        if not self._openings or not (allowed := offer.masks[0] & self._openings.pop(0)).any():
            return []
        drawbacks = np.where(allowed, self._errors + _OPENING_PRICE_POWER * np.log(offer.prices), np.inf)
        return [drawbacks == drawbacks.min()]

    def learn(self, trial: Trial, *, timed: bool) -> None:
        """Take in a trial. Without `timed` its seconds are ignored, so that the clock decides nothing."""
        score = self._first_folds.get(trial.workflow.name, np.nan)
        if trial.state == "ok":
            score = self._score(self._problem.truth, trial.predictions)
        self._ranker.tell(trial.workflow.name, score, np.nan)
        if timed and trial.state == "timeout":
            self.learn_time(trial, 2 * trial.seconds, at_least=True)

    def learn_poor_fold(self, attempt: Attempt) -> None:
        """Its one score says more about its like than a failure would."""
        truth = self._problem.truth_of(self._problem.folds[0].valid)
        predictions = attempt.results[0].predictions
        if truth.n_classes > 1:
            predictions = sharpen(predictions, best_power(truth, predictions))
        self._first_folds[attempt.workflow.name] = self._score(truth, predictions)

    def _score(self, truth: Truth, predictions: np.ndarray) -> float:
        score = self._metric.score(truth, predictions)
        if self._metric.lower_is_better:
            return float(
                score_of_loss(np.asarray(score), np.asarray(self._metric.score(truth, truth.constant())))
            )
        return score

    def learn_time(self, run: Attempt | Trial, seconds: float, *, at_least: bool) -> None:
        if (at := self._places.get(run.workflow.name)) is not None:
            self._costs.observe(at, seconds / (run.sample.share if run.sample else 1), at_least=at_least)
