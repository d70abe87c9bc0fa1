"""What the trials on one table showed, in the form that a knowledge base takes in."""

from dataclasses import dataclass, field

import numpy as np
import pandas as pd

from metapick.data.archive import stored
from metapick.knowledge.base import Knowledge
from metapick.metafeatures.profile import profile_table
from metapick.metrics import METRICS
from metapick.trials.problem import Problem
from metapick.trials.trial import Trial


@stored("findings")
@dataclass
class Findings:
    """`facts` is the table's shape and meta-features. A row holds workflow, metric, score, seconds and state."""

    task: str
    facts: dict[str, float]
    rows: list[tuple[str, str, float, float, str]] = field(default_factory=list)

    @classmethod
    def about(cls, problem: Problem) -> Findings:
        shape, truth, task = problem.shape, problem.truth, problem.target.task
        losses = [metric for metric in METRICS[task].values() if metric.lower_is_better]
        facts = {
            "rows": len(problem.y),
            "columns": problem.X.shape[1],
            **profile_table(problem.X, problem.levels, problem.y, problem.n_classes),
            "fit_rows": shape.rows,
            "fit_columns": shape.columns,
            "fit_classes": shape.n_classes,
            **{f"constant_{metric.name}": metric.score(truth, truth.constant()) for metric in losses},
        }
        return cls(task, facts)

    def add(self, problem: Problem, trial: Trial) -> None:
        """Score a trial by every built-in metric. Its seconds are those of one fold."""
        finished = trial.state == "ok"
        seconds = trial.seconds / (len(problem.folds) if finished else 1)
        for metric in METRICS[self.task].values():
            score = metric.score(problem.truth, trial.predictions) if finished else np.nan
            self.rows.append((trial.workflow.name, metric.name, score, seconds, trial.state))

    def as_knowledge(self, name: str, family: str | None = None) -> Knowledge:
        results = pd.DataFrame(self.rows, columns=["workflow", "metric", "score", "seconds", "state"])
        results.insert(0, "dataset", name)
        dataset = {"dataset": name, "task": self.task, "family": family or name, **self.facts}
        return Knowledge(results.assign(family=family or name), pd.DataFrame([dataset]))
