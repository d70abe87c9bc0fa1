"""`metapick stream FILE`: a backtest, and the files that it leaves."""

import sys
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from time import monotonic
from typing import Any

import numpy as np
import pandas as pd

from metapick.cli.guards import check_exports, refuse_copies
from metapick.cli.output import note
from metapick.cli.stream_request import Request
from metapick.cli.stream_summary import show_backtest
from metapick.data.batch import Batch
from metapick.data.files import read_table, write_csv
from metapick.data.frames import find_column, match_names
from metapick.data.growing import GrowingEncoder
from metapick.data.notation import Notation
from metapick.data.target import Target, unlabelled
from metapick.data.values import as_label
from metapick.errors import InputError
from metapick.report import write_report
from metapick.stream import checkpoint
from metapick.stream.assembly import TELLING_FEATURES
from metapick.stream.backtesting import Protocol, backtest, replay
from metapick.stream.demo import make_demand
from metapick.stream.estimators import StreamEstimator, StreamRegressor
from metapick.stream.results import Backtest
from metapick.stream.sizes import Pace, followed_dates, suggest_sizes

_SECONDS_BETWEEN_LINES = 10


def replay_file(
    request: Request,
    path: Path,
    *,
    out: Path | None,
    report: Path | None,
    importance: bool,
    kept: list[str] | None,
    **replaying: Any,
) -> None:
    check_exports([out, report], [path, request.checkpoint], csv=out)
    table, result = backtest_file(request, path, importance=importance, kept=kept, **replaying)
    if request.checkpoint:
        _save(request, table, result, replaying["known"])
    if out:
        ids = [find_column(table.columns, request.id)] if request.id else []
        write_csv(out, [_predictions(request, result, table[ids])])
    if report:
        write_report(result, report)
    show_backtest(result, request.as_json, importance=importance)


def _save(request: Request, table: pd.DataFrame, result: Backtest, known: str | None) -> None:
    """With all that a feed needs to go on: how to read its lines, and the names of the rows that wait."""
    assert request.checkpoint
    router, ids = result.stream.router_, None
    if request.id:
        ids = [as_label(cell) for cell in table[find_column(table.columns, request.id)].iloc[result.order]]
    router.waiting.name_rows(ids)
    state = request.feed_state(router.target.task)
    state = replace(state, task=router.target.task, trial=None, trial_labels=[], rows=router.waiting.issued)
    state.known, state.decimal = known or state.known, Notation.of(table).decimal or state.decimal
    checkpoint.save(result.stream, request.checkpoint, vars(state))


def backtest_file(
    request: Request,
    path: Path,
    *,
    known: str | None = None,
    step: int | None = None,
    lookahead: bool = False,
    importance: bool = False,
    kept: list[str] | None = None,
    jobs: int | None = None,
    scheduler: str | None = None,
) -> tuple[pd.DataFrame, Backtest]:
    """Read a file, choose what the request leaves open, and replay it.

    If `kept` is given, a copy of the target that it does not name is an error.
    """
    table = read_table(path, request.reading)
    known = known or (request.feed or {}).get("known")
    target, id_column, known = (
        name and find_column(table.columns, name, path) for name in (request.target, request.id, known)
    )
    # What a checkpoint leaves out need not be in later files.
    ignored = [
        find_column(table.columns, name, path)
        for name in request.ignored
        if not request.feed or match_names(list(table.columns), [name])
    ]
    X = table.drop(columns=[name for name in (target, id_column, known, *ignored) if name])
    for option in ("time", "by"):
        if option in request.settings:
            find_column(X.columns, request.settings[option], path)
    y, missing = table[target], unlabelled(table[target])
    if missing.all():
        raise InputError(f"No row of {path} has a label in {target!r}.")
    if missing.any():
        note(f"{missing.sum():,} rows have no label. They are predicted, but not learned from or scored.")
    batch = Batch.of(X)
    stream = request.resumed or _new_stream(request, batch, y[~missing], importance)
    if kept is not None and X.shape[1] and not request.resumed:
        refuse_copies(
            X[~missing], y[~missing], Target.infer(y[~missing], stream._started().target.task), kept
        )
    request.check_outputs(stream._started().target.task)
    protocol = Protocol(request.horizon or 0, table[known] if known else None, step, lookahead, None, missing)
    with _progress(len(X)) as progress:
        return table, replay(stream, batch, y, protocol, jobs, scheduler, progress)


def _new_stream(request: Request, batch: Batch, labels: pd.Series, importance: bool) -> StreamEstimator:
    task = Target.infer(labels, request.task).task
    if request.task is None:
        note(f"The task is {task}, guessed from the labels. --task states it.")
    encoder, defaults = GrowingEncoder(), dict[str, Any]()
    X = encoder.encode(batch)
    time = request.settings.get("time") or _obvious_time(batch, encoder)
    if time:
        defaults["time"], times = time, X[:, encoder.columns.index(encoder.column(time))]
        if late := np.count_nonzero(np.diff(times) < 0):
            note(f"The rows were put in the order of {time!r}; {late:,} were earlier than the row above.")
    rows = np.ones(len(X), bool)
    if "by" in request.settings:
        keys = X[:, encoder.columns.index(encoder.column(request.settings["by"]))]
        rows = keys == pd.Series(keys).mode().max()
    pace = Pace(times[rows]) if time and encoder.column(time).kind == "date" else None
    sizes = dict(zip(("window", "block"), suggest_sizes(int(rows.sum()), pace), strict=True))
    if chosen := [f"--{name} {size}" for name, size in sizes.items() if name not in request.settings]:
        note(f"Chosen from the data: {' '.join(chosen)}.")
    if importance:
        defaults["meta_features"] = ["paper", *TELLING_FEATURES]
    return request.start(task, **sizes, **defaults)


def _obvious_time(batch: Batch, encoder: GrowingEncoder) -> str | None:
    name, _ = followed_dates(batch, encoder)
    if name is None and (dated := [column.name for column in encoder.columns if column.kind == "date"]):
        note(f"The rows are replayed as they stand. To sort them, pass --time {dated[0]!r}.")
    return name


@contextmanager
def _progress(total: int) -> Iterator[Callable[[int], None]]:
    """A bar on a terminal, and elsewhere a line now and then."""
    if sys.stderr.isatty():
        from rich.console import Console
        from rich.progress import Progress

        with Progress(console=Console(stderr=True), transient=True) as bar:
            task = bar.add_task("Replaying", total=total)
            yield lambda done: bar.update(task, completed=done)
        return
    last = monotonic()

    def report(done: int) -> None:
        nonlocal last
        if monotonic() - last > _SECONDS_BETWEEN_LINES:
            last = monotonic()
            note(f"{done:,} of {total:,} rows")

    yield report


def _predictions(request: Request, result: Backtest, ids: pd.DataFrame) -> pd.DataFrame:
    parts = [ids.reset_index(drop=True), pd.Series(result.predictions, name="prediction")]
    if request.proba:
        parts.append(result.probabilities.add_prefix("probability_"))
    if "coverage" in request.settings:
        parts.append(result.intervals.replace([np.inf, -np.inf], np.nan))
    return pd.concat(parts, axis=1)


def stream_demo() -> Backtest:
    """The stream part of `metapick demo`: hourly demand, predicted a day ahead."""
    X, y = make_demand()
    with _progress(len(X)) as progress:
        return backtest(StreamRegressor(window=336, block=24, random_state=0), X, y, progress=progress)
