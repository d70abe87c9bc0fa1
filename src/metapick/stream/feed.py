"""A live feed: each line is a row to predict, a label, or both."""

import contextlib
import math
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from metapick.data.batch import Batch
from metapick.data.dates import parse_date
from metapick.data.frames import find_positions, match_names
from metapick.data.growing import lacks_label
from metapick.data.numerals import parse_number
from metapick.data.target import Target
from metapick.data.values import as_label, is_missing
from metapick.errors import InputError
from metapick.stream.estimators import StreamClassifier, StreamEstimator, checked_labels
from metapick.stream.sizes import needs_dates, seconds_of

# Until so many labels or lines have come, a guessed task may change.
_LABELS_TO_GUESS, _LINES_TO_GUESS = 100, 5000


class StrayLabelError(InputError):
    """A label for which no row is waiting."""


@dataclass
class FeedState:
    """What a checkpoint keeps of a feed, beside its stream."""

    target: str
    id: str | None
    ignored: list[str]
    horizon: int | str
    task: str | None
    trial: list[dict[str, Any]] | None
    """While the task is only a guess, every line so far, to be taken again if the guess changes."""
    trial_labels: list[Any] = field(default_factory=list)
    rows: int = 0
    held: deque[tuple[float, Any, Any]] = field(default_factory=deque)
    """Labels that came with their rows and wait out the horizon: when each is due, its id, and the label."""
    labelled: deque[Any] = field(default_factory=deque)
    """The ids that got their labels last."""
    bad_lines: int = 0
    stray_labels: int = 0
    decimal: str | None = None
    known: str | None = None
    """The column by which a backtest delayed its labels, which is no attribute."""


class Feed:
    def __init__(
        self, state: FeedState, stream: StreamEstimator, start: Callable[[str], StreamEstimator]
    ) -> None:
        """`start` makes a new stream for a task."""
        self.state, self.stream, self._start = state, stream, start
        self._labelled = set(state.labelled)
        self._seconds = seconds_of("horizon", state.horizon)

    def check_header(self, names: list[str]) -> None:
        ignored = (
            () if self.state.rows else self.state.ignored
        )  # Only a first run can hold a slip of the name
        needed = (self.state.target, self.state.id, self.stream.time, self.stream.by, *ignored)
        find_positions(names, [name for name in needed if name is not None], "the input")

    def take(self, line: dict[str, Any]) -> dict[str, Any] | None:
        """Return the prediction for a row, or None for a label. An `InputError` has changed nothing."""
        state = self.state
        if state.trial is not None:
            self._guess_task(self._split(line)[2])
        answer = self._take(line)
        if state.trial is not None:
            state.trial.append(line)
            if state.task and (
                len(state.trial_labels) >= _LABELS_TO_GUESS or len(state.trial) >= _LINES_TO_GUESS
            ):
                state.trial, state.trial_labels = None, []
            elif len(state.trial) > _LINES_TO_GUESS:
                del state.trial[0]
        return answer

    def _split(self, line: dict[str, Any]) -> tuple[dict[str, Any], Any, Any]:
        """A line's attributes, its id as written, and its label or None."""
        state, names, row = self.state, list(line), dict(line)
        places = match_names(
            names, [name for name in (state.target, state.id, state.known, *state.ignored) if name]
        )
        taken = {name: row.pop(names[at]) for name, at in places.items()}
        label = taken.get(state.target)
        if lacks_label(label, state.task == "classification"):
            label = None
        if state.id and not as_label(taken.get(state.id)):
            raise InputError(f"It has no {state.id!r}.")
        return row, taken.get(state.id or ""), label.strip() if isinstance(label, str) else label

    def _take(self, line: dict[str, Any]) -> dict[str, Any] | None:
        row, written, label = self._split(line)
        state, router = self.state, self.stream._started()
        name = as_label(written) if state.id else None
        if label is not None:
            checked_labels(router, [label], 1)
            if name is None and self._is_bare(row):
                name = self._oldest_without_label()
            if name in router.waiting.serials:
                self._observe(name, label)
                return None
            if state.id and (name in self._labelled or self._is_bare(row)):
                why = "has had its label" if name in self._labelled else "is not waiting for a label"
                raise StrayLabelError(f"The row with the id {name!r} {why}.")
        return self._forecast(row, state.rows + 1 if name is None else name, label, written)

    def _is_bare(self, row: dict[str, Any]) -> bool:
        """Whether a line has none of the attributes that rows have. Its time and key do not count."""
        router = self.stream.router_
        columns = [column.name for column in router.encoder.columns if column.kind != "date"]
        frame = {name for name in (self.stream.time, self.stream.by) if name}
        telling = set(columns) - {columns[at] for at in match_names(columns, frame).values()}
        known = set(router.encoder.names)
        cells = [value for name, value in row.items() if name in telling or name not in known or not telling]
        return bool(known or row or self.state.id) and all(map(is_missing, cells))

    def _oldest_without_label(self) -> Any:
        held = {name for _, name, _ in self.state.held}
        return next((name for name in self.stream.router_.waiting.serials if name not in held), None)

    def _forecast(self, row: dict[str, Any], name: Any, label: Any, written: Any) -> dict[str, Any]:
        state, stream = self.state, self.stream
        now, delay = (
            (state.rows, int(state.horizon) + 1)
            if self._seconds is None
            else (self._time(row), self._seconds)
        )
        self._release(now)
        said = stream._forecast(Batch.of_row(row), [name])[0]
        state.rows += 1
        answer: dict[str, Any] = {
            state.id or "row": state.rows if written is None else written,
            "prediction": None,
        }
        if isinstance(stream, StreamClassifier):
            if stream.router_.target.n_classes:
                answer["prediction"] = stream._decode(said[None]).tolist()[0]
                answer["probabilities"] = dict(
                    zip(stream.classes_.tolist(), said[stream._sorted()], strict=True)
                )
        elif state.task:
            answer |= dict(zip(("prediction", "lower", "upper"), said.tolist(), strict=True))
        if label is not None:
            state.held.append((now + delay, name, label))
            self._release(now if self._seconds is not None else state.rows)
        return answer

    def _time(self, row: dict[str, Any]) -> float:
        names, dayfirst = list(row), self.stream.router_.encoder.dayfirst
        time = self.stream.time
        cells = (
            row.values() if time is None else [row[names[at]] for at in match_names(names, [time]).values()]
        )
        for cell in cells:
            if (seconds := parse_date(cell, dayfirst)) is not None and not math.isnan(seconds):
                return seconds
        raise needs_dates("horizon")

    def _release(self, now: float) -> None:
        held = self.state.held
        while held and (held[0][0] <= now or len(held) >= self.stream.max_waiting):
            _, name, label = held.popleft()
            if name in self.stream.router_.waiting.serials:
                self._observe(name, label)

    def _observe(self, name: Any, label: Any) -> None:
        self.stream.observe([label], [name])
        if self.state.id:
            self._labelled.add(name)
            self.state.labelled.append(name)
            if len(self.state.labelled) > self.stream.max_waiting:
                self._labelled.discard(self.state.labelled.popleft())

    def _guess_task(self, label: Any) -> None:
        """Text means classes, and so do a few whole numbers that repeat."""
        state = self.state
        if label is None:
            return
        labels = [*state.trial_labels, label]
        numbers = np.array(
            [parse_number(one) if not isinstance(one, bool) else None for one in labels], float
        )
        if np.isnan(numbers[0]):
            task = "classification"
        elif not np.isfinite(numbers[-1]):
            raise InputError(
                f"The label {label!r} is no number, as the earlier ones were. For classes, pass --task."
            )
        else:
            task = "regression" if (numbers % 1).any() else Target.infer(numbers).task
        state.trial_labels = labels
        if task != state.task:
            state.task, state.rows, state.held, state.labelled = (
                task,
                state.rows - self.stream._started().forecasts,
                deque(),
                deque(),
            )
            self.stream, self._labelled = self._start(task), set()
            for line in state.trial or []:
                with contextlib.suppress(InputError):
                    self._take(line)
