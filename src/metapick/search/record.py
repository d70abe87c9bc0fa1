"""The trials of a search so far, their scores, and the best blend of them."""

import time
from collections.abc import Sequence

import numpy as np
import pandas as pd

from metapick.errors import InputError
from metapick.knowledge.records import Findings
from metapick.metrics import oriented
from metapick.search.ensemble import Blend, blend_of, choose_weights, row_values, smooth_loss
from metapick.search.plan import Plan
from metapick.trials.calibration import best_power, sharpen
from metapick.trials.problem import Problem
from metapick.trials.trial import Trial

_MOST_MODEL_BYTES = 400e6
# A first fold is poor if it is this much worse than the leader's, and does not help it as a small part.
_POOR_RATIO, _SMALL_PART = 1.05, 0.15


class Record:
    """Starts with the trials in the plan's journal."""

    def __init__(self, problem: Problem, plan: Plan) -> None:
        self.problem, self.metric = problem, oriented(plan.metric, problem.truth)
        self._journal = journal = plan.journal
        self._catalogue = {workflow.name for workflow in plan.workflows}
        self.trials: list[Trial] = []
        self.findings = Findings.about(problem)
        self.scoring_seconds = 0.0
        self._scores: dict[str, float] = {}
        self._earlier_weights = journal and journal.read("weights")
        for trial in journal.trials() if journal else ():
            if plan.wants(trial.workflow) and not (plan.latency_ms and np.isnan(trial.latency)):
                self._keep(trial)
        self._started = time.monotonic() - max((trial.ended for trial in self.trials), default=0.0)

    def add(self, trial: Trial) -> None:
        trial.number = max((other.number for other in self.trials), default=0) + 1
        trial.ended = time.monotonic() - self._started
        # Only a result is final. With more time, a trial that was stopped deserves another turn.
        if self._journal and trial.state == "ok":
            self._journal.add(trial)
        self._keep(trial)

    def _keep(self, trial: Trial) -> None:
        if trial.state == "ok":
            started = time.monotonic()
            try:
                self._scores[trial.workflow.name] = self.metric.score(self.problem.truth, trial.predictions)
            except InputError as error:  # Such as a deviance, for a negative prediction
                trial.state, trial.message, trial.models = "failed", str(error), []
            self.scoring_seconds = time.monotonic() - started
        # Other tables can use only what the catalogue's workflows did, and on all rows.
        if trial.state == "ok" and trial.sample is None and trial.workflow.name in self._catalogue:
            self.findings.add(self.problem, trial)
        self.trials.append(trial)
        for worst in reversed(self.finished[10:]):
            if self.model_bytes <= _MOST_MODEL_BYTES:
                break
            if worst.workflow.name not in (self._earlier_weights or ()):
                worst.models = []

    def keep_only(self, kept: Sequence[Trial]) -> None:
        """The others stay on the leaderboard, but lose their models."""
        names = {trial.workflow.name for trial in kept}
        for trial in self.trials:
            trial.models = trial.models if trial.workflow.name in names else []

    def score_of(self, trial: Trial) -> float:
        return self._scores[trial.workflow.name] if trial.state == "ok" else np.nan

    def _by_score(self, trials: list[Trial]) -> list[Trial]:
        return sorted(trials, key=lambda trial: (trial.state != "ok", self.metric.loss(self.score_of(trial))))

    @property
    def finished(self) -> list[Trial]:
        """The trials that have models, best first."""
        return self._by_score([trial for trial in self.trials if trial.models])

    @property
    def model_bytes(self) -> int:
        return sum(trial.size for trial in self.trials if trial.models)

    def is_poor(self, first_fold: np.ndarray) -> bool:
        """Whether these predictions for the first fold show that the other folds would be wasted."""
        if len(finished := self.finished) < 3:
            return False
        truth = self.problem.truth_of(self.problem.folds[0].valid)
        if truth.n_classes > 1:
            first_fold = sharpen(first_fold, best_power(truth, first_fold))
        leaders = [row_values(truth, trial.predictions[: len(first_fold)]) for trial in finished[:3]]
        leader, new, loss = (
            np.mean(leaders, axis=0),
            row_values(truth, first_fold),
            smooth_loss(self.metric, truth),
        )
        mixed = leader + _SMALL_PART * (new - leader)
        bar = truth.mean(loss(leader))
        return truth.mean(loss(new)) > _POOR_RATIO * bar and truth.mean(loss(mixed)) > bar

    def best_blend(self, ensemble: bool) -> Blend:
        """Never worse in validation than the blend that the journal ended on."""
        finished, truth = self.finished, self.problem.truth
        # One workflow leads the ensemble in accuracy and its like by luck, and does worse on new rows.
        coarse = truth.n_classes and self.metric.origin == "built in" and not self.metric.lower_is_better
        options = [] if ensemble and coarse else [{finished[0].workflow.name: 1.0}]
        if ensemble:
            options.insert(0, choose_weights(finished, truth, self.metric))
            if self._earlier_weights and self._earlier_weights.keys() <= {t.workflow.name for t in finished}:
                options.append(self._earlier_weights)
        blends = [blend_of(weights, finished, truth, self.metric) for weights in options]
        best = min(blends, key=lambda blend: self.metric.loss(blend.score))
        if self._journal:
            self._journal.write("weights", best.weights)
        return best

    def leaderboard(self, blend: Blend) -> pd.DataFrame:
        rows = [
            {
                "workflow": trial.workflow.name,
                "score": self.score_of(trial),
                "seconds": trial.seconds,
                "state": trial.state,
                "weight": blend.weights.get(trial.workflow.name, 0.0) if trial.state == "ok" else 0.0,
                "flattered": bool(trial.tuned),
                "order": trial.number,
                "ended": trial.ended,
                "note": _note(trial),
            }
            for trial in self._by_score(self.trials)
        ]
        return pd.DataFrame(rows)


def _note(trial: Trial) -> str:
    remarks = [trial.message, f"On a sample of {trial.sample}." if trial.sample else ""]
    return " ".join(filter(None, [*remarks, "Hurried by the budget." if trial.cut_short else ""]))
