"""Turns the trials on one table into rows of a knowledge base."""

import numpy as np
import pandas as pd

from metapick.knowledge.base import Knowledge
from metapick.metafeatures.profile import profile_table
from metapick.metrics import METRICS
from metapick.trials.problem import Problem
from metapick.trials.trial import Trial


def describe(problem: Problem) -> dict[str, float]:
    """The shape of one fit, and the table's meta-features."""
    shape = problem.shape
    features = profile_table(problem.X, problem.levels, problem.y, problem.n_classes)
    return {**features, "fit_rows": shape.rows, "fit_columns": shape.columns, "fit_classes": shape.n_classes}


def knowledge_of(name: str, family: str, problem: Problem, trials: list[Trial]) -> Knowledge:
    """A row per trial and metric. Seconds are those of one fold: the mean, or the one that failed."""
    task, rows = problem.target.task, []
    for trial in trials:
        seconds = trial.seconds / (len(problem.folds) if trial.state == "ok" else 1)
        for metric in METRICS[task].values():
            score = np.nan if trial.predictions is None else metric.score(problem.truth, trial.predictions)
            rows.append((name, trial.workflow.name, metric.name, score, seconds, trial.state, family))
    results = pd.DataFrame(
        rows, columns=["dataset", "workflow", "metric", "score", "seconds", "state", "family"]
    )
    facts = {
        "dataset": name,
        "task": task,
        "family": family,
        "rows": len(problem.y),
        "columns": problem.X.shape[1],
    }
    constant = problem.truth.constant()
    losses = {
        f"constant_{m.name}": m.score(problem.truth, constant)
        for m in METRICS[task].values()
        if m.lower_is_better
    }
    return Knowledge(results, pd.DataFrame([{**facts, **describe(problem), **losses}]))
