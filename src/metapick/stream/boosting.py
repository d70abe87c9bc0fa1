"""Gradient boosting that is refitted only as often as refits have paid."""

from dataclasses import dataclass, field
from typing import ClassVar

import numpy as np

from metapick.data.archive import stored
from metapick.learners.boosters import LightGBMModel
from metapick.stream.inputs import Inputs
from metapick.stream.online import Learner

_FEWEST_ROWS = 24
_ROWS_PER_TREE = 5000
_GAIN_THAT_PAYS = 0.08
_KEEPING_UP = 1.5


def _loss(answers: np.ndarray, rows: Inputs) -> float:
    return float(np.sum((answers - rows.truth) ** 2))


@stored("stream-boosting")
@dataclass
class Boosting(Learner):
    seed: int
    memory: int
    """The newest labelled rows that it trains on."""
    model: LightGBMModel | None = None
    retired: LightGBMModel | None = None
    """The model before, kept to measure what the last refit gained."""
    fitted_rows: int = 0
    rows_since: int = 0
    wait: float = 0.3
    """Rows between refits, as a share of the rows last fitted."""

    rounds: ClassVar[int] = 90
    rate: ClassVar[float] = 0.1
    leaves: ClassVar[int] = 32
    column_share: ClassVar[float] = 0.6
    waits: ClassVar[tuple[float, float]] = 0.25, 0.6
    """The shortest bounds the cost per row."""

    def restart(self, fresh: Inputs) -> None:
        self.model = self.retired = None
        self._refit(fresh)

    def learn(self, fresh: Inputs) -> None:
        self.rows_since += len(fresh.rows)
        if self.rows_since >= max(self.wait * self.fitted_rows, 2 * _FEWEST_ROWS):
            self._adjust_wait(fresh.newest(min(self.rows_since, 512)))
            self._refit(fresh)

    def predict(self, rows: Inputs) -> np.ndarray | None:
        return self._answer(self.model, rows) if self.model else None

    def _answer(self, model: LightGBMModel, rows: Inputs) -> np.ndarray:
        answers = model.predict(self._design(rows))
        return answers if rows.classifies else rows.unscaled(answers + self._start(rows))[:, None]

    def _design(self, rows: Inputs) -> np.ndarray:
        return rows.for_trees

    def _start(self, rows: Inputs) -> np.ndarray | float:
        """The scaled forecast that the trees correct."""
        return 0.0

    def _adjust_wait(self, unseen: Inputs) -> None:
        if self.model and self.retired:
            new, old = (_loss(self._answer(model, unseen), unseen) for model in (self.model, self.retired))
            factor = 0.5 if self._pays(new, old, unseen) else 1.5
            self.wait = min(max(self.wait * factor, self.waits[0]), self.waits[1])

    def _pays(self, new: float, old: float, unseen: Inputs) -> bool:
        """From the losses of the present model and the retired one, on rows that neither has seen."""
        return new < (1 - _GAIN_THAT_PAYS) * old

    def _refit(self, fresh: Inputs) -> None:
        import lightgbm

        rows = fresh.newest(self.memory)
        count, n_outputs = rows.truth.shape
        self.fitted_rows, self.rows_since = count, 0
        if count < _FEWEST_ROWS or (rows.classifies and n_outputs < 2) or not self._design(rows).size:
            return
        y = rows.history.y[rows.rows]
        settings = {
            "objective": "regression",
            "learning_rate": self.rate,
            "num_leaves": self.leaves,
            "min_data_in_leaf": min(max(count // 100, 4), 15),
            "lambda_l2": 3.0,
            "max_bin": 63,
            "max_cat_to_onehot": 8,
            "min_data_per_group": 20,
            "feature_fraction": self.column_share,
            "bagging_fraction": min(_ROWS_PER_TREE / count, 0.8),
            "bagging_freq": 1,
            "seed": self.seed,
            "num_threads": 1,
            "force_col_wise": True,
            "verbosity": -1,
        }
        rounds = self.rounds
        if not rows.classifies:
            y = rows.scaled(y) - self._start(rows)
        elif n_outputs == 2:
            settings |= {"objective": "binary", "lambda_l2": 1.0}
        else:
            # Each round grows a tree per class, so there are fewer and longer steps.
            rounds = max(rounds // n_outputs, 8)
            settings |= {"objective": "multiclass", "num_class": n_outputs, "learning_rate": 0.3}
        recency = 0.5 ** np.linspace(2, 0, count)
        data = lightgbm.Dataset(
            self._design(rows), y, weight=recency, categorical_feature=rows.layout.nominal_for_trees
        )
        booster = lightgbm.train(settings, data, rounds, keep_training_booster=True)
        self.retired, self.model = self.model, LightGBMModel.of(booster)


@stored("stream-short-boosting")
@dataclass
class ShortBoosting(Boosting):
    """For the window alone. It is refitted often only while it keeps up with the stream's own answers."""

    rounds: ClassVar[int] = 30
    rate: ClassVar[float] = 0.22
    leaves: ClassVar[int] = 14
    waits: ClassVar[tuple[float, float]] = 0.3, 2.0

    def _pays(self, new: float, old: float, unseen: Inputs) -> bool:
        return new < min(old, _KEEPING_UP * _loss(unseen.history.answer[unseen.rows], unseen))


@stored("stream-lagged-boosting")
@dataclass
class LaggedBoosting(Boosting):
    """Also sees lags, how far ahead a row lies, and other learners' forecasts, whose mean it corrects."""

    stage: ClassVar[int] = 2
    advisers: list[int] = field(default_factory=list)

    rounds: ClassVar[int] = 70
    rate: ClassVar[float] = 0.07
    leaves: ClassVar[int] = 20
    column_share: ClassVar[float] = 0.3

    def _design(self, rows: Inputs) -> np.ndarray:
        ahead, clock, first = rows.history.ahead[rows.rows, None], rows.clock[:, None], rows.stretch.start
        elapsed = clock[rows.rows - first] - clock[np.maximum(rows.known - first, 0)]
        opinions, past = rows.opinions(self.advisers), rows.past
        if not rows.classifies:
            start = self._start(rows)[:, None]
            half = past.shape[1] // 2
            past = np.concatenate([past[:, :half] - start, past[:, half:], start], axis=1)
            opinions = opinions[:, :, 0] - start
        said = opinions.reshape(len(ahead), -1)
        return np.concatenate([rows.for_trees, ahead, elapsed, past, said], axis=1)

    def _start(self, rows: Inputs) -> np.ndarray:
        said = rows.scaled(rows.history.forecasts[rows.rows][:, self.advisers, 0])
        answered = said == said
        return said.sum(axis=1, where=answered) / np.maximum(answered.sum(axis=1), 1)
