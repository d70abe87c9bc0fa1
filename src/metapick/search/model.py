"""What a search leaves: a weighted ensemble of fold models, with the schema that feeds it."""

from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass
from typing import Any

import numpy as np

from metapick.data.archive import stored
from metapick.data.frames import as_table
from metapick.data.schema import Schema
from metapick.data.target import Target
from metapick.data.views import View
from metapick.learners.workflow import Workflow
from metapick.metrics import decisions
from metapick.search.intervals import ErrorBands
from metapick.search.reference import Reference
from metapick.trials.calibration import sharpen
from metapick.trials.cores import one_native_thread, usable_cores
from metapick.trials.folds import FoldModel
from metapick.trials.sampling import Sample
from metapick.trials.trial import Trial

_ROWS_FOR_THREADS = 1000
_CELLS_PER_PART = 2**19


@stored("member")
@dataclass
class Member:
    workflow: Workflow  # With the settings that validation chose, so that it can be trained without any
    weight: float
    power: float
    models: list[FoldModel]
    sample: Sample | None = None

    @classmethod
    def of(cls, trial: Trial, weight: float) -> Member:
        return cls(trial.workflow.with_settings(trial.tuned), weight, trial.power, trial.models, trial.sample)


@stored("table model")
@dataclass
class TableModel:
    schema: Schema
    target: Target
    members: list[Member]
    power: float
    tilt: np.ndarray | None
    errors: ErrorBands | None  # For regression
    reference: Reference
    root: int = 1  # Of the probabilities, whose mean is taken

    def respond(self, X: Any, n_jobs: int | None = None) -> np.ndarray:
        """A number per row, or a probability per class."""
        return self.respond_to_features(
            self.schema.encode(X), self._as_fitted(X) if self.takes_table else None, n_jobs
        )

    def _as_fitted(self, X: Any) -> Any:
        """The table with each column under the name that it had at fit."""
        if isinstance(table := as_table(X), np.ndarray) or not self.schema.named:
            return table
        found = zip(table.columns[self.schema.locate(table.columns.tolist())], self.schema.used, strict=True)
        return table.rename(
            columns={label: column.name for label, column in found if str(label) != column.name}
        )

    @property
    def takes_table(self) -> bool:
        """Whether a user's pipeline is among the members, and needs the rows as they were given."""
        return any(member.models[0].view is None for member in self.members)

    def respond_to_features(
        self, features: np.ndarray, table: Any = None, n_jobs: int | None = None
    ) -> np.ndarray:
        if not len(features):
            return np.empty((0, self.target.n_classes) if self.target.n_classes else 0)
        rows = np.arange(len(features))
        if len(rows) < _ROWS_FOR_THREADS:
            return self._mix(features, table, rows)
        # Threads take rows, not models: every library lets go of the interpreter while it works.
        cores = usable_cores(n_jobs)
        parts = np.array_split(rows, cores * (1 + features.size // (cores * _CELLS_PER_PART)))
        with one_native_thread(), ThreadPoolExecutor(cores) as threads:
            answers = threads.map(lambda part: self._mix(features[part], table, part), filter(len, parts))
            return np.concatenate(list(answers))

    def decide(self, answers: np.ndarray) -> np.ndarray:
        return self.target.decode(decisions(answers, self.tilt) if self.target.n_classes else answers)

    def _mix(self, features: np.ndarray, table: Any, rows: np.ndarray) -> np.ndarray:
        encoded: dict[str, np.ndarray] = {}

        def inputs(member: Member, view: View | None) -> Any:
            if view is None:
                return table.take(rows, axis=0)
            if view.name not in encoded:
                encoded[view.name] = view.transform(features)
            return encoded[view.name].copy() if member.workflow.estimator else encoded[view.name]

        total: Any = 0.0
        for member in self.members:
            answers = [model.predict(inputs(member, model.view)) for model in member.models]
            calibrated = sharpen(np.concatenate(answers), member.power).reshape(-1, *answers[0].shape)
            total = total + (calibrated ** (1 / self.root)).sum(axis=0) * (member.weight / len(answers))
        return sharpen(total, self.root * self.power)
