"""Local search: variations on the workflows that carry the ensemble, for when the catalogue has little left."""

from collections.abc import Iterator

import numpy as np

from metapick.learners.spaces import SPACES, canonical_name, more_patient, neighbour, relative_cost
from metapick.learners.workflow import Workflow
from metapick.search.ensemble import choose_weights
from metapick.search.pacing import Pacing
from metapick.search.plan import Plan
from metapick.search.record import Record
from metapick.trials.evaluator import Attempt
from metapick.trials.trial import Trial

# By then the ranker has named nearly all that will join the ensemble.
_CATALOGUE_FIRST = 24
# Few validation rows cannot tell many near-twins apart, and the luckiest would win.
_ROWS_PER_VARIATION = 20
_TRIALS_PER_REVIEW = 4
_DRAWS = 30
_PATIENT_WEIGHT = 0.1


class Variations:
    def __init__(self, record: Record, plan: Plan) -> None:
        self._record, self._plan = record, plan
        self._rng = np.random.default_rng(record.problem.seed)
        self._listed = {workflow.name for workflow in plan.workflows + plan.own}
        known = plan.workflows + [trial.workflow for trial in record.trials]
        self._known = {canonical_name(workflow) for workflow in known if workflow.label is None}
        self._begun = sum(trial.workflow.name not in self._listed for trial in record.trials)
        self._parents: list[tuple[Trial, float]] = []
        self._reviewed_at = -_TRIALS_PER_REVIEW

    @property
    def are_due(self) -> bool:
        """Once the catalogue has had its start, the two take turns."""
        listed = sum(trial.workflow.name in self._listed for trial in self._record.trials)
        return listed - _CATALOGUE_FIRST > self._begun

    def next_attempt(self, pacing: Pacing) -> Attempt | None:
        problem = self._record.problem
        if not self._plan.varies or self._begun >= len(problem.validation_rows) // _ROWS_PER_VARIATION:
            return None
        for parent, workflow in self._proposals():
            if workflow.name in self._known or not self._plan.scope.admits(workflow):
                continue
            seconds = parent.seconds / len(problem.folds) * relative_cost(workflow, parent.workflow)
            if attempt := pacing.unhurried_attempt(workflow, seconds, parent.sample):
                self._known.add(workflow.name)
                self._begun += 1
                return attempt
        return None

    def _proposals(self) -> Iterator[tuple[Trial, Workflow]]:
        """More patience is the surest gain, so the heavy members get it before any setting is moved."""
        self._review()
        for parent, weight in self._parents:
            if weight >= _PATIENT_WEIGHT:
                yield parent, more_patient(parent.workflow)
        weights = np.array([weight for _, weight in self._parents])
        for at in self._rng.choice(len(weights), _DRAWS, p=weights / weights.sum()) if self._parents else ():
            parent = self._parents[at][0]
            yield parent, neighbour(parent.workflow, self._rng)

    def _review(self) -> None:
        record = self._record
        if len(record.trials) - self._reviewed_at < _TRIALS_PER_REVIEW or not (finished := record.finished):
            return
        self._reviewed_at = len(record.trials)
        weights = choose_weights(finished, record.problem.truth, record.metric)
        parents = [
            (trial, weights[trial.workflow.name])
            for trial in finished
            if trial.workflow.name in weights
            and trial.workflow.learner in SPACES
            and not trial.workflow.label
        ]
        self._parents = sorted(parents, key=lambda parent: -parent[1])
