"""What each column does to a model's answers, found by asking the model about mixtures of two rows."""

import math
import time
from dataclasses import dataclass, replace
from numbers import Integral
from typing import Any

import numpy as np
import pandas as pd
from scipy.spatial.distance import cdist

from metapick.data.frames import as_frame
from metapick.errors import InputError
from metapick.metrics import decisions
from metapick.search.model import TableModel

BASE = "(base)"
_BATCH_CELLS = 2**22
_USUAL_SAMPLES, _FEWEST_SAMPLES, _PREDICTIONS_PER_ROW = 32, 4, 2048
# Larger batches would go to a compiled loop, and compiling it would outlast a report.
_QUICK_ROWS, _QUICK_CELLS = 4096, 2**17
_MOST_ROWS, _MOST_ROW_CELLS = 256, 100_000
_FEWEST_SWAPS, _MOST_SWAPS = 8, 1024


@dataclass
class _Rows:
    """Encoded rows, with the same rows as given if a user's pipeline needs those."""

    model: TableModel
    features: np.ndarray
    table: Any
    n_jobs: int | None

    def __post_init__(self) -> None:
        self.widths = np.array([len(column.feature_names) for column in self.model.schema.used])
        self.owners = np.repeat(np.arange(len(self.widths)), self.widths)

    @classmethod
    def of(cls, model: TableModel, X: Any, n_jobs: int | None, option: str) -> _Rows:
        """The rows of X or, without it, the training rows that the model keeps."""
        if X is not None:
            table = (X if isinstance(X, np.ndarray) else as_frame(X)) if model.takes_table else None
            return cls(model, model.schema.encode(X), table, n_jobs)
        if model.takes_table:
            raise InputError(
                "The model holds a pipeline that reads the table itself, and keeps no rows in that form. "
                f"Pass some training rows as {option}."
            )
        return cls(model, model.reference.rows, None, n_jobs)

    def __len__(self) -> int:
        return len(self.features)

    def take(self, rows: np.ndarray) -> _Rows:
        table = None if self.table is None else self.table.take(rows, axis=0)
        return replace(self, features=self.features[rows], table=table)

    def few(self) -> _Rows:
        if not len(self):
            raise InputError("There are no rows to compare with.")
        size = np.clip(_MOST_ROW_CELLS // self.features.shape[1], _FEWEST_SWAPS, _MOST_ROWS)
        return self.take(np.random.default_rng(0).permutation(len(self))[:size])

    def respond(self) -> np.ndarray:
        """A line per row: its number, or its probabilities."""
        answers = self.model.respond_to_features(self.features, self.table, self.n_jobs)
        return answers if answers.ndim == 2 else answers[:, None]

    def differs(self, other: _Rows) -> np.ndarray:
        """For each pair of rows in line, the columns in which the model may tell them apart."""
        ours, theirs = self.features, other.features
        unequal = (ours != theirs) & ~(np.isnan(ours) & np.isnan(theirs)) | (self.table is not None)
        return np.logical_or.reduceat(unequal, np.cumsum(self.widths) - self.widths, axis=1)

    def mixed(self, other: _Rows, ours: np.ndarray) -> _Rows:
        """Each row with its own value in the columns that `ours` marks, and elsewhere that of `other`."""
        features = np.where(ours[:, self.owners], self.features, other.features)
        if self.table is None:
            return replace(self, features=features)
        schema, frames = self.model.schema, [as_frame(rows.table) for rows in (self, other)]
        here, there = (schema.locate(frame.columns.tolist()) for frame in frames)
        table = frames[0].reset_index(drop=True)
        for marks, at, other_at in zip(ours.T, here, there, strict=True):
            both = pd.concat([frames[0].iloc[:, at], frames[1].iloc[:, other_at]], ignore_index=True)
            table.isetitem(at, both.take(np.arange(len(marks)) + len(marks) * ~marks).array)
        as_given = table.to_numpy() if isinstance(self.table, np.ndarray) else table
        return replace(self, features=features, table=as_given)


def contributions(
    model: TableModel,
    X: Any,
    *,
    background: Any = None,
    samples: int | None = None,
    n_jobs: int | None = None,
) -> pd.DataFrame:
    """Estimated Shapley values: how far each column moves each row's answer from the `(base)`.

    A line sums to the prediction, or to the probability of the positive class (among more than two classes,
    of the predicted one). The base is the mean answer for `samples` typical training rows, or rows of
    `background`. A row of X costs at most 2 × samples × columns predictions, and does not affect the others.
    """
    rows, used = _Rows.of(model, X, n_jobs, "X"), model.schema.used
    if samples is None:
        samples = int(np.clip(_PREDICTIONS_PER_ROW // (2 * len(used)), _FEWEST_SAMPLES, _USUAL_SAMPLES))
    elif not isinstance(samples, Integral) or samples < 1:
        raise InputError(f"samples must be a whole number above zero, not {samples!r}.")
    typical = _typical(_Rows.of(model, background, n_jobs, "background").few(), samples)
    # Each order is also walked backwards, which makes the effect of any two columns together exact.
    orders = np.random.default_rng(0).permuted(np.tile(np.arange(len(used)), (len(typical), 1)), axis=1)
    orders, starts = np.r_[orders, orders[:, ::-1]], typical.take(np.tile(np.arange(len(typical)), 2))
    answers, start_answers = rows.respond(), starts.respond()
    if model.target.n_classes > 2:
        explained = decisions(answers, model.tilt)
    else:
        explained = np.full(len(rows), model.target.positive or 0)
    ends, bases = answers[np.arange(len(rows)), explained], start_answers.T[explained]
    shares = np.zeros((len(rows), len(used)))
    step = max(1, _BATCH_CELLS // (4 * len(orders) * rows.features.shape[1]))
    for first in range(0, len(rows), step):
        part = np.arange(first, min(first + step, len(rows)))
        shares[part] = _walk(rows.take(part), starts, orders, explained[part], bases[part], ends[part])
    frame = pd.DataFrame(shares, X.index if isinstance(X, pd.DataFrame) else None, [c.name for c in used])
    frame = frame.reindex(columns=[column.name for column in model.schema.columns], fill_value=0.0)
    frame.insert(frame.shape[1], BASE, bases.mean(axis=1), allow_duplicates=True)
    return frame


def _typical(rows: _Rows, count: int) -> _Rows:
    """Rows whose columns and answers are spread most like those of all, by kernel herding."""
    if count >= len(rows):
        return rows.take(np.tile(np.arange(len(rows)), count // len(rows)))
    nominal, answers = rows.model.schema.levels > 0, rows.respond()
    ranks = pd.DataFrame(rows.features[:, ~nominal]).rank(pct=True, na_option="bottom").to_numpy()
    codes = np.nan_to_num(rows.features[:, nominal], nan=-1)
    distances = cdist(ranks, ranks, "cityblock") + (codes[:, None] != codes).sum(axis=2) / 2
    gaps = cdist(answers, answers, "cityblock")
    distances = distances / (distances.mean() or 1) + gaps / (4 * gaps.mean() or 1)
    remoteness, chosen = distances.mean(axis=1), list[int]()
    for size in range(1, count + 1):
        cost = size * remoteness - distances[chosen].sum(axis=0)
        cost[chosen] = np.inf
        chosen.append(int(cost.argmin()))
    return rows.take(np.array(chosen))


def _walk(
    rows: _Rows, starts: _Rows, orders: np.ndarray, explained: np.ndarray, bases: np.ndarray, ends: np.ndarray
) -> np.ndarray:
    """Turn each start into each row a column at a time, and credit each column with the change that it made."""
    row, start = np.divmod(np.arange(len(rows) * len(starts)), len(starts))
    differs = rows.take(row).differs(starts.take(start))
    walk, turn = np.nonzero(np.take_along_axis(differs, orders[start], axis=1))
    row, start, turn_of = row[walk], start[walk], orders.argsort(axis=1)
    first, last = np.diff(walk, prepend=-1) > 0, np.diff(walk, append=len(differs)) > 0
    after, between = ends[row], np.flatnonzero(~last)
    step = max(1, _BATCH_CELLS // rows.features.shape[1])
    for part in np.split(between, range(step, len(between), step)):
        mixed = rows.take(row[part]).mixed(starts.take(start[part]), turn_of[start[part]] <= turn[part, None])
        after[part] = mixed.respond()[np.arange(len(part)), explained[row[part]]]
    shares = np.zeros((len(rows), orders.shape[1]))
    np.add.at(
        shares, (row, orders[start, turn]), after - np.where(first, bases[row, start], np.roll(after, 1))
    )
    return shares / len(starts)


def importances(model: TableModel, X: Any = None, seconds: float = 1.0) -> pd.Series:
    """How far the answer moves, on average, when a column's value is swapped for another row's; greatest first.

    In the target's unit, or as the probability that moves between classes. It asks one fold's model of each
    member, about rows of X or of the training data, for about `seconds`. Where that is too short for all
    columns, they are screened in groups, and those of the weak groups are NaN.
    """
    deadline, rng = time.monotonic() + seconds, np.random.default_rng(0)
    members = [
        replace(one, models=[one.models[at % len(one.models)]]) for at, one in enumerate(model.members)
    ]
    rows = _Rows.of(replace(model, members=members), X, 1, "X").few()
    rows.take(np.arange(1)).respond()  # The first call loads libraries, and says nothing of the pace.
    deadline = max(deadline, time.monotonic() + seconds / 4)
    answers, pace = _first_answers(rows, seconds / 4)
    rows = rows.take(np.arange(len(answers)))

    def affordable() -> int:
        return int(max(0.0, deadline - time.monotonic()) / pace)

    def moves(groups: list[np.ndarray], swaps: int) -> np.ndarray:
        """The mean move for each group of columns, over the same pairs of rows."""
        ours = rng.permutation(max(swaps, len(rows)))[:swaps] % len(rows)
        theirs = (ours + rng.integers(1, max(2, len(rows)), swaps)) % len(rows)
        step, means = max(1, min(_QUICK_ROWS, _QUICK_CELLS // rows.features.shape[1]) // swaps), []
        for part in (groups[at : at + step] for at in range(0, len(groups), step)):
            kept = np.ones((len(part), len(rows.widths)), bool)
            for marks, group in zip(kept, part, strict=True):
                marks[group] = False
            own, other = np.tile(ours, len(part)), np.tile(theirs, len(part))
            moved = (
                rows.take(own).mixed(rows.take(other), kept.repeat(swaps, axis=0)).respond() - answers[own]
            )
            means.append(np.abs(moved).sum(axis=1).reshape(len(part), swaps).mean(axis=1))
        return np.concatenate(means) / (2 if model.target.n_classes else 1)

    left = np.flatnonzero(rows.differs(rows.take(np.zeros(len(rows), int))).any(axis=0))
    values = np.zeros(len(rows.widths))
    values[left] = np.nan
    while len(left) > (room := max(8, affordable() // (4 * _FEWEST_SWAPS))):
        stages = math.ceil(math.log(len(left) / room, 4))
        groups = np.array_split(left, np.clip(2 * room // stages, 8, len(left)))
        strongest = np.argsort(-moves(groups, _FEWEST_SWAPS))[: math.ceil(len(groups) / 4)]
        left = np.concatenate([groups[at] for at in strongest])
    total, done = np.zeros(len(left)), 0
    while len(left) and done < _MOST_SWAPS and (not done or affordable() >= _FEWEST_SWAPS * len(left)):
        swaps = int(np.clip(affordable() // (2 * len(left)), _FEWEST_SWAPS, _MOST_SWAPS // 4))
        total, done = total + swaps * moves(list(left[:, None]), swaps), done + swaps
        values[left] = total / done
    found = pd.Series(values, [column.name for column in model.schema.used], name="importance")
    return found.sort_values(ascending=False, kind="stable")


def _first_answers(rows: _Rows, seconds: float) -> tuple[np.ndarray, float]:
    """The answers for as many of the first rows as the time allows, and the seconds that one takes."""
    size = 2 * _FEWEST_SWAPS
    while True:
        began = time.monotonic()
        answers = rows.take(np.arange(min(size, len(rows)))).respond()
        taken, size = max(time.monotonic() - began, 1e-6), 4 * size
        if len(answers) == len(rows) or 4 * taken > seconds:
            return answers, taken / len(answers)
