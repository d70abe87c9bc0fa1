"""Quick fits before the search, for two ways in which a table flatters any model.

Each begins with a cheap screen, so that most tables need no fit at all.
"""

import re
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from metapick.data.mean_targets import target_columns
from metapick.data.schema import Schema
from metapick.data.splits import Fold
from metapick.learners.workflow import Workflow
from metapick.metrics import Metric
from metapick.trials.folds import FoldRunner, Task
from metapick.trials.problem import Problem
from metapick.trials.sampling import screen_columns

_PROBE = "extra_trees(trees=10,leaf=2,columns=0.7)"
_FEWEST_ROWS, _MOST_ROWS, _MOST_COLUMNS = 100, 4000, 30
_SCREENED_CELLS, _BINS = 200_000, 24
_TIME_NAME = re.compile(r"date|time|year|^yr$|month|week|day|hour|period|step", re.IGNORECASE)
# Knowing a row's neighbours must cut the error by this factor, and by this many standard errors.
_FLATTERY, _CERTAINTY = 1.25, 3.0
# A strong column alone leaves less than this share of the error, and without it the error grows by this factor.
_LEFT_OVER, _MISSED = 0.1, 3.0


@dataclass(frozen=True)
class Caution:
    text: str
    split: dict[str, Any] = field(default_factory=dict)  # The settings that validate on later rows, if needed


def strong_column(problem: Problem, schema: Schema, metric: Metric) -> Caution | None:
    """A column that nearly gives the target away when no other does, as one filled in afterwards would."""
    n_rows, n_features = problem.X.shape
    if n_rows < _FEWEST_ROWS or len(schema.used) < 2:
        return None
    rows = problem.counted(np.random.default_rng(0).permutation(n_rows))[:_MOST_ROWS]
    screened = rows[: max(2 * _FEWEST_ROWS, min(1000, _SCREENED_CELLS // n_features))]
    left_over = _error_left_by_each(problem.X[screened], problem.levels, target_columns(problem.y[screened]))
    if not left_over.min() < _LEFT_OVER:
        return None
    name, fold = schema.sources[left_over.argmin()], Fold(*np.split(rows, [len(rows) * 3 // 4]))
    others = np.flatnonzero(np.array(schema.sources) != name)
    (errors, score), (errors_without, score_without) = (
        _probe(problem, fold, metric, columns, always)
        for columns, always in ((np.arange(n_features), left_over.argmin()), (others, others[0]))
    )
    if errors_without.mean() <= _MISSED * errors.mean():
        return None
    return Caution(
        f"The column {name!r} alone nearly gives the target: a quick model has {metric.name} {score:.4g} with it "
        f"and {score_without:.4g} without. It is kept. Leave it out if it is only known afterwards."
    )


def _error_left_by_each(X: np.ndarray, levels: np.ndarray, targets: np.ndarray) -> np.ndarray:
    """The share of squared error left when a row is predicted by the other rows in its bin of each column."""
    order = np.argsort(X, axis=0)
    ordered = np.take_along_axis(X, order, axis=0)
    changes = (ordered[1:] != ordered[:-1]) & ~np.isnan(ordered[:-1])
    starts = np.maximum.accumulate(np.vstack([0 * changes[:1], changes]) * np.arange(len(X))[:, None], axis=0)
    # Equal values share a bin, and a category or a common value has one to itself.
    offsets = 2 * len(X) * np.arange(X.shape[1])
    alone = (levels > 0) | (np.bincount((starts + offsets).ravel())[starts + offsets] > 4)
    cells = np.where(alone, starts + len(X), starts * _BINS // len(X)) + offsets
    mates, errors = np.maximum(np.bincount(cells.ravel())[cells] - 1, 1), np.zeros(X.shape[1])
    for target in targets.T:
        own = target[order]
        errors += ((own - (np.bincount(cells.ravel(), own.ravel())[cells] - own) / mates) ** 2).sum(axis=0)
    return errors / (targets**2).sum() if targets.any() else np.ones(X.shape[1])


def time_order(problem: Problem, schema: Schema, metric: Metric) -> Caution | None:
    """Whether the last rows are much easier to predict from their neighbours than from earlier rows alone."""
    clock = _clock(problem.X, schema)
    rows = problem.counted(np.arange(len(problem.y)))
    if clock is not None:
        rows = rows[np.argsort(problem.X[rows, clock], kind="stable")]
    if (
        len(rows) < _FEWEST_ROWS
        or _is_sorted(problem, rows)
        or (clock is None and not _runs_on(problem, rows))
    ):
        return None
    rows = rows[-_MOST_ROWS:]
    earlier, later = np.split(rows, [len(rows) * 3 // 4])
    tested, neighbours = np.array_split(np.random.default_rng(0).permutation(later), 2)
    (forward, forward_score), (mixed, mixed_score) = (
        _probe(problem, Fold(train, tested), metric, np.arange(problem.X.shape[1]), clock or 0)
        for train in (earlier, np.concatenate([earlier[len(neighbours) :], neighbours]))
    )
    gaps = forward - mixed
    if (
        forward.mean() <= _FLATTERY * mixed.mean()
        or gaps.mean() <= _CERTAINTY * gaps.std() / len(gaps) ** 0.5
    ):
        return None
    figures = (
        f"a quick model has {metric.name} {forward_score:.4g} on the last rows, "
        f"but {mixed_score:.4g} once it has seen their neighbours"
    )
    if clock is None:
        return Caution(
            f"The order of the rows matters: {figures}. The score below is for rows mixed in among these. "
            "If new rows come later in time, use --cv time (cv='time')."
        )
    name, times = schema.sources[clock], problem.X[:, clock]
    return Caution(
        f"The rows are in order of {name!r}, and random folds would flatter the model: {figures}. "
        "So it is validated on later rows. For random folds, give their number with --cv (cv=).",
        # Where the clock only rises, the order of the rows is the finer one: it may be just the year.
        {"cv": "time"} if (np.diff(times) >= 0).all() else {"time_column": name},
    )


def _clock(X: np.ndarray, schema: Schema) -> int | None:
    """A date, or a number named like one, that nearly always rises or nearly always falls down the table."""
    firsts = np.cumsum([0, *(len(column.feature_names) for column in schema.used)])
    for column, at in zip(schema.used, firsts, strict=False):
        if column.kind == "date" or (column.kind == "number" and _TIME_NAME.search(column.name)):
            steps = np.sign(np.diff(X[:: 1 + len(X) // 500, at]))
            moves = np.count_nonzero(steps)
            if (steps.sum() == moves > 0 or abs(steps.sum()) > 0.9 * moves >= 9) and not np.isnan(
                X[:, at]
            ).any():
                return int(at)
    return None


def _is_sorted(problem: Problem, rows: np.ndarray) -> bool:
    """By class: then the last rows are other classes, and not a later time."""
    return int(np.count_nonzero(np.diff(problem.y[rows]))) < 3 * problem.n_classes


def _runs_on(problem: Problem, rows: np.ndarray) -> bool:
    """Whether neighbouring rows have like targets, though the table is not sorted by them."""
    steps = np.diff(target_columns(problem.y[rows[-_MOST_ROWS:]]), axis=0)
    likeness = 1 - (steps**2).mean() / 2
    return bool(likeness > max(0.2, 4 / len(steps) ** 0.5) and steps.min() < 0 < steps.max())


def _probe(
    problem: Problem, fold: Fold, metric: Metric, columns: np.ndarray, always: int | np.integer
) -> tuple[np.ndarray, float]:
    """Each validation row's squared error, and the score, on the best few of `columns`."""
    rows, count = np.concatenate([fold.train, fold.valid]), len(fold.train)
    X, y, train = problem.X[rows], problem.y[rows], np.arange(count)
    if len(columns) > _MOST_COLUMNS:
        few = train[:: 1 + count * len(columns) // (10 * _SCREENED_CELLS)]
        best = screen_columns(
            X[np.ix_(few, columns)],
            np.arange(len(few)),
            problem.levels[columns],
            y[few],
            problem.n_classes,
            _MOST_COLUMNS,
        )
        columns = np.union1d(columns[best], [always])
    part = replace(
        problem, X=X[:, columns], levels=problem.levels[columns], y=y, units=problem.units[rows], weights=None
    )
    part.folds = [Fold(train, np.arange(count, len(rows)))]
    predictions = FoldRunner(part)(Task(Workflow.parse(_PROBE), 0)).predictions
    wanted = np.eye(problem.n_classes)[y[count:]] if problem.n_classes else y[count:]
    return ((predictions - wanted) ** 2).reshape(len(wanted), -1).sum(axis=1), metric.score(
        part.truth, predictions
    )
