"""The out-of-fold predictions that `metapick knowledge build` keeps, and searches replayed on them."""

from collections import deque
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from metapick import AutoClassifier
from metapick.knowledge.builder import find_tables, problem_of
from metapick.knowledge.costs import RunTimes
from metapick.metrics import resolve_metric
from metapick.search.advice import Adviser
from metapick.search.evidence import blocks_of, unseen_predictions
from metapick.search.pacing import Offer, affordable_folds, typical_seconds
from metapick.search.plan import Plan
from metapick.trials.journal import Journal
from metapick.trials.problem import Problem
from metapick.trials.trial import Trial

CORES, FITTING_SHARE = 2, 0.8
# This share of the constant model's error is added to each, or tables that are nearly solved would rule a mean.
FLOOR = 0.02


@dataclass
class Table:
    name: str
    family: str
    problem: Problem
    trials: dict[str, Trial]

    @cached_property
    def metric(self):
        return resolve_metric(None, self.problem.target.task)

    def finished(self, names):
        return [
            self.trials[name] for name in names if name in self.trials and self.trials[name].state == "ok"
        ]

    def error_of(self, names):
        """Of their ensemble, on rows that neither its weights nor early stopping were chosen on."""
        truth, blocks = self.problem.truth, blocks_of(self.problem, False)
        predictions, _ = unseen_predictions(self.problem, self.finished(names), self.metric, True, blocks)
        return self.metric.score(truth, predictions) + FLOOR * self.metric.score(truth, truth.constant())


def stored_tables(folder, built):
    for source in find_tables(folder):
        if (journal := Journal(built / "trials" / source.name)).trial_files():
            journal.join(problem := problem_of(source), "knowledge")
            trials = {trial.workflow.name: trial for trial in journal.trials()}
            yield Table(source.name, source.family or source.name, problem, trials)


@dataclass
class _Allowance:
    """Stands in for a search's pacing, with stored seconds for its clock. Nothing is hurried or sampled."""

    seconds: float

    def offer(self, costs):
        return Offer(np.zeros(len(costs)), costs, [costs < self.seconds])

    def attempt(self, at, _):
        return at


def replayed_search(table, knowledge, names, budget):
    """Which of the named workflows a search would finish, with no knowledge of the table's family."""
    task, facts = table.problem.target.task, knowledge.features.set_index("dataset").loc[table.name]
    trials = [trial for name, trial in table.trials.items() if name in names]
    plan = Plan.of(AutoClassifier(knowledge=knowledge.without([table.family])), task)
    plan = replace(plan, workflows=[trial.workflow for trial in trials])
    run_times = RunTimes(plan.knowledge, task)
    adviser = Adviser(table.problem, plan, facts.drop(["task", "family"]).to_dict(), run_times)
    typical = typical_seconds(run_times, table.problem.shape)
    folds = affordable_folds(budget, CORES, typical, len(table.problem.y))
    left, running, tried = _Allowance(FITTING_SHARE * CORES * budget / folds), deque(), []
    while (at := adviser.next_attempt(left)) is not None:
        trial = trials[at]
        seconds = trial.seconds / (len(table.problem.folds) if trial.state == "ok" else 1)
        adviser.learn_time(trial, seconds, at_least=trial.state != "ok")
        left.seconds -= seconds
        tried.append(trial.workflow.name)
        running.append(trial)
        if len(running) == CORES:
            adviser.learn(running.popleft(), timed=False)
    return tried
