"""The rows that a stream remembers: the newest labelled ones, and those that still wait for a label."""

from dataclasses import dataclass

import numpy as np

from metapick.data.archive import stored
from metapick.stream.lags import carry_forward


@stored("stream-history")
@dataclass
class History:
    """A table in order of arrival. Its columns are views of buffers that have room to spare."""

    buffers: dict[str, np.ndarray]
    size: int = 0

    @classmethod
    def empty(cls, n_learners: int, classifies: bool) -> History:
        return cls(
            {
                "X": np.zeros((0, 0)),
                "y": np.zeros(0),
                **{name: np.zeros(0, np.int64) for name in ("number", "block", "ahead")},
                "waiting": np.zeros(0, bool),
                "forecasts": np.zeros((0, n_learners, 1)),
                "advice": np.zeros((0, n_learners)),
                "answer": np.zeros((0, 1)),
                "said": np.zeros((0, 1 if classifies else 3)),
            }
        )

    def __post_init__(self) -> None:
        self._show_columns()
        self._find_labelled()

    def __reduce__(self) -> tuple[type, tuple[dict[str, np.ndarray], int]]:
        return History, (self.buffers, self.size)  # A copied view would no longer share its buffer.

    def _show_columns(self) -> None:
        buffers, size = self.buffers, self.size
        self.X = buffers["X"][:size]
        self.y = buffers["y"][:size]  # A number or a class code; NaN until the label comes
        self.number = buffers["number"][:size]
        self.block = buffers["block"][:size]  # -1 for a row that is not scored
        self.ahead = buffers["ahead"][:size]  # Rows past the newest labelled one, on arrival
        self.waiting = buffers["waiting"][:size]
        # What was said on arrival, with a column per class or one for a number. NaN: the learner sat out.
        self.forecasts = buffers["forecasts"][:size]
        self.advice = buffers["advice"][:size]
        self.answer = buffers["answer"][:size]
        self.said = buffers["said"][:size]  # The answer with its bounds, or once it is calibrated

    def _find_labelled(self) -> None:
        self.labelled = np.flatnonzero(self.y == self.y)

    def copy(self) -> History:
        return History({name: buffer.copy() for name, buffer in self.buffers.items()}, self.size)

    def append(self, X: np.ndarray, first_number: int) -> np.ndarray:
        """Add waiting rows, and return their positions."""
        start, stop = self.size, self.size + len(X)
        if X.shape[1] > self.X.shape[1]:
            self._widen("X", X.shape[1], np.nan)
        if stop > len(self.buffers["y"]):
            self._move(np.arange(start), stop + stop // 8 + 64)
        self.size = stop
        self._show_columns()
        rows = np.arange(start, stop)
        self.X[start:], self.y[start:] = X, np.nan
        self.number[start:], self.block[start:] = rows + (first_number - start), -1
        self.ahead[start:] = rows - (self.labelled[-1] if len(self.labelled) else -1)
        self.waiting[start:], self.forecasts[start:] = True, np.nan
        return rows

    def label(self, rows: np.ndarray, y: np.ndarray) -> None:
        self.y[rows], self.waiting[rows] = y, False
        self._find_labelled()

    def truth(self, rows: np.ndarray, classifies: bool) -> np.ndarray:
        """Labels in the shape of answers."""
        y = self.y[rows][:, None]
        return (y == np.arange(self.answer.shape[1])).astype(float) if classifies else y

    def clock(self, stretch: slice, time: int | None) -> np.ndarray:
        """The column at position `time`, or else the rows' numbers. A missing time is the one before it."""
        if time is None:
            return self.number[stretch].astype(float)
        clock = self.X[stretch, time : time + 1].copy()
        carry_forward(clock)
        return clock[:, 0]

    def add_classes(self, n_classes: int) -> None:
        """Earlier forecasts gave a new class no chance."""
        if n_classes > self.answer.shape[1]:
            for name in ("forecasts", "answer", "said"):
                self._widen(name, n_classes, 0.0)
            self._show_columns()

    def forget(self, memory: int) -> None:
        """Drop expired rows and labelled ones beyond `memory`, once they are worth the copying."""
        if self.size - np.count_nonzero(self.waiting) - min(len(self.labelled), memory) > memory // 8:
            keep = self.waiting.copy()
            keep[self.labelled[-memory:]] = True
            rows = np.flatnonzero(keep)
            self._move(rows, len(rows) + memory // 4)
            self.size = len(rows)
            self.__post_init__()

    def _move(self, rows: np.ndarray, capacity: int) -> None:
        for name, old in self.buffers.items():
            self.buffers[name] = np.zeros((capacity, *old.shape[1:]), old.dtype)
            self.buffers[name][: len(rows)] = old[rows]

    def _widen(self, name: str, width: int, fill: float) -> None:
        old = self.buffers[name]
        self.buffers[name] = np.full((*old.shape[:-1], width), fill)
        self.buffers[name][..., : old.shape[-1]] = old
