"""One workflow on one fold: the work that a worker does."""

import math
import time
import timeit
import warnings
from collections import OrderedDict
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from importlib import import_module
from typing import Any

import numpy as np

from metapick.data.archive import stored
from metapick.data.splits import Fold, sample_rows
from metapick.data.view_fitting import fit_view
from metapick.data.views import View
from metapick.learners.models import Constant, Model
from metapick.learners.registry import SELECTORS
from metapick.learners.training import Fitted, Rows, Settings, Training
from metapick.learners.workflow import Workflow
from metapick.trials.problem import Problem
from metapick.trials.sampling import Sample, screen_columns
from metapick.trials.scaling import TargetScale

_CACHED_BYTES = 200e6


@stored("fold model")
@dataclass
class FoldModel:
    """A fitted model with its encoding, answering in the terms of the whole table."""

    view: View | None  # None for a model that takes the user's table itself
    model: Model
    scale: TargetScale = field(default_factory=TargetScale)
    classes: np.ndarray | None = None  # Those that the training rows held
    floors: np.ndarray | None = None  # Added to every class's probability, so that none is ruled out

    def predict(self, encoded: Any) -> np.ndarray:
        return self.read(self.model.predict(encoded))

    def read(self, answers: np.ndarray) -> np.ndarray:
        if self.floors is None:
            return self.scale.back(answers)
        if answers.shape[1] == len(self.floors):
            probabilities = answers + self.floors
        else:
            probabilities = np.tile(self.floors, (len(answers), 1))
            probabilities[:, self.classes] += answers
        return probabilities / probabilities.sum(axis=1, keepdims=True)


@dataclass
class Selection:
    columns: np.ndarray
    seconds: float


@dataclass
class Task:
    workflow: Workflow
    fold: int | None  # None trains on all rows
    seconds: float = math.inf  # What a learner that can stop early may take
    sample: Sample | None = None
    selection: Selection | None = None  # The columns to use on this fold, if some trial already chose them
    repeat: int = (
        0  # Of a fit that reinforces a member. It changes the seed, and `seconds` begin after encoding
    )


@dataclass
class FoldResult:
    model: FoldModel
    predictions: np.ndarray
    seconds: float
    tuned: Settings = field(default_factory=dict)
    cut_short: bool = False
    selection: Selection | None = None
    unflattered: np.ndarray | None = None  # The predictions without what early stopping took from their rows
    latency: float = math.nan  # Seconds to answer one row, if that was timed


def least_seconds(call: Callable[[], object]) -> float:
    """Of a few calls, since the first loads libraries and any may be interrupted."""
    return min(timeit.repeat(call, number=1, repeat=7))


class FoldRunner:
    """Runs tasks on one problem, and keeps the encodings that later tasks will share.

    On a busy machine, `time.process_time` as the clock gives the seconds that a quiet one would take.
    """

    def __init__(
        self, problem: Problem, clock: Callable[[], float] = time.monotonic, *, times_rows: bool = False
    ) -> None:
        self.problem, self.clock, self._times_rows = problem, clock, times_rows
        self._encodings: OrderedDict[tuple[Any, ...], tuple[View, np.ndarray, np.ndarray]] = OrderedDict()

    def __call__(self, task: Task) -> FoldResult:
        with warnings.catch_warnings(action="ignore"), np.errstate(all="ignore"):
            result = self._run(task)
            if self._times_rows and task.fold == 0:
                result.latency = self._latency(result.model)
            return result

    def _latency(self, model: FoldModel) -> float:
        view, row = model.view, self.problem.folds[0].valid[:1]
        if view is None:
            return least_seconds(lambda: model.predict(self.problem.table_rows(row)))
        return least_seconds(lambda: model.predict(view.transform(self.problem.X, row)))

    def _run(self, task: Task) -> FoldResult:
        problem, workflow, deadline = self.problem, task.workflow, self.clock() + task.seconds
        if workflow.traits.module:
            import_module(workflow.traits.module)
        fold = self._fold(task)
        selection = task.selection or self._select(task, fold.train)
        view, X_train, X_valid = self._encode(task, fold, selection.columns)
        started = self.clock()
        if task.repeat:
            # No validation would notice if encoding used up its time, and left a nearly constant model.
            deadline = started + task.seconds
        model = self._frame(view, workflow, fold.train)
        train, valid = self._rows(model, X_train, fold.train), self._rows(model, X_valid, fold.valid)
        if np.ptp(train.y) == 0:
            fitted = Fitted(Constant(np.ones(1) if problem.n_classes else np.asarray(train.y[0])))
        else:
            n_classes = 0 if model.classes is None else len(model.classes)
            levels = view.levels(problem.levels) if view else np.zeros(0, int)
            seed = problem.seed + (task.fold or 0) + task.repeat * len(problem.folds)
            labels = problem.target.decode(model.classes) if n_classes else None
            watched = valid if len(valid.y) else None
            fitted = workflow.fit(
                Training(train, n_classes, levels, seed, watched, deadline, labels, self.clock)
            )
        model.model = fitted.model
        if fitted.answers is not None:
            predictions = self._read(model, fitted.answers, fold.valid)
        else:
            predictions = model.predict(X_valid) if len(fold.valid) else np.empty(0)
        unflattered = (
            None if fitted.unflattered is None else self._read(model, fitted.unflattered, fold.valid)
        )
        if not np.isfinite(predictions).all():
            raise ValueError("Some predictions are not finite.")
        if model.scale.knee and len(predictions):
            truth = problem.truth_of(fold.valid)
            ratio = np.clip(truth.mean(truth.y) / (truth.mean(predictions) or 1.0), 0.8, 1.5)
            model.scale.factor = fitted.tuned["factor"] = float(ratio * model.scale.factor)
            predictions = predictions * ratio
            unflattered = None if unflattered is None else unflattered * ratio
        seconds = self.clock() - started + selection.seconds
        return FoldResult(model, predictions, seconds, fitted.tuned, fitted.cut_short, selection, unflattered)

    def _read(self, model: FoldModel, answers: np.ndarray, rows: np.ndarray) -> np.ndarray:
        if model.classes is None:
            return model.read(answers)
        # The learner was not shown rows of a class that it never saw. Every model is equally wrong about those.
        for_all = np.full((len(rows), len(model.classes)), 1 / len(model.classes))
        for_all[np.isin(self.problem.y[rows], model.classes)] = answers
        return model.read(for_all)

    def _fold(self, task: Task) -> Fold:
        rows = self.problem.counted(np.arange(len(self.problem.y)))
        fold = Fold(rows, rows[:0]) if task.fold is None else self.problem.folds[task.fold]
        if task.sample is None or task.sample.rows >= len(fold.train):
            return fold
        return Fold(
            sample_rows(fold.train, self.problem.strata, task.sample.rows, self.problem.seed), fold.valid
        )

    def _select(self, task: Task, rows: np.ndarray) -> Selection:
        problem, columns = self.problem, np.arange(self.problem.X.shape[1])
        if task.sample and task.sample.columns < len(columns):
            columns = screen_columns(
                problem.X, rows, problem.levels, problem.y, problem.n_classes, task.sample.columns
            )
        if task.workflow.selector is None:
            return Selection(columns, 0.0)
        started, select = self.clock(), SELECTORS[task.workflow.selector]
        chosen = select(
            problem.X[np.ix_(rows, columns)], problem.levels[columns], problem.y[rows], problem.n_classes
        )
        return Selection(columns[chosen], self.clock() - started)

    def _encode(self, task: Task, fold: Fold, columns: np.ndarray) -> tuple[View | None, Any, Any]:
        problem, kind = self.problem, task.workflow.view
        if kind == "table":
            return None, problem.table_rows(fold.train), problem.table_rows(fold.valid)
        key = task.fold, task.sample, task.workflow.selector, kind
        if key not in self._encodings:
            while sum(cached[1].nbytes for cached in self._encodings.values()) > _CACHED_BYTES:
                self._encodings.popitem(last=False)
            y = problem.y[fold.train]
            view, X_train = fit_view(kind, problem.X, fold.train, columns, problem.levels, y, problem.units)
            view.name = " ".join(map(str, key))
            self._encodings[key] = view, X_train, view.transform(problem.X, fold.valid)
        self._encodings.move_to_end(key)
        view, X_train, X_valid = self._encodings[key]
        # A user's estimator may write to its input.
        return (view, X_train.copy(), X_valid.copy()) if task.workflow.estimator else (view, X_train, X_valid)

    def _frame(self, view: View | None, workflow: Workflow, rows: np.ndarray) -> FoldModel:
        """All of a fold model but the model: how the target is put to the learner, and read back."""
        y, n_classes, blank = self.problem.y[rows], self.problem.n_classes, Constant(np.zeros(0))
        if not n_classes:
            # A user's estimator may need the target as it is, for instance positive.
            scale = TargetScale() if workflow.estimator else TargetScale.of(y, workflow.takes_logs)
            return FoldModel(view, blank, replace(scale, factor=workflow.all_settings.get("factor", 1.0)))
        classes = np.unique(y)
        floors = np.full(n_classes, 0.5 / len(y))
        floors[classes] = 0.004 / n_classes if workflow.traits.votes else 1e-7
        return FoldModel(view, blank, classes=classes, floors=floors)

    def _rows(self, model: FoldModel, X: Any, rows: np.ndarray) -> Rows:
        y, weights = self.problem.y[rows], self.problem.weights
        if model.classes is None:
            y = model.scale.forward(y)
        else:
            known = np.flatnonzero(np.isin(y, model.classes))
            if len(known) < len(y):
                X, y, rows = X.take(known, axis=0), y[known], rows[known]
            y = np.searchsorted(model.classes, y)
        return Rows(X, y, None if weights is None else weights[rows])
