"""`metapick stream -`: answer each line of standard input at once."""

import json
import signal
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import typer

from metapick.cli.output import note, plain, printable
from metapick.cli.stream_request import Request, note_failures
from metapick.data.lines import LineReader
from metapick.data.notation import Notation
from metapick.data.writing import csv_line
from metapick.errors import InputError, listing
from metapick.stream import checkpoint
from metapick.stream.estimators import StreamEstimator
from metapick.stream.feed import Feed, StrayLabelError
from metapick.stream.settings import whole_number

_SECONDS_BETWEEN_SAVES = 60


class _Stop(BaseException):
    """Raised out of the wait for a line."""


class _Signals:
    """Lets SIGTERM and Ctrl-C end the wait for a line, but never the work on one."""

    def __init__(self) -> None:
        self.received: int | None = None
        self._waiting = False

    @contextmanager
    def caught(self) -> Iterator[None]:
        earlier = {number: signal.signal(number, self._receive) for number in (signal.SIGTERM, signal.SIGINT)}
        try:
            yield
        finally:
            for number, handler in earlier.items():
                signal.signal(number, handler)

    def until_one(self, lines: Iterator[str]) -> Iterator[str]:
        while True:
            try:
                self._waiting = True
                line = None if self.received else next(lines, None)
                self._waiting = False
            except _Stop:
                return
            if line is None:
                return
            yield line

    def _receive(self, number: int, _frame: Any) -> None:
        self.received, waiting, self._waiting = number, self._waiting, False
        if waiting:
            raise _Stop


def follow(request: Request, save_every: int) -> None:
    whole_number("--checkpoint-every", save_every)
    feed, reader, signals = _open_feed(request), LineReader(sys.stdin.buffer, request.reading), _Signals()
    reader.decimal = reader.decimal or feed.state.decimal
    unsaved, saved_at, columns = 0, time.monotonic(), None

    def save() -> None:
        if request.checkpoint:
            feed.state.decimal = reader.decimal
            checkpoint.save(feed.stream, request.checkpoint, vars(feed.state))

    with signals.caught():
        try:
            for line in signals.until_one(iter(reader)):
                if columns is None:
                    columns = _begin(request, feed, reader, line)
                unsaved += 1
                if answer := _answer(feed, reader, line):
                    _write(answer, columns, request.as_json or reader.is_json)
                if unsaved >= save_every or time.monotonic() - saved_at > _SECONDS_BETWEEN_SAVES:
                    save()
                    unsaved, saved_at = 0, time.monotonic()
        except BrokenPipeError:
            save()
            raise
        if columns is not None:
            save()
    _sum_up(feed, request.as_json)
    if signals.received == signal.SIGINT:
        raise typer.Exit(130)
    if feed.state.bad_lines and not feed.state.rows:
        raise InputError("No line could be used.")


def _open_feed(request: Request) -> Feed:
    def start(task: str) -> StreamEstimator:
        stream = request.start(task, **(request.resumed.get_params(deep=False) if request.resumed else {}))
        stream._started().encoder.notation = Notation(dayfirst=request.reading.dayfirst)
        return stream

    task, horizon = request.task, request.horizon or 0
    if request.resumed:
        task = request.resumed.router_.target.task
    elif request.proba or "coverage" in request.settings:
        task = task or ("classification" if request.proba else "regression")
    if task and not (request.feed and request.feed["trial"] is not None):
        request.check_outputs(task)
    stream = request.resumed or start(task or "regression")
    if not isinstance(horizon, str) and whole_number("--horizon", horizon, 0) >= stream.max_waiting:
        raise InputError("--horizon must be below --max-waiting, or rows expire before their labels come.")
    stream.router_.waiting.name_rows()
    return Feed(replace(request.feed_state(task), rows=stream.router_.waiting.issued), stream, start)


def _begin(request: Request, feed: Feed, reader: LineReader, line: str) -> list[str]:
    """Take in the first line's format, and return the columns of the output."""
    try:
        reader.start(line)
    except InputError as error:
        raise InputError(f"The header on line {reader.number} cannot be read. {error}") from error
    if reader.header is not None:
        feed.check_header(reader.header)
    columns = [feed.state.id or "row", "prediction"]
    columns += ["lower", "upper"] if "coverage" in request.settings else []
    if request.as_json or reader.is_json:
        return columns + ["probabilities"] * request.proba
    # A header cannot grow with the classes.
    columns += ["probability"] * request.proba
    _emit(csv_line(columns))
    return columns


def _answer(feed: Feed, reader: LineReader, line: str) -> dict[str, Any] | None:
    guessing = feed.state.trial is not None
    try:
        row = reader.parse(line)
        answer = None if row is None else feed.take(row)
    except InputError as error:
        if isinstance(error, StrayLabelError):
            feed.state.stray_labels += 1
        else:
            feed.state.bad_lines += 1
        note(f"Skipped line {reader.number}. {error}")
        return None
    if guessing and feed.state.trial is None:
        note(f"The task is {feed.state.task}, guessed from the labels. --task states it.")
    return answer


def _write(answer: dict[str, Any], columns: list[str], as_json: bool) -> None:
    answer["probability"] = max(answer["probabilities"].values()) if "probabilities" in answer else None
    shown = plain({name: answer.get(name) for name in columns})
    line = json.dumps(shown) + "\n" if as_json else csv_line(shown.values())
    _emit(printable(line) if sys.stdout.isatty() else line)


def _emit(text: str) -> None:
    sys.stdout.buffer.write(text.encode())
    sys.stdout.buffer.flush()


def _sum_up(feed: Feed, as_json: bool) -> None:
    state, status = feed.state, feed.stream.status_
    status = {"task": state.task, **status, "bad_lines": state.bad_lines, "stray_labels": state.stray_labels}
    if state.rows and not status["scored"] and not state.held:
        found = listing(feed.stream.router_.encoder.names, 30)
        note(f"Warning: no label has come under {state.target!r}. The columns found are {found}.")
    note_failures(feed.stream)
    if as_json:
        note(json.dumps(plain(status)))
    else:
        shown = {
            name: value
            for name, value in plain(status).items()
            if value is not None and not isinstance(value, dict)
        }
        note(
            ", ".join(
                f"{name.replace('_', ' ')} {value:{'.5g' if isinstance(value, float) else ''}}"
                for name, value in shown.items()
            )
        )
