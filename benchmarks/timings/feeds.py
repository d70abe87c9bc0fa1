"""Streams on made-up data: one row at a time, on standard input, and over a million rows."""

import sys
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
from stream_systems import RiverForest

from metapick import StreamRegressor
from metapick.stream.demo import make_demand
from timings.clocks import Timing, run_watched

WINDOW, BLOCK = 672, 24


def time_rows(model, records, labels):
    """Milliseconds of `predict_one`, and of that with `learn_one`, which is where refits happen."""
    moments = []
    for record, label in zip(records, labels, strict=True):
        began = time.perf_counter()
        model.predict_one(record)
        answered = time.perf_counter()
        model.learn_one(record, label)
        moments.append((answered - began, time.perf_counter() - began))
    return 1000 * np.array(moments)[WINDOW:]


def single_rows():
    X, y = make_demand(8000)
    plain = X.assign(time=X["time"].dt.hour)
    forest = RiverForest(SimpleNamespace(task="regression", X=plain, attributes=list(plain))).model
    ours = time_rows(StreamRegressor(WINDOW, BLOCK, random_state=0), X.to_dict("records"), y.tolist())
    theirs = time_rows(forest, plain.to_dict("records"), y.tolist())
    for column, call in enumerate(("`predict_one`", "`predict_one` and `learn_one`")):
        for name, share in (("median", 50), ("99th percentile", 99), ("longest", 100)):
            mine, other = (np.percentile(spent[:, column], share) for spent in (ours, theirs))
            yield Timing(f"{call}, {name}", mine, "River's ARF", other, "ms")
    with tempfile.TemporaryFile() as lines:
        X.assign(load=y).to_csv(lines, index=False)
        lines.seek(0)
        options = f"--target load --task regression --window {WINDOW} --block {BLOCK}".split()
        seconds = run_watched(
            [sys.executable, "-m", "metapick", "stream", "-", *options], stdin=lines
        ).seconds
    job = "A row on standard input, start-up included"
    yield Timing(job, 1000 * seconds / len(X), "The two calls in Python", ours[:, 1].mean(), "ms")


def endurance():
    X, y = make_demand(1_000_000)
    stream, labels, fifths = StreamRegressor(WINDOW, BLOCK, random_state=0), y.to_numpy(), []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "stream.metapick"
        for part in np.array_split(np.arange(0, len(X), BLOCK), 5):
            began = time.process_time()
            for start in part:
                stream.forecast(X[start : start + BLOCK])
                stream.observe(labels[start : start + BLOCK])
            each = 1e6 * (time.process_time() - began) / (BLOCK * len(part))
            stream.save(path)
            fifths.append((each, psutil.Process().memory_info().rss / 1e6, path.stat().st_size / 1e6))
    names = (("time per row", "µs"), ("memory", "MB"), ("checkpoint", "MB"))
    for (name, unit), first, last in zip(names, fifths[0], fifths[-1], strict=True):
        yield Timing(f"The last fifth of a million rows: {name}", last, "The first fifth", first, unit)
