"""The test-then-train loop on encoded rows: forecasts go out at once, and labels come back later."""

import copy
from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import partial

import numpy as np

from metapick.data.archive import stored
from metapick.data.growing import GrowingEncoder
from metapick.data.values import fold
from metapick.metafeatures.window import Window
from metapick.stream.history import History
from metapick.stream.metadata import Advice, Block, MetaData
from metapick.stream.pool import Pool
from metapick.stream.selectors import Answered, Selector
from metapick.stream.settings import Settings
from metapick.stream.uncertainty import Calibration, Intervals


@stored("stream-engine")
@dataclass
class Engine:
    """One stream. Its rows are known by their numbers, counted from 0."""

    history: History
    pool: Pool
    metadata: MetaData
    selector: Selector
    uncertainty: Intervals | Calibration
    blocks: dict[int, Block] = field(default_factory=dict)
    """Those that still lack rows or labels, by their first row."""
    filling: int | None = None
    """The block that the next row joins; None if it begins one."""
    overdue: list[int] = field(default_factory=list)
    """Blocks whose last waiting rows have expired."""
    next_number: int = 0
    closed: list[Block] | None = field(default=None, init=False)
    """If a list, each block joins it once its labels are in."""

    @property
    def settings(self) -> Settings:
        return self.pool.settings

    def forecast(self, X: np.ndarray, encoder: GrowingEncoder, *, scored: bool = True) -> np.ndarray:
        """Keep the rows, and return for each its number with bounds, or its class probabilities."""
        history = self.history
        self._expire()
        history.forget(self.settings.memory)
        rows = history.append(X, self.next_number)
        self.next_number += len(rows)
        self.pool.forecast(history, encoder, rows)
        start = int(rows[0])
        history.advice[start:] = 1 / len(self.pool.names)
        pieces = list(self._join_blocks(start, encoder)) if scored else []
        weights = self._answer(slice(start, None))
        for block, piece in pieces:
            block.weights = block.weights + weights[piece.start - start : piece.stop - start].sum(axis=0)
        history.said[start:] = said = self.uncertainty.express(history.answer[start:], history.ahead[start:])
        return said

    def observe(self, numbers: np.ndarray, y: np.ndarray, encoder: GrowingEncoder) -> None:
        """Take numbers or class codes as the labels of waiting rows."""
        history, order = self.history, np.argsort(numbers)
        rows, y = np.searchsorted(history.number, numbers[order]), y[order]
        if self.settings.classifies:
            history.add_classes(int(y.max()) + 1)
        history.label(rows, y)
        answered = self._answered(rows)
        # The cold start's answers say nothing about the learners, and their errors can be of any size.
        if len(told := rows[~np.isnan(answered.forecasts[:, :, 0]).all(axis=1)]):
            record = answered if len(told) == len(rows) else self._answered(told)
            self.selector.learn(record, history.answer[told], history.truth(told, self.settings.classifies))
            self.uncertainty.learn(history.said[told], record.ahead, history.y[told])
        outputs = np.concatenate([answered.forecasts, history.answer[rows, None]], axis=1)
        errors = self._decide(outputs) - y[:, None]
        self._close_blocks(
            self._settle(rows, np.abs(np.sign(errors)) if self.settings.classifies else errors**2)
        )
        self.pool.learn(history, encoder, rows)

    def what_if(self) -> Engine:
        """A twin that forecasts without a trace. It shares the fitted models, which forecasts only read."""
        twin = copy.copy(self)
        twin.history, twin.pool, twin.metadata = (
            self.history.copy(),
            copy.copy(self.pool),
            copy.copy(self.metadata),
        )
        twin.blocks = {first: copy.copy(block) for first, block in self.blocks.items()}
        return twin

    def look_ahead(self, X: np.ndarray, encoder: GrowingEncoder) -> None:
        """Begin a block with the advice that the attributes of all its rows give."""
        twin = self.what_if()
        twin.forecast(X, encoder)
        seen, self.metadata = twin.blocks[self.next_number], twin.metadata
        self._begin_block(self.next_number, seen.features, seen.advice)

    def end_block(self) -> None:
        """Let the next row begin a block, however few rows this one has."""
        self.filling = None
        self._close_blocks(list(self.blocks))

    def _join_blocks(self, start: int, encoder: GrowingEncoder) -> Iterator[tuple[Block, slice]]:
        history, size = self.history, self.settings.block
        while start < history.size:
            if self.filling is None:
                features = self.metadata.describe(partial(self._window, slice(start, start + size), encoder))
                advice = self.selector.advise(features, self.metadata)
                self._begin_block(int(history.number[start]), features, advice)
            assert self.filling is not None
            block = self.blocks[self.filling]
            piece = slice(start, min(start + size - block.rows, history.size))
            history.block[piece], history.advice[piece] = self.filling, block.advice.weights
            block.rows += piece.stop - start
            if block.rows == size:
                self.filling = None
            yield block, piece
            start = piece.stop

    def _begin_block(self, first_row: int, features: np.ndarray, advice: Advice) -> None:
        count = len(self.pool.names)
        self.blocks[first_row] = Block(first_row, features, advice, np.zeros(count + 1), np.zeros(count))
        self.filling = first_row

    def _window(self, selection: slice, encoder: GrowingEncoder) -> Window:
        history, size = self.history, self.settings.window
        train, horizon = history.labelled[-size:], np.flatnonzero(history.waiting[: selection.start])[-size:]
        names, time = encoder.names, self.settings.time and fold(self.settings.time)
        shown = [
            at for at, one in enumerate(encoder.columns) if one.kind != "date" and fold(one.name) != time
        ]
        X = [history.X[rows][:, shown] for rows in (train, horizon, selection)]
        said = [self._decide(history.forecasts[rows]) for rows in (train, horizon, selection)]
        return Window(
            train=X[0],
            horizon=X[1],
            selection=X[2],
            y=history.y[train],
            columns=[names[at] for at in shown],
            levels=encoder.levels[shown],
            n_classes=history.answer.shape[1] if self.settings.classifies else 0,
            learners=self.pool.names,
            predicted_train=said[0],
            predicted_horizon=said[1],
            predicted_selection=said[2],
        )

    def _decide(self, outputs: np.ndarray) -> np.ndarray:
        """Numbers or class codes from outputs on the last axis; NaN stays NaN."""
        return outputs.argmax(axis=-1) + 0 * outputs[..., 0] if self.settings.classifies else outputs[..., 0]

    def _answered(self, rows: slice | np.ndarray) -> Answered:
        return Answered(self.history.forecasts[rows], self.history.advice[rows], self.history.ahead[rows])

    def _answer(self, rows: slice) -> np.ndarray:
        """Write the answers of new rows into the history, and return the weights behind them."""
        history = self.history
        forecasts = history.forecasts[rows]
        present = forecasts[:, :, 0] == forecasts[:, :, 0]
        weights = self.selector.weigh(self._answered(rows)) * present
        weightless = ~(weights.sum(axis=1) > 0)
        weights[weightless] = present[weightless]
        weights /= np.maximum(weights.sum(axis=1, keepdims=True), np.finfo(float).tiny)
        history.answer[rows] = (weights[:, :, None] * forecasts).sum(axis=1, where=present[:, :, None])
        if weightless.any():
            history.answer[rows][~present.any(axis=1)] = self._fallback()
        return weights

    def _fallback(self) -> np.ndarray | float:
        """The answer when no learner has one: the window's mean or class shares, or else 0 or even odds."""
        known = self.history.labelled[-self.settings.window :]
        if len(known):
            return self.history.truth(known, self.settings.classifies).mean(axis=0)
        return self.settings.classifies / self.history.answer.shape[1]

    def _expire(self) -> None:
        history, oldest = self.history, self.next_number - self.settings.max_waiting
        stale = np.flatnonzero(history.waiting[: np.searchsorted(history.number, oldest)])
        history.waiting[stale] = False
        for first in self._finished(self._settle(stale, None)):
            # A block with some labels is closed when more arrive, since a forecast must not train.
            if self.blocks[first].labelled:
                self.overdue = [*self.overdue, first]
            else:
                del self.blocks[first]

    def _settle(self, rows: np.ndarray, losses: np.ndarray | None) -> list[int]:
        """Count rows towards their blocks, with their losses or as expired. Returns those blocks."""
        owners = self.history.block[rows]
        touched = sorted(set(owners.tolist()) - {-1})
        for first in touched:
            block, mine = self.blocks[first], owners == first
            count = int(np.count_nonzero(mine))
            block.settled += count
            if losses is not None:
                block.labelled, block.losses = block.labelled + count, block.losses + losses[mine].sum(axis=0)
        return touched

    def _finished(self, candidates: list[int]) -> list[int]:
        return [
            at for at in candidates if at != self.filling and self.blocks[at].settled == self.blocks[at].rows
        ]

    def _close_blocks(self, candidates: list[int]) -> None:
        finished, self.overdue = self._finished(sorted({*self.overdue, *candidates})), []
        labelled = [block for block in map(self.blocks.pop, finished) if block.labelled]
        for block in labelled:
            self.metadata.add(block)
        if self.closed is not None:
            self.closed += labelled
        if labelled:
            self.selector.review(self.metadata)
