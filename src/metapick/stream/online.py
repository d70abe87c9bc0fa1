"""The learners of a pool that take in each label in microseconds."""

from dataclasses import dataclass, field
from typing import Any, ClassVar

import numpy as np
from numba import njit

from metapick.data.archive import stored
from metapick.stream import lags
from metapick.stream.inputs import Inputs
from metapick.stream.least_squares import LeastSquares

_HALF_LIVES_THAT_MATTER = 6
_LONGEST_ROLL = 2048
_ROOM = 0.2


class Learner:
    """A member of a pool."""

    stage: ClassVar[int] = 0
    """A learner may read what those of a lower stage have forecast."""

    def restart(self, fresh: Inputs) -> None:
        """Take in newly labelled rows under a new layout, or after a new class."""
        self.learn(fresh)

    def learn(self, fresh: Inputs) -> None:
        """Take in newly labelled rows."""

    def catch_up(self, fresh: Inputs) -> None:
        """Refit now, if labels are waiting for a scheduled refit."""

    def predict(self, rows: Inputs) -> np.ndarray | None:
        """A line per row, or one for all; None to sit out. Changes nothing."""
        raise NotImplementedError


@stored("stream-recent-mean")
@dataclass
class RecentMean(Learner):
    """The mean of the newest labels, or the shares of their classes."""

    count: int

    def predict(self, rows: Inputs) -> np.ndarray:
        truth = rows.history.truth(rows.history.labelled[-self.count :], rows.classifies)
        return truth.sum(axis=0) / len(truth)


@stored("stream-linear")
@dataclass
class Linear(Learner):
    """Least squares on the attributes. For classes, a linear discriminant."""

    half_life: float
    penalty: float
    fit: LeastSquares | None = None

    def restart(self, fresh: Inputs) -> None:
        self.fit = None
        self.learn(fresh.newest(int(_HALF_LIVES_THAT_MATTER * self.half_life)))

    def learn(self, fresh: Inputs) -> None:
        X, Y = self._examples(fresh)
        self.fit = self.fit or LeastSquares.blank(X.shape[1], Y.shape[1], self.half_life, self.penalty)
        self.fit.learn(X, Y)

    def predict(self, rows: Inputs) -> np.ndarray | None:
        if self.fit is None:
            return None
        scores = self.fit.predict(self._design(rows))
        if not rows.classifies:
            return rows.unscaled(np.clip(scores, *self._limits(rows)))
        # At this temperature, least squares on two classes gives the discriminant's probabilities.
        temperature = max(self.fit.noise / max(scores.shape[1] - 1, 1), 0.02)
        odds = np.exp((scores - scores.max(axis=1, keepdims=True)) / temperature)
        return odds / odds.sum(axis=1, keepdims=True)

    def _limits(self, rows: Inputs) -> tuple[Any, Any]:
        return -np.inf, np.inf

    def _design(self, rows: Inputs) -> np.ndarray:
        return rows.attributes

    def _examples(self, rows: Inputs) -> tuple[np.ndarray, np.ndarray]:
        return self._design(rows), rows.scaled(rows.truth)


@stored("stream-lagged-linear")
@dataclass
class LaggedLinear(Linear):
    """Least squares on lags and other learners' forecasts, with slopes that vary with the rows ahead."""

    stage: ClassVar[int] = 2
    advisers: list[int] = field(default_factory=list)

    def _limits(self, rows: Inputs) -> tuple[Any, Any]:
        """Near what its inputs say. After a jump in the label, old slopes on huge residuals would overshoot."""
        said = np.concatenate([rows.opinions(self.advisers)[:, :, 0], rows.past[:, : lags.N_LAGS]], axis=1)
        low, high = said.min(axis=1, keepdims=True), said.max(axis=1, keepdims=True)
        return low - _ROOM * (high - low), high + _ROOM * (high - low)

    def _design(self, rows: Inputs) -> np.ndarray:
        opinions = rows.opinions(self.advisers)[:, :, : rows.past.shape[1] // lags.N_LAGS]
        nearness = 3 / (2 + rows.history.ahead[rows.rows, None])
        said = np.concatenate([opinions.reshape(len(nearness), -1), rows.past], axis=1)
        return np.concatenate([said, said * nearness, nearness], axis=1)


@stored("stream-autoregression")
@dataclass
class Autoregression(Linear):
    """Learns one step ahead, and rolls forward through the rows that have attributes but no label yet."""

    stage: ClassVar[int] = 1
    logarithm: bool = False

    def learn(self, fresh: Inputs) -> None:
        if fresh.layout.label_floor > 0 or not self.logarithm:
            super().learn(fresh)

    def _examples(self, rows: Inputs) -> tuple[np.ndarray, np.ndarray]:
        return rows.steps(self.logarithm)

    def predict(self, rows: Inputs) -> np.ndarray | None:
        if self.fit is None or rows.rows[0] - rows.known[0] > _LONGEST_ROLL:
            return None
        series, guide = rows.series(self.logarithm)
        attributes, slopes = rows.unlabelled.attributes, self.fit.slopes[:, 0]
        count, width = attributes.shape
        drive = attributes @ slopes[:width] + guide[-count:] * slopes[width] + self.fit.intercepts[0]
        # An unstable fit must not run away.
        low, high = series[:, 0].min(), series[:, 0].max()
        room = (high - low) * _ROOM / (2 if self.logarithm else 1)
        rolled, periods = series.copy(), rows.layout.periods
        lags.roll_forward(
            rolled, rows.clock, periods, guide, drive, slopes[width + 1 :], low - room, high + room
        )
        return rows.unscaled(rolled[-len(rows.rows) :, :1], self.logarithm)


@stored("stream-neighbours")
@dataclass
class Neighbours(Learner):
    """The nearest labelled rows of the window, weighted by closeness."""

    window: int
    count: int
    points: np.ndarray = field(default_factory=lambda: np.zeros((0, 0), np.float32))
    """A column per row."""
    labels: np.ndarray = field(default_factory=lambda: np.zeros((0, 0)))
    taken: int = 0

    def restart(self, fresh: Inputs) -> None:
        rows = fresh.newest(self.window)
        self.points = np.zeros((self._place(rows).shape[1], self.window), np.float32)
        self.labels, self.taken = np.zeros((self.window, rows.truth.shape[1])), 0
        self.learn(rows)

    def learn(self, fresh: Inputs) -> None:
        slots = (self.taken + np.arange(len(fresh.rows))) % self.window
        self.points[:, slots], self.labels[slots] = self._place(fresh).T, fresh.truth
        self.taken += len(slots)

    def predict(self, rows: Inputs) -> np.ndarray:
        return _vote(self._place(rows), self.points, self.labels[: self.taken], self.count)

    @staticmethod
    def _place(rows: Inputs) -> np.ndarray:
        """Columns, indicators, and the first wave of the short season."""
        return rows.attributes[:, : len(rows.layout.numeric) + len(rows.layout.indicators) + 2].astype("f4")


@njit(cache=True)
def _vote(queries: np.ndarray, points: np.ndarray, labels: np.ndarray, count: int) -> np.ndarray:
    count = min(count, len(labels))
    out = np.zeros((len(queries), labels.shape[1]))
    distances, nearest = np.zeros(len(labels), np.float32), np.zeros(count, np.int64)
    for query in range(len(queries)):
        for row in range(len(labels)):
            distances[row] = 1e-6
        for column in range(len(points)):
            value, line = queries[query, column], points[column]
            for row in range(len(labels)):
                distances[row] += (line[row] - value) * (line[row] - value)
        for row in range(len(labels)):
            place = min(row, count - 1)
            if row < count or distances[row] < distances[nearest[place]]:
                while place > 0 and distances[nearest[place - 1]] > distances[row]:
                    nearest[place] = nearest[place - 1]
                    place -= 1
                nearest[place] = row
        total = 0.0
        for near in nearest:
            total += 1 / distances[near]
        for near in nearest:
            for at in range(labels.shape[1]):
                out[query, at] += labels[near, at] / distances[near] / total
    return out
