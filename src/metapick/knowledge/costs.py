"""How long one fit of each workflow will take: learned from earlier tables, corrected by this one's trials."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from metapick.knowledge.base import Knowledge
from metapick.learners.training import Shape
from metapick.learners.workflow import Workflow

# Powers of the rows, columns and classes. The fit leans to the first, and goes on by the second past all it knows.
_USUAL_POWERS = np.array([0.8, 0.5, 0.4])
_FAR_COLUMN_POWER = 0.8
_SECONDS_PER_CELL = 3e-6  # With no knowledge at all


def _sizes(rows: np.ndarray, columns: np.ndarray, classes: np.ndarray) -> np.ndarray:
    return np.log(np.stack([rows, columns, np.maximum(classes - 1, 1)], axis=-1).astype(float))


def predict_seconds(
    knowledge: Knowledge, task: str, workflows: Sequence[Workflow], shape: Shape
) -> np.ndarray:
    """For each workflow, a power law in rows, columns and classes, fitted mostly to tables of like size."""
    results = knowledge.results_for(task)
    if results.empty:
        return np.full(len(workflows), 0.02 + _SECONDS_PER_CELL * shape.rows * shape.columns)
    # A trial that was stopped would have taken longer, by an amount that nobody saw.
    results = results[results["state"].isin(["ok", "timeout"])]
    seconds = results["seconds"].clip(lower=1e-4) * np.where(results["state"] == "timeout", 3, 1)
    table = results.assign(seconds=np.log(seconds)).pivot(
        index="dataset", columns="workflow", values="seconds"
    )
    facts = knowledge.datasets.set_index("dataset").loc[table.index]
    known = _sizes(*(facts[name].to_numpy() for name in ("fit_rows", "fit_columns", "fit_classes")))
    wanted = _sizes(*np.array([shape.rows, shape.columns, shape.n_classes]))
    nearest = np.minimum(wanted, known.max(axis=0))
    offsets = known - nearest
    residuals = table.to_numpy() - (offsets @ _USUAL_POWERS)[:, None]
    weights = np.isfinite(residuals) / (1 + (offsets**2).sum(axis=1))[:, None]
    design = np.column_stack([np.ones(len(known)), offsets])
    normal = np.einsum("dw,di,dj->wij", weights, design, design) + np.diag([1e-9, 1, 1, 1])
    moments = (weights * np.nan_to_num(residuals)).T @ design
    levels = pd.Series(np.linalg.solve(normal, moments[:, :, None])[:, 0, 0], table.columns)
    # A workflow that is new counts as a typical one of its learner.
    by_learner = levels.groupby(levels.index.str.extract(r"(?:\w+\+)?(\w+)", expand=False)).median()
    logs = np.array([levels.get(w.name, by_learner.get(w.learner, levels.median())) for w in workflows])
    powers = np.array([[w.traits.growth, _FAR_COLUMN_POWER, 1.0] for w in workflows]).reshape(-1, 3)
    return np.exp(logs + powers @ (wanted - nearest))


class Costs:
    """Predicted seconds per fold. A surprise in one workflow moves its learner's most, and all a little."""

    def __init__(self, workflows: Sequence[Workflow], predicted: np.ndarray) -> None:
        self._predicted = predicted
        self._learners = pd.factorize(np.array([workflow.learner for workflow in workflows]))[0]
        self._surprises = np.full(len(predicted), np.nan)

    def observe(self, at: int, seconds: float, *, at_least: bool = False) -> None:
        """`at_least` is for a fit that was stopped, which says something only if it ran longer than thought."""
        if not at_least or seconds > self.seconds[at]:
            self._surprises[at] = np.log(max(seconds, 1e-4) / self._predicted[at])

    @property
    def seconds(self) -> np.ndarray:
        seen = ~np.isnan(self._surprises)
        learners, surprises = self._learners[seen], self._surprises[seen]
        overall = surprises.sum() / (len(surprises) + 1.5)
        size = len(self._learners)
        own = np.bincount(learners, surprises - overall, size) / (np.bincount(learners, minlength=size) + 0.5)
        return self._predicted * np.exp(overall + own[self._learners])
