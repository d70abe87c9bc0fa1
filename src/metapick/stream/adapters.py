"""scikit-learn and River models as learners of a pool."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from sklearn.base import clone
from sklearn.naive_bayes import GaussianNB
from sklearn.tree import DecisionTreeClassifier

from metapick.data.archive import Foreign, stored
from metapick.errors import InputError
from metapick.learners.classics import tame
from metapick.learners.freezing import freeze
from metapick.learners.models import Constant, Model
from metapick.learners.r_defaults import R_CLASSIFIERS, R_REGRESSORS, Factory
from metapick.stream.inputs import Inputs
from metapick.stream.online import Learner

REGRESSORS = R_REGRESSORS
CLASSIFIERS: dict[str, Factory] = {
    **R_CLASSIFIERS,
    "CART": lambda seed: DecisionTreeClassifier(min_samples_split=20, min_samples_leaf=7, random_state=seed),
    "NB": lambda seed: GaussianNB(),
}
_FEWEST_ROWS = 8
_MOST_INDICATORS = 64


@stored("stream-fitted")
@dataclass
class Fitted:
    """An estimator, frozen, that answers with a column per known class, or one for a number."""

    model: Model
    classes: np.ndarray | None

    @classmethod
    def of(cls, estimator: Any, X: np.ndarray, y: np.ndarray, classifies: bool) -> Fitted:
        classes = np.unique(y).astype(int) if classifies else None
        if classes is None:
            return cls(freeze(estimator.fit(X, y)), None)
        if len(classes) == 1:  # Many classifiers refuse this.
            return cls(Constant(np.ones(1)), classes)
        return cls(freeze(estimator.fit(X, np.searchsorted(classes, y))), classes)

    @np.errstate(over="ignore")  # A value far outside the training range may exceed single precision.
    def predict(self, X: np.ndarray, n_outputs: int = 1) -> np.ndarray:
        if self.classes is None:
            return self.model.predict(X)[:, None]
        answers = np.zeros((len(X), n_outputs))
        answers[:, self.classes] = self.model.predict(X)
        return answers


@stored("stream-windowed")
@dataclass
class Windowed(Learner):
    """A batch learner, refitted on the sliding window. It gets numbers and indicators, but no time."""

    recipe: str | Foreign
    """The name of a built-in estimator, or a user's own."""
    window: int
    refit_every: int
    seed: int
    fitted: Fitted | None = None
    rows_since: int = 0
    fitted_rows: int = 0
    numeric: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    fills: np.ndarray = field(default_factory=lambda: np.zeros(0))
    indicators: np.ndarray = field(default_factory=lambda: np.zeros((0, 2), int))

    def learn(self, fresh: Inputs) -> None:
        self.rows_since += len(fresh.rows)
        available = min(len(fresh.history.labelled), self.window)
        # Until the window is full, refits come each time that the rows have doubled.
        filling = self.fitted_rows < self.window
        due = (
            available >= min(2 * self.fitted_rows, self.window)
            if filling
            else self.rows_since >= self.refit_every
        )
        if due:
            self.catch_up(fresh)

    def catch_up(self, fresh: Inputs) -> None:
        rows = fresh.newest(self.window)
        if not self.rows_since or len(rows.rows) < min(_FEWEST_ROWS, self.window):
            return
        # If the fit raises, the learner sits out until the next one is due.
        self.fitted, self.fitted_rows, self.rows_since = None, len(rows.rows), 0
        self._choose_columns(rows)
        y = rows.history.y[rows.rows]
        self.fitted = Fitted.of(self._build(rows.classifies), self._design(rows), y, rows.classifies)

    def predict(self, rows: Inputs) -> np.ndarray | None:
        return self.fitted.predict(self._design(rows), rows.history.answer.shape[1]) if self.fitted else None

    def _build(self, classifies: bool) -> Any:
        if isinstance(self.recipe, str):
            return (CLASSIFIERS if classifies else REGRESSORS)[self.recipe](self.seed)
        return seeded_clone(self.recipe.value, self.seed)

    def _choose_columns(self, rows: Inputs) -> None:
        X = rows.history.X[rows.rows]
        used, nominal = ~np.isnan(X).all(axis=0), rows.encoder.levels[: X.shape[1]] > 0
        if rows.layout.time is not None and np.count_nonzero(used) > 1:
            used[rows.layout.time] = False
        self.numeric = np.flatnonzero(used & ~nominal)
        self.fills = np.nanmedian(X[:, self.numeric], axis=0)
        pairs = []
        for column in np.flatnonzero(used & nominal):
            codes, counts = np.unique(X[~np.isnan(X[:, column]), column], return_counts=True)
            pairs += [(column, code) for code in codes[np.argsort(-counts, kind="stable")[:_MOST_INDICATORS]]]
        self.indicators = np.array(sorted(pairs), int).reshape(-1, 2)

    def _design(self, rows: Inputs) -> np.ndarray:
        X = rows.history.X[rows.rows]
        numbers, (columns, codes) = X[:, self.numeric], self.indicators.T
        return np.hstack([np.where(np.isnan(numbers), self.fills, numbers), X[:, columns] == codes])


def seeded_clone(estimator: Any, seed: int) -> Any:
    """An unfitted copy on one thread, in which each `random_state` that was left open is `seed`."""
    copy = clone(estimator, safe=False)
    if hasattr(copy, "get_params"):
        tame(copy, seed)
    return copy


@stored("stream-river")
@dataclass
class Incremental(Learner):
    """A River model. It gets numbers under their names, and a category as `{"column=category": 1}`."""

    model: Foreign

    def learn(self, fresh: Inputs) -> None:
        y = fresh.history.y[fresh.rows]
        for row, label in zip(
            self._dicts(fresh), (y.astype(int) if fresh.classifies else y).tolist(), strict=True
        ):
            self.model.value.learn_one(row, label)

    def predict(self, rows: Inputs) -> np.ndarray:
        model = self.model.value
        if not rows.classifies:
            return np.array([[model.predict_one(row)] for row in self._dicts(rows)], float)
        answers = np.full((len(rows.rows), rows.history.answer.shape[1]), np.nan)
        if answers.shape[1] > 2 and not getattr(model, "_multiclass", True):
            raise InputError("This River model tells only two classes apart. Wrap it in OneVsRestClassifier.")
        for answer, row in zip(answers, self._dicts(rows), strict=True):
            try:
                shares = model.predict_proba_one(row)
            except NotImplementedError:
                shares = {model.predict_one(row): 1.0}
            if any(known := [shares.get(code, 0.0) for code in range(len(answer))]):
                answer[:] = np.divide(known, sum(known))
        return answers

    @staticmethod
    def _dicts(rows: Inputs) -> list[dict[str, float]]:
        columns: list[Any] = rows.encoder.columns
        return [
            dict(
                (f"{column.name}={column.categories[int(value)]}", 1.0)
                if column.levels
                else (column.name, value)
                for column, value in zip(columns, row, strict=False)
                if value == value and column.kind != "date"
            )
            for row in rows.history.X[rows.rows].tolist()
        ]
