"""The learners of a stream. One that fails sits out, and the others go on."""

import copy
from collections import Counter
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np

from metapick.data.archive import Foreign, stored
from metapick.data.growing import GrowingEncoder
from metapick.errors import InputError, listing
from metapick.stream.adapters import CLASSIFIERS, REGRESSORS, Incremental, Windowed
from metapick.stream.boosting import Boosting, LaggedBoosting, ShortBoosting
from metapick.stream.history import History
from metapick.stream.inputs import Inputs
from metapick.stream.layout import Layout, plan_layout
from metapick.stream.online import Autoregression, LaggedLinear, Learner, Linear, Neighbours, RecentMean
from metapick.stream.settings import Settings


def _default_learners(settings: Settings) -> dict[str, Learner]:
    window, seed = settings.window, settings.seed
    learners: dict[str, Learner] = {
        "last_label": RecentMean(1),
        "recent_mean": RecentMean(max(window // 16, 2)),
        "linear": Linear(half_life=window / 3, penalty=2.0),
        "boosting": Boosting(seed, settings.memory),
        "short_boosting": ShortBoosting(seed, window),
    }
    if settings.classifies:
        learners["long_linear"] = Linear(half_life=4 * window, penalty=2.0)
        learners["neighbours"] = Neighbours(window, count=5)
    else:
        learners["autoregression"] = Autoregression(half_life=4 * window, penalty=5.0)
        learners["short_autoregression"] = Autoregression(half_life=window / 2, penalty=5.0)
        learners["log_autoregression"] = Autoregression(half_life=2 * window, penalty=2.0, logarithm=True)
    learners["lagged_linear"] = LaggedLinear(half_life=1.5 * window, penalty=4.0)
    learners["lagged_boosting"] = LaggedBoosting(seed, settings.memory)
    return learners


def _entries(pool: Any, settings: Settings) -> list[tuple[str, Any]]:
    """Each learner's name, and its estimator or the name of a built-in one."""
    if isinstance(pool, Mapping):
        return [(str(name), entry) for name, entry in pool.items()]
    groups = {
        "default": tuple(_default_learners(settings)),
        "paper": tuple(CLASSIFIERS if settings.classifies else REGRESSORS),
    }
    entries, seen = [], Counter[str]()
    for item in pool if isinstance(pool, list | tuple) else [pool]:
        for entry in groups.get(item, [item]) if isinstance(item, str) else [item]:
            name = entry if isinstance(entry, str) else type(entry).__name__
            seen[name] += 1
            entries.append((name if seen[name] == 1 else f"{name}_{seen[name]}", entry))
    return entries


def _learner(entry: Any, settings: Settings) -> Learner:
    schedule = settings.window, settings.refit_every, settings.seed
    if isinstance(entry, str):
        own, batch = _default_learners(settings), [name for name, _ in _entries("paper", settings)]
        if entry not in (*own, *batch):
            choices = listing(["default", "paper", *own, *batch], 30)
            raise InputError(f"There is no learner {entry!r} for this task. Choose from {choices}.")
        return own[entry] if entry in own else Windowed(entry, *schedule)
    if not isinstance(entry, type):
        if hasattr(entry, "learn_one") and hasattr(entry, "predict_one"):
            return Incremental(Foreign(copy.deepcopy(entry)))
        if hasattr(entry, "fit") and hasattr(entry, "predict"):
            return Windowed(Foreign(entry), *schedule)
    raise InputError(f"A pool takes names and instances of scikit-learn or River models, not {entry!r}.")


@stored("stream-pool")
@dataclass
class Pool:
    settings: Settings
    names: list[str]
    learners: list[Learner]
    guide: int | None
    layout: Layout | None = None
    planned_rows: int = 0
    """Labelled rows that the layout was last judged on."""
    rows_since: int = 0
    planned_kinds: tuple[int, int] = (0, 0)
    """The outputs, and the columns and categories, that were known then."""
    failures: dict[str, int] = field(default_factory=dict)
    last_errors: dict[str, str] = field(default_factory=dict)

    @classmethod
    def of(cls, pool: Any, settings: Settings) -> Pool:
        entries = _entries(pool, settings)
        if not entries:
            raise InputError("The pool is empty. Give at least one learner, or leave the default.")
        learners = [_learner(entry, settings) for _, entry in entries]
        guide = next((at for at, learner in enumerate(learners) if type(learner) is Boosting), None)
        earlier = [at for at, one in enumerate(learners) if one.stage < 2 and not isinstance(one, RecentMean)]
        for learner in learners:
            if isinstance(learner, LaggedLinear | LaggedBoosting):
                stepwise = [at for at in earlier if learners[at].stage == 1]
                learner.advisers = (stepwise or earlier) if isinstance(learner, LaggedBoosting) else earlier
        return cls(settings, [name for name, _ in entries], learners, guide)

    @cached_property
    def _order(self) -> list[int]:
        return sorted(range(len(self.learners)), key=lambda at: self.learners[at].stage)

    def forecast(self, history: History, encoder: GrowingEncoder, rows: np.ndarray) -> None:
        """Write each learner's forecasts for these rows into the history."""
        if self.layout is None:
            return
        inputs, forecasts = self._inputs(history, encoder, rows), history.forecasts[rows[0] :]

        def predict(at: int) -> None:
            answer = self.learners[at].predict(inputs)
            if answer is not None:
                forecasts[:, at] = answer

        self._each(predict)
        # Beyond this size, squared errors overflow.
        forecasts[~(np.abs(forecasts) < 1e150).all(axis=2)] = np.nan

    def learn(self, history: History, encoder: GrowingEncoder, rows: np.ndarray) -> None:
        self.rows_since += len(rows)
        restart = self._review_layout(history, encoder)
        inputs = self._inputs(history, encoder, rows)
        self._each(lambda at: (self.learners[at].restart if restart else self.learners[at].learn)(inputs))

    def catch_up(self, history: History, encoder: GrowingEncoder) -> None:
        """Refit the batch learners that have not seen the newest labels."""
        inputs = self._inputs(history, encoder, history.labelled[-1:])
        self._each(lambda at: self.learners[at].catch_up(inputs))

    def _inputs(self, history: History, encoder: GrowingEncoder, rows: np.ndarray) -> Inputs:
        assert self.layout is not None
        return Inputs(history, encoder, self.layout, self.settings.classifies, self.guide, rows)

    def _each(self, task: Callable[[int], None]) -> None:
        for at in self._order:
            try:
                task(at)
            except Exception as error:
                name = self.names[at]
                # Replaced and not changed in place, since a what-if shares them.
                self.failures = self.failures | {name: self.failures.get(name, 0) + 1}
                self.last_errors = self.last_errors | {name: f"{type(error).__name__}: {error}"}

    def _review_layout(self, history: History, encoder: GrowingEncoder) -> bool:
        """Plan again when the rows have doubled or something new has come. True if the layout changed."""
        # Rare categories of a large column do not count, or it would be reviewed without end.
        kinds = history.answer.shape[1], int(np.minimum(encoder.levels, 32).sum()) + history.X.shape[1]
        forced = self.layout is None or kinds[0] != self.planned_kinds[0]
        wait = min(self.planned_rows, self.settings.memory // 2)
        if kinds != self.planned_kinds:
            wait = min(wait, max(self.settings.window // 4, 16))
        if not forced and self.rows_since < wait:
            return False
        layout = plan_layout(history, encoder, self.settings.classifies, self.settings.time)
        self.planned_rows, self.planned_kinds, self.rows_since = len(history.labelled), kinds, 0
        if not forced and self.layout and self.layout.suits(layout):
            self.layout.reach = layout.reach
            return False
        self.layout = layout
        return True
