"""A search of a minute on a very long or a very wide made-up table, in a process of its own."""

import sys
import time

import numpy as np
from table_systems import SYSTEMS, error_of

from timings.clocks import Timing, call_apart

BUDGET = 60


def table(rows, columns, seed):
    """Twelve columns matter, through steps, curves and products. The others are noise."""
    rng = np.random.default_rng(seed)
    X = rng.standard_normal((rows, columns))
    a = X[:, :: columns // 12].T
    odds = (
        a[0]
        + np.sin(2 * a[1])
        + a[2] * a[3]
        + 1.5 * (a[4] > 0.5) * a[5]
        + np.abs(a[6])
        + 0.4 * a[7:12].sum(0)
    )
    return X, odds + rng.logistic(size=rows) > 0.8


def measure(rows, columns, system):
    model, (X, y) = SYSTEMS[system]("roc_auc", BUDGET), table(rows, columns, 0)
    began = time.monotonic()
    model.fit(X, y)
    seconds = time.monotonic() - began
    del X
    return seconds, error_of(model, *table(min(rows, 100_000), columns, 1), "roc_auc")


def fit(rows, columns, peers):
    (seconds, error), peak_mb = call_apart(sys.executable, measure, rows, columns, "metapick")
    (its_seconds, its_error), its_mb = call_apart(peers, measure, rows, columns, "flaml")
    job = f"`fit` for {BUDGET} s on {rows:,} × {columns:,}"
    yield Timing(f"{job}: time", seconds, "FLAML", its_seconds, "s")
    yield Timing(f"{job}: 1 - AUC", error, "FLAML", its_error, "")
    yield Timing(f"{job}: memory", peak_mb, "FLAML", its_mb, "MB")
    yield Timing(f"{job}: memory", peak_mb, "4 × the data + 1 GB", 4 * 8 * rows * columns / 1e6 + 1000, "MB")
