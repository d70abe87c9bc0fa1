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


class RunTimes:
    """For each workflow, a power law in rows, columns and classes, fitted mostly to tables of like size."""

    def __init__(self, knowledge: Knowledge, task: str) -> None:
        results = knowledge.results_for(task)
        rows, datasets = pd.factorize(results["dataset"])
        columns, self._names = pd.factorize(results["workflow"])
        # A trial that was stopped would have taken longer, by an amount that nobody saw.
        factors = results["state"].map({"ok": 1.0, "timeout": 3.0}).to_numpy(float)
        self._logs = np.full((len(datasets), len(self._names)), np.nan)
        self._logs[rows, columns] = np.log(np.maximum(results["seconds"].to_numpy(float), 1e-4) * factors)
        facts = knowledge.datasets.set_index("dataset").loc[datasets]
        self._sizes = _sizes(*(facts[name].to_numpy() for name in ("fit_rows", "fit_columns", "fit_classes")))

    def predict(self, workflows: Sequence[Workflow], shape: Shape) -> np.ndarray:
        """The seconds of one fit on a table of this shape."""
        if not np.isfinite(self._logs).any():
            return np.full(len(workflows), 0.02 + _SECONDS_PER_CELL * shape.rows * shape.columns)
        wanted = _sizes(*np.array([shape.rows, shape.columns, shape.n_classes]))
        nearest = np.minimum(wanted, self._sizes.max(axis=0))
        offsets = self._sizes - nearest
        residuals = self._logs - (offsets @ _USUAL_POWERS)[:, None]
        weights = np.isfinite(residuals) / (1 + (offsets**2).sum(axis=1))[:, None]
        design = np.column_stack([np.ones(len(offsets)), offsets])
        normal = np.einsum("dw,di,dj->wij", weights, design, design) + np.diag([1e-9, 1, 1, 1])
        levels = np.linalg.solve(normal, ((weights * np.nan_to_num(residuals)).T @ design)[:, :, None])[
            :, 0, 0
        ]
        known = {
            name: level
            for name, level, seen in zip(self._names, levels, weights.any(axis=0), strict=True)
            if seen
        }
        logs = [known[w.name] if w.name in known else _typical(known, w.learner) for w in workflows]
        powers = np.array([[w.traits.growth, _FAR_COLUMN_POWER, 1.0] for w in workflows]).reshape(-1, 3)
        return np.exp(logs + powers @ (wanted - nearest))


def _typical(levels: dict[str, float], learner: str) -> float:
    """What stands in for a workflow that was never timed: its learner's median, or else that of all."""
    return float(
        np.median([level for name, level in levels.items() if learner in name] or list(levels.values()))
    )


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
