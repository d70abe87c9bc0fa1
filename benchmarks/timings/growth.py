"""Jobs at a usual size and at ten times that size, on made-up data."""

import tempfile
import time
import tracemalloc
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from threadpoolctl import threadpool_limits

from metapick import AutoClassifier, StreamRegressor, backtest, describe_table
from metapick.learners.cfs import select_cfs
from metapick.ranking.evaluation import evaluate
from metapick.ranking.rankers import make_ranker
from metapick.ranking.table import results_of
from metapick.report import write_report
from metapick.stream.demo import make_demand
from timings.clocks import Timing
from timings.large import table


def results(datasets, workflows):
    rng = np.random.default_rng(0)
    scores = 1 / (1 + np.exp(-1 - rng.normal(size=(datasets, 4)) @ rng.normal(size=(4, workflows)) / 3))
    seconds = np.exp(rng.normal(size=(datasets, 1)) + 2 * rng.normal(size=workflows))
    index = pd.MultiIndex.from_product([range(datasets), range(workflows)], names=["dataset", "workflow"])
    return pd.DataFrame({"score": scores.ravel(), "seconds": seconds.ravel()}, index).reset_index()


def describing(rows, columns):
    return partial(describe_table, *table(rows, columns, 0))


def selecting(rows, columns):
    X, y = table(rows, columns, 0)
    return partial(select_cfs, X, np.zeros(columns, int), y.astype(int), 2)


def ranking(datasets, workflows):
    long = results(datasets, workflows)
    return lambda: make_ranker("adaptive", results_of(long)).order()


def evaluating(datasets, workflows):
    long = results(datasets, workflows)
    return lambda: evaluate(long).mil()


def reporting(subject):
    def write():
        with tempfile.TemporaryDirectory() as folder:
            write_report(subject, Path(folder, "report.html"))

    return write


def table_report(rows, columns):
    return reporting(AutoClassifier(include="logistic", max_trials=1, cv=2).fit(*table(rows, columns, 0)))


def stream_report(rows):
    return reporting(backtest(StreamRegressor(672, 24, pool=["linear", "last_label"]), *make_demand(rows)))


# Each job with its usual size, and the names of the sizes that grow, one at a time.
JOBS = {
    "`describe`": (describing, {"rows": 20_000, "columns": 30}),
    "CFS": (selecting, {"rows": 20_000, "columns": 30}),
    "`rank`": (ranking, {"datasets": 100, "workflows": 100}),
    "`evaluate`": (evaluating, {"datasets": 40, "workflows": 50}),
    "A table's report": (table_report, {"rows": 10_000, "columns": 24}),
    "A stream's report": (stream_report, {"rows": 4000}),
}


def cost(job):
    """Processor seconds, and then the most megabytes that Python and NumPy allocate, which is slow to trace."""
    began = time.process_time()
    job()
    seconds = time.process_time() - began
    tracemalloc.start()
    job()
    peak = tracemalloc.get_traced_memory()[1] / 1e6
    tracemalloc.stop()
    return seconds, peak


def tenfold():
    with threadpool_limits(1):
        for name, (make, sizes) in JOBS.items():
            (job := make(**sizes))()  # Imports and compiles
            usual = cost(job)
            for key, size in sizes.items():
                grown = cost(make(**sizes | {key: 10 * size}))
                for what, unit, ours, theirs in zip(
                    ("time", "memory"), ("s", "MB"), grown, usual, strict=True
                ):
                    yield Timing(
                        f"{name}, {10 * size:,} {key}: {what}", ours, f"{size:,} {key}", theirs, unit
                    )
