"""Between a user's rows and the engines: encodes rows and labels, and sends each to the engine of its key."""

import copy
import math
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from metapick.data.archive import stored
from metapick.data.batch import Batch
from metapick.data.frames import find_positions
from metapick.data.growing import GrowingEncoder, with_classes
from metapick.data.target import Target
from metapick.stream.engine import Engine
from metapick.stream.waiting import Waiting

COMMON = -1
"""The engine that learns from all keys, and answers for those that have few labels of their own."""
_YOUNG_LABELS = 60
_COMMON_EVERY = 8


@stored("stream-router")
@dataclass
class Router:
    """Without `by`, every row has the key 0. With it, a row's key is the code of its value in that column."""

    blank: Engine
    by: str | None
    target: Target
    encoder: GrowingEncoder = field(default_factory=GrowingEncoder)
    engines: dict[int, Engine] = field(default_factory=dict)
    waiting: Waiting = field(default_factory=Waiting)
    rows_of: dict[int, int] = field(default_factory=dict)
    labels_of: dict[int, int] = field(default_factory=dict)
    forecasts: int = 0
    blind: int = 0
    """Forecasts made before any label."""
    scored: int = 0
    loss: float = 0.0
    share: tuple[int, int] = field(default=(0, 1), init=False)
    """A worker's number, and how many there are. Each runs its own engines, and outputs are summed."""

    @property
    def n_outputs(self) -> int:
        return 3 if self.target.classes is None else max(self.target.n_classes, 1)

    def encode(self, batch: Batch) -> tuple[np.ndarray, np.ndarray]:
        """The rows as floats, and their keys. A row without a key gets `COMMON`."""
        X = self.encoder.encode(self.keyed(batch))
        if self.by is None:
            return X, np.zeros(len(X), int)
        codes = X[:, find_positions(self.encoder.names, [self.by])[0]]
        return X, np.nan_to_num(codes, nan=COMMON).astype(int)

    def keyed(self, batch: Batch) -> Batch:
        """The batch, with its key column marked as categories. Named columns must be in the first rows."""
        if self.encoder.columns:
            return batch
        names = batch.names or [f"x{at}" for at in range(len(batch.arrays))]
        if (time := self.blank.settings.time) is not None:
            find_positions(names, [time], "X")
        if self.by is None:
            return batch
        return replace(batch, declared=batch.declared | {names[find_positions(names, [self.by], "X")[0]]})

    def forecast(self, batch: Batch, ids: list[Any] | None = None, *, scored: bool = True) -> np.ndarray:
        """Keep the rows, and return for each its number with bounds, or its class probabilities."""
        self.waiting.check_unused(ids or [])
        said = np.zeros((batch.size, self.n_outputs))
        if not batch.size:
            return said
        X, keys = self.encode(batch)
        self.waiting.expire(self.blank.settings.max_waiting)
        numbers = np.full((2, len(X)), -1)
        for key, rows, weights in self._routes(keys):
            first = self.rows_of.get(key, 0)
            self.rows_of[key] = first + len(rows)
            numbers[int(key == COMMON), rows] = np.arange(first, first + len(rows))
            if engine := self.engine(key):
                answers = engine.forecast(X[rows], self.encoder, scored=scored)
                used = weights > 0
                said[rows[used], : answers.shape[1]] += answers[used] * weights[used, None]
        predictions = (self.decide(said) if scored else np.full(len(X), np.nan)).tolist()
        self.waiting.add(
            list(zip(ids or [None] * len(X), predictions, keys.tolist(), *numbers.tolist(), strict=True))
        )
        self.forecasts += scored * len(X)
        self.blind += scored * len(X) * (not self.labels_of)
        return said

    def observe(self, serials: list[int], labels: np.ndarray) -> None:
        """Take the labels of waiting rows. If one cannot be used, nothing changes."""
        if not serials:
            return
        target = with_classes(self.target, labels)
        y, self.target = target.encode(labels).astype(float), target
        predictions, keys, own, common = np.array([ticket[1:] for ticket in self.waiting.take(serials)]).T
        errors = (predictions - y)[predictions == predictions]
        self.scored += len(errors)
        self.loss += float(errors @ errors if target.classes is None else np.count_nonzero(errors))
        for key in sorted({*keys.astype(int).tolist(), COMMON}):
            numbers, rows = (common, common >= 0) if key == COMMON else (own, keys == key)
            if count := int(np.count_nonzero(rows)):
                self.labels_of[key] = self.labels_of.get(key, 0) + count
                if engine := self.engine(key):
                    engine.observe(numbers[rows].astype(int), y[rows], self.encoder)

    def decide(self, said: np.ndarray) -> np.ndarray:
        """Numbers, or class codes."""
        return said[:, 0] if self.target.classes is None else said.argmax(axis=1)

    def engine(self, key: int) -> Engine | None:
        """The engine of a key, started if need be; None if it is another worker's."""
        if key % self.share[1] != self.share[0]:
            return None
        if key not in self.engines:
            self.engines[key] = copy.deepcopy(self.blank)
            self.engines[key].history.add_classes(self.target.n_classes)
        return self.engines[key]

    def what_if(self, batch: Batch) -> np.ndarray:
        twin = replace(
            self, encoder=copy.deepcopy(self.encoder), waiting=Waiting(), rows_of=dict(self.rows_of)
        )
        keys = {*twin.encode(batch)[1].tolist(), COMMON} if batch.size else set()
        twin.engines = {key: self.engines[key].what_if() for key in keys & self.engines.keys()}
        return twin.forecast(batch)

    def oldest_equal(self, row: Batch) -> list[int]:
        """The serial number of the oldest waiting row with these attributes, if there is one."""
        if not self.waiting.tickets:
            return []
        wanted, keys = self.encode(row)
        key, engine = int(keys[0]), self.engines.get(int(keys[0]))
        if engine is None:
            return []
        history = engine.history
        rows, width = np.flatnonzero(history.waiting), history.X.shape[1]
        if not np.isnan(wanted[0, width:]).all():
            return []
        for candidates in (rows[:1], rows):  # Labels mostly come in order.
            held = history.X[candidates]
            equal = ((held == wanted[:, :width]) | (np.isnan(held) & np.isnan(wanted[:, :width]))).all(axis=1)
            numbers = set(history.number[candidates[equal]].tolist())
            for serial, (_, _, its_key, own, common) in self.waiting.tickets.items() if numbers else ():
                if its_key == key and (common if key == COMMON else own) in numbers:
                    return [serial]
        return []

    def _routes(self, keys: np.ndarray) -> Iterator[tuple[int, np.ndarray, np.ndarray]]:
        """Each engine that gets rows, those rows, and its weight in their answers."""
        if self.by is None:
            yield 0, np.arange(len(keys)), np.ones(len(keys))
            return
        labels = np.array([self.labels_of.get(key, 0) * (key != COMMON) for key in keys.tolist()])
        own = np.minimum(labels / _YOUNG_LABELS, 1)
        for key in sorted(set(keys.tolist()) - {COMMON}):
            rows = np.flatnonzero(keys == key)
            yield key, rows, own[rows]
        # Some rows of grown keys keep the common engine current. The golden ratio spreads them over all keys.
        sampled = (self.waiting.issued + np.arange(len(keys))) * (
            1 + math.sqrt(5)
        ) / 2 % 1 < 1 / _COMMON_EVERY
        if len(rows := np.flatnonzero((own < 1) | sampled)):
            yield COMMON, rows, 1 - own[rows]
