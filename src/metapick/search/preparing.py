"""From what the user passed to `fit`, to a problem with its folds."""

from numbers import Integral
from typing import Any

import numpy as np

from metapick.data.dates import parse_date
from metapick.data.frames import as_frame, as_table, find_column
from metapick.data.leaks import refuse_namesake
from metapick.data.numerals import parse_number
from metapick.data.schema import Schema
from metapick.data.splits import Fold, given_folds, shuffled_folds, time_folds, units_of
from metapick.data.target import Target
from metapick.errors import InputError, listing
from metapick.trials.problem import Problem

_TIME_FOLDS = 3
_ENOUGH_VALIDATION_ROWS, _MOST_VALIDATION_ROWS = 3000, 40_000


def prepare(
    X: Any, y: Any, target: Target, sample_weight: Any, groups: Any, keep: Any, seed: int
) -> tuple[Schema, Problem]:
    # Once, and here: polars does not survive the fork into a worker.
    X, keep = as_table(X), [] if keep is None else [keep] if isinstance(keep, str) else list(keep)
    schema = Schema.infer(X, keep)
    features, codes = schema.encode(X), target.encode(y)
    if len(codes) != len(features):
        raise InputError(f"X and y have inconsistent numbers of samples: {len(features)} and {len(codes)}.")
    name = getattr(y, "name", None)
    if schema.named and name in schema.sources and name not in keep:
        refuse_namesake(y, as_frame(X)[name])
    weights = checked_weights(sample_weight, len(codes))
    return schema, Problem(
        features, schema.levels, codes, target, units_of(features, groups), weights, seed, X
    )


def checked_weights(sample_weight: Any, n_rows: int) -> np.ndarray | None:
    if sample_weight is None:
        return None
    try:
        weights = np.array(sample_weight, dtype=float)
    except (TypeError, ValueError) as error:
        raise InputError(f"The sample weights must be numbers: {error}.") from error
    if weights.shape != (n_rows,):
        raise InputError(f"There must be a sample weight for each of the {n_rows} rows, not {weights.shape}.")
    if len(bad := np.flatnonzero(~(np.isfinite(weights) & (weights >= 0)))):
        raise InputError(
            f"{len(bad)} sample weights are missing, negative or infinite, first at positions "
            f"{listing(bad[:5].tolist())} (from 0). Correct them, or leave those rows out."
        )
    if not weights.any():
        raise InputError("All sample weights are zero. At least one weight must be above zero.")
    weights /= weights.max()
    return weights / weights[weights > 0].mean()


def make_folds(problem: Problem, cv: Any, time_column: Any, groups: Any, affordable: int) -> list[Fold]:
    """The folds that `cv` asks for. Where it leaves their number open, at most `affordable` are used."""
    n_rows, units = len(problem.y), None if groups is None else problem.units
    if len(problem.counted(np.arange(n_rows))) < 2:
        raise InputError("Cannot validate a model on 1 sample. Two rows are the least.")
    numbered = isinstance(cv, Integral)
    if numbered and cv < 2:
        raise InputError(f"The number of folds must be at least 2, not {cv}.")
    if isinstance(cv, str) and cv != "time":
        raise InputError(f"cv must be a number of folds, 'time', a splitter or a list of splits, not {cv!r}.")
    if time_column is not None or isinstance(cv, str):
        if not (cv is None or numbered or isinstance(cv, str)):
            raise InputError("A time column and given splits exclude each other. Use one of them.")
        times = np.arange(n_rows) if time_column is None else _times(problem.table, time_column)
        folds = time_folds(times, cv if numbered else _TIME_FOLDS, units)[: cv if numbered else affordable]
    elif numbered:
        folds = shuffled_folds(problem.strata, problem.units, cv, problem.seed)
    elif cv is None:
        # With few folds run, smaller ones leave more rows to train on.
        parts = int(np.clip(n_rows * affordable / _ENOUGH_VALIDATION_ROWS, 5, 10))
        parts = max(parts, affordable, n_rows * affordable // _MOST_VALIDATION_ROWS)
        folds = shuffled_folds(problem.strata, problem.units, parts, problem.seed, affordable)
    else:
        folds = given_folds(_pairs(problem, cv, groups), n_rows, units)
    folds = [Fold(problem.counted(fold.train), problem.counted(fold.valid)) for fold in folds]
    folds = [fold for fold in folds if len(fold.train) and len(fold.valid)]
    if not folds:
        raise InputError("No split has rows with a weight above zero on both of its sides.")
    return folds


def _pairs(problem: Problem, cv: Any, groups: Any) -> list[Any]:
    try:
        return list(cv.split(problem.X, problem.y, groups) if hasattr(cv, "split") else cv)
    except (TypeError, ValueError) as error:
        raise InputError(f"cv cannot split these rows: {error}") from error


def _times(table: Any, name: Any) -> np.ndarray:
    """The column as numbers that sort by time, however its dates are spelled."""
    frame = as_frame(table)
    column = frame[find_column(frame.columns, name)]
    if column.dtype.kind in "iufMm":
        return column.to_numpy()
    values = column.dropna().unique()
    schema = Schema.infer(frame[[column.name]], keep=[column.name])
    if schema.columns[0].kind in ("date", "number"):
        return schema.encode(frame[[column.name]])[:, 0]
    odd = [value for value in values if parse_date(value) is None and parse_number(value) is None]
    raise InputError(
        f"The time column {name!r} must hold dates or numbers, but has {listing(odd or values, 3)}."
    )


def trains_on_the_past(problem: Problem, time_column: Any) -> bool:
    """Whether the folds run forward in time, so that no fold's model has seen the newest rows."""
    return time_column is not None or all(fold.train.max() < fold.valid.min() for fold in problem.folds)


def describe_split(problem: Problem, groups: Any, in_time_order: bool) -> str:
    count, rows = len(problem.folds), len(np.unique(problem.validation_rows))
    start = f"Validated on {rows:,} of the {len(problem.y):,} rows, in {count} fold{'s' * (count > 1)}"
    if in_time_order:
        return f"{start}, each later than the rows that it was trained on."
    if groups is not None:
        return f"{start} that keep groups whole."
    return (
        f"{start} that keep duplicate rows together."
        if problem.units.max() + 1 < len(problem.y)
        else f"{start}."
    )
