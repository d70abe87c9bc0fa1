"""Replay a table as if its rows had arrived one call at a time, and their labels late."""

import copy
import math
import time
from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from metapick.data.batch import Batch
from metapick.data.growing import GrowingEncoder
from metapick.errors import InputError
from metapick.stream.assembly import prepare
from metapick.stream.estimators import StreamEstimator, checked_labels
from metapick.stream.plans import Plan, run_apart
from metapick.stream.results import Backtest
from metapick.stream.router import COMMON, Router
from metapick.stream.settings import whole_number
from metapick.stream.sizes import dates_in, direction_of, needs_dates, seconds_of, time_order


def backtest(
    stream: StreamEstimator,
    X: Any,
    y: Any,
    horizon: Any = 0,
    *,
    known: Any = None,
    step: int | None = None,
    lookahead: bool = False,
    warm_up: int | None = None,
    n_jobs: int | None = None,
    client: Any = None,
    progress: Callable[[int], None] | None = None,
) -> Backtest:
    """Test, then train, on a copy of `stream`. If it has seen rows, these come after them.

    Parameters
    ----------
    X, y : the rows and their labels. If the stream names a `time` column, they are replayed in its order.
    horizon : the newest rows whose labels are still unknown after each call, or a duration such as "90min".
    known : when each label became known: dates, or the name of their column in X, which learners then do not
        see. A label without a date never comes, and may itself be missing.
    step : rows per call; by default a block. Labels are handed over, and models refitted, between calls.
    lookahead : whether the selector sees the attributes of a whole block when it begins.
    warm_up : first rows, of each key, that scores leave out. By default a window if the stream is new.
    n_jobs, client : with `by`, share the keys among so many local processes, or a Dask client's workers.
    progress : called with the number of rows done.
    """
    batch = Batch.of(X)
    if isinstance(known, str):
        batch, known = batch.without(known)
    return replay(
        stream, batch, y, Protocol(horizon, known, step, lookahead, warm_up), n_jobs, client, progress
    )


@dataclass
class Protocol:
    """The arguments of `backtest` that say how rows and labels arrive."""

    horizon: Any = 0
    known: Any = None
    step: int | None = None
    lookahead: bool = False
    warm_up: int | None = None
    unlabelled: np.ndarray | None = None
    """Marks rows that are forecast, but whose labels never come."""


def replay(
    stream: StreamEstimator,
    batch: Batch,
    y: Any,
    protocol: Protocol,
    n_jobs: int | None = None,
    client: Any = None,
    progress: Callable[[int], None] | None = None,
) -> Backtest:
    if not isinstance(stream, StreamEstimator):
        raise InputError(
            f"backtest needs a StreamRegressor or StreamClassifier, not {type(stream).__name__}."
        )
    if not batch.size:
        raise InputError("There are no rows to replay.")
    began, stream = time.perf_counter(), copy.deepcopy(stream)
    router = stream._started()
    prepare(router, stream.get_params(deep=False), batch, y)
    plan, order, keys = _plan(router, batch, y, protocol)
    warm_up, seen = _warm_up(router, keys, protocol.warm_up), dict(router.rows_of)
    if (n_jobs not in (None, 1) or client is not None) and len(set(keys.tolist())) > 1:
        stream.router_, said, blocks = run_apart(plan, router, n_jobs, client)
    else:
        stream.router_, said, blocks = plan.run(router, progress=progress)
    back, scored = np.argsort(order), plan.due <= batch.size
    for key in set(keys.tolist()):
        scored[np.flatnonzero(keys == key)[:warm_up]] = False
    listed = [
        (
            key,
            int(rows[block.first_row - seen.get(key, 0)]),
            block.first_row - seen.get(key, 0) >= warm_up,
            block,
        )
        for key, rows in ((key, order[keys == key]) for key in sorted(blocks.keys() - {COMMON}))
        for block in sorted(blocks[key], key=lambda block: block.first_row)
        if block.first_row >= seen.get(key, 0)
    ]
    seconds = time.perf_counter() - began
    return Backtest(stream, said[back], plan.labels[back], scored[back], order, keys[back], listed, seconds)


def _plan(router: Router, batch: Batch, y: Any, protocol: Protocol) -> tuple[Plan, np.ndarray, np.ndarray]:
    """The plan, the order of the rows in it, and their keys in that order."""
    settings, size = router.blank.settings, batch.size
    if protocol.lookahead and router.by is not None:
        raise InputError("lookahead works on a single stream. Leave out `by`, or backtest each key alone.")
    twin = replace(router, encoder=copy.deepcopy(router.encoder))
    order = time_order(batch, twin.encoder, settings.time)
    batch = batch[order]
    X, keys = twin.encode(batch)
    dates = dates_in(X, twin.encoder, settings.time)
    if dates is not None:
        _refuse_earlier_rows(router, dates, keys)
    # With `by` the rows need be in order only within each key, so the latest time so far is what counts.
    now = None if dates is None else np.fmax.accumulate(np.nan_to_num(dates, nan=-np.inf))

    due, never = np.arange(1, size + 1), np.zeros(size, bool)
    if (seconds := seconds_of("horizon", protocol.horizon)) is None:
        due += whole_number("horizon", protocol.horizon, 0)
    elif now is None:
        raise needs_dates("horizon")
    else:
        due = np.maximum(due, np.searchsorted(now, now + seconds))
    if protocol.known is not None:
        if now is None:
            raise InputError("Dates at which labels became known need a time column of dates. Name one.")
        moments = _known_dates(protocol.known, size, batch)[order]
        never = np.isnan(moments)
        due = np.maximum(due, np.searchsorted(now, moments))
    if protocol.unlabelled is not None:
        never |= protocol.unlabelled[order]
    due = np.where(never, size + 1, np.minimum(due, size))  # After the last row, the late labels come too.
    step = settings.block if protocol.step is None else whole_number("step", protocol.step)
    if (delay := (due - np.arange(1, size + 1))[~never].max(initial=0)) > settings.max_waiting:
        raise InputError(f"A label comes {delay:,} rows late, when its row has expired. Raise max_waiting.")
    labels = checked_labels(router, y, size, never[np.argsort(order)])[order]
    return Plan(batch, labels, due, step, protocol.lookahead), order, keys


def _refuse_earlier_rows(router: Router, dates: np.ndarray, keys: np.ndarray) -> None:
    """A stream that has learned from later rows, or from these very ones, would score far too well."""
    earlier = 0
    for key in router.engines.keys() - {COMMON}:
        seen = dates_in(router.engines[key].history.X, router.encoder, router.blank.settings.time)
        if seen is not None and direction_of(seen) > 0:
            earlier += int((dates[keys == key] < np.median(seen[-9:])).sum())
    if 2 * earlier > len(dates):
        raise InputError(
            f"{earlier:,} of the {len(dates):,} rows are older than those that the stream has learned from, so "
            "their scores would mean nothing. Give it only new rows, or start a new stream."
        )


def _known_dates(known: Any, size: int, like: Batch) -> np.ndarray:
    if np.shape(known) != (size,):
        raise InputError(f"known must name a column or hold a date for each of the {size:,} rows.")
    encoder = GrowingEncoder(notation=like.notation)
    seconds = encoder.encode(Batch.of({"known": known}))[:, 0]
    if encoder.columns[0].kind != "date":
        raise InputError("known must hold dates: when each row's label became known.")
    return seconds


def _warm_up(router: Router, keys: np.ndarray, given: int | None) -> int:
    if given is not None:
        return whole_number("warm_up", given, 0)
    settings = router.blank.settings
    half = int(np.unique(keys, return_counts=True)[1].max()) // 2
    blocks = min(math.ceil(settings.window / settings.block), half // settings.block)
    return 0 if router.labels_of else blocks * settings.block
