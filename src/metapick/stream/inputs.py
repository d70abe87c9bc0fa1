"""What the learners see of some rows. Each matrix is computed once, when the first learner asks for it."""

from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from metapick.data.growing import GrowingEncoder
from metapick.stream import lags
from metapick.stream.history import History
from metapick.stream.layout import Layout

_MOST_LAGGED_CLASSES = 6


@dataclass
class Inputs:
    history: History
    encoder: GrowingEncoder
    layout: Layout
    classifies: bool
    guide: int | None
    """The learner whose residuals are lagged beside the labels."""
    rows: np.ndarray
    """Positions in the history, rising."""
    _series: dict[bool, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict, init=False)
    _steps: dict[bool, tuple[np.ndarray, np.ndarray]] = field(default_factory=dict, init=False)
    _others: dict[int, Inputs] = field(default_factory=dict, init=False)

    def newest(self, count: int) -> Inputs:
        """The newest labelled rows."""
        count = min(count, len(self.history.labelled))
        if count not in self._others:
            self._others[count] = replace(self, rows=self.history.labelled[-count:])
        return self._others[count]

    @cached_property
    def unlabelled(self) -> Inputs:
        """Every row after the newest labelled one, up to the last of these."""
        rows = np.arange(self.history.labelled[-1] + 1, self.rows[-1] + 1)
        return self if len(rows) == len(self.rows) else replace(self, rows=rows)

    @cached_property
    def known(self) -> np.ndarray:
        """For each row, the newest one that had a label when it arrived."""
        return self.rows - self.history.ahead[self.rows]

    @cached_property
    def truth(self) -> np.ndarray:
        return self.history.truth(self.rows, self.classifies)

    def scaled(self, labels: np.ndarray, logarithm: bool = False) -> np.ndarray:
        centre, scale = self.layout.label_scaling
        if logarithm:
            floor = self.layout.label_floor
            return np.log((np.maximum(labels, 0) + floor) / (centre + floor))
        return (labels - centre) / scale

    def unscaled(self, values: np.ndarray, logarithm: bool = False) -> np.ndarray:
        centre, scale = self.layout.label_scaling
        if logarithm:
            return np.exp(values) * (centre + self.layout.label_floor) - self.layout.label_floor
        return values * scale + centre

    @cached_property
    def attributes(self) -> np.ndarray:
        """Finite and on one scale, for linear models."""
        layout, start = self.layout, max(self.rows[0] - 2 * self.layout.span - 6, 0)
        stretch = slice(start, self.rows[-1] + 1)
        X, clock = self.history.X[stretch], self.history.clock(stretch, layout.time)
        Z = lags.standardize(X, layout.numeric, layout.scaling)
        return lags.describe_attributes(
            X, Z, clock, self.rows - start, layout.indicators, layout.periods, layout.n_tracked, layout.span
        )

    @cached_property
    def for_trees(self) -> np.ndarray:
        """Raw columns, the phase of each season, and the tracked columns' moves."""
        layout = self.layout
        phases = self.clock[self.rows - self.stretch.start, None] % layout.periods[layout.periods > 0]
        moves = self.attributes[:, self.attributes.shape[1] - lags.N_MOVES * layout.n_tracked :]
        moves = np.hstack([moves[:, 1 :: lags.N_MOVES], moves[:, 2 :: lags.N_MOVES]])
        return np.concatenate([self.history.X[self.rows][:, layout.for_trees], phases, moves], axis=1)

    @cached_property
    def stretch(self) -> slice:
        """The part of the history that the lags of these rows can reach."""
        return slice(max(self.known.min() - self.layout.reach, 0), self.rows[-1] + 1)

    @cached_property
    def clock(self) -> np.ndarray:
        """Over the stretch."""
        return self.history.clock(self.stretch, self.layout.time)

    def series(self, logarithm: bool = False) -> tuple[np.ndarray, np.ndarray]:
        """Over the stretch: the series that are lagged, without gaps, and the guide's forecasts.

        The series are the label and the guide's residual, or the indicators of the first classes.
        """
        if logarithm not in self._series:
            y = self.history.y[self.stretch]
            guide = np.zeros(len(y))
            if self.classifies:
                codes = np.arange(min(max(self.history.answer.shape[1] - 1, 1), _MOST_LAGGED_CLASSES))
                series = (y[:, None] == codes) + 0 * y[:, None]
            else:
                if self.guide is not None:
                    guide = self.scaled(self.history.forecasts[self.stretch, self.guide, 0], logarithm)
                    guide[np.isnan(guide)] = 0
                series = np.empty((len(y), 2))
                series[:, 0] = self.scaled(y, logarithm)
                series[:, 1] = series[:, 0] - guide
            lags.carry_forward(series)
            self._series[logarithm] = series, guide
        return self._series[logarithm]

    def _lags(self, known: np.ndarray, logarithm: bool = False) -> np.ndarray:
        start, (series, _) = self.stretch.start, self.series(logarithm)
        return lags.describe_past(series, self.clock, self.layout.periods, self.rows - start, known - start)

    @cached_property
    def past(self) -> np.ndarray:
        """Lags as they stood when each row arrived."""
        return self._lags(self.known)

    def steps(self, logarithm: bool) -> tuple[np.ndarray, np.ndarray]:
        """To learn one step ahead: attributes, guide and lags up to the row before; and the label's move."""
        if logarithm not in self._steps:
            series, guide = self.series(logarithm)
            at, before = self.rows - self.stretch.start, self._lags(self.rows - 1, logarithm)
            design = np.concatenate([self.attributes, guide[at, None], before], axis=1)
            self._steps[logarithm] = design, series[at, :1] - before[:, :1]
        return self._steps[logarithm]

    def opinions(self, learners: list[int]) -> np.ndarray:
        """The scaled forecasts of other learners: rows, learners, outputs. One that sat out says 0."""
        opinions = self.scaled(self.history.forecasts[self.rows][:, learners])
        opinions[np.isnan(opinions)] = 0
        return opinions
