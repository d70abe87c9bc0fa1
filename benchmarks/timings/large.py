"""A search of a minute on a very long or a very wide made-up table, in a process of its own."""

import json
import sys
import time
from pathlib import Path

import numpy as np

from timings.clocks import Timing, run_watched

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
    from table_systems import CORES, default_lightgbm, error_of

    from metapick import AutoClassifier

    ours = AutoClassifier(BUDGET, metric="roc_auc", n_jobs=CORES, random_state=0)
    model, (X, y) = ours if system == "metapick" else default_lightgbm("roc_auc"), table(rows, columns, 0)
    began = time.monotonic()
    model.fit(X, y)
    seconds = time.monotonic() - began
    del X
    print(json.dumps([seconds, error_of(model, *table(min(rows, 100_000), columns, 1), "roc_auc")]))


def fit(rows, columns):
    def run(system):
        code = (
            f"import sys; sys.path.insert(0, {str(Path(__file__).parents[1])!r}); from timings import large; "
        )
        return run_watched(
            [sys.executable, "-c", code + f"large.measure({rows}, {columns}, {system!r})"], "pss"
        )

    ours, job = run("metapick"), f"`fit` on {rows:,} × {columns:,}"
    (seconds, error), (_, peers_error) = json.loads(ours.printed), json.loads(run("lightgbm").printed)
    yield Timing(f"{job}: time", seconds, "The budget", BUDGET, "s")
    yield Timing(f"{job}: 1 - AUC", error, "One LightGBM", peers_error, "")
    yield Timing(
        f"{job}: memory", ours.peak_mb, "4 × the data + 1 GB", 4 * 8 * rows * columns / 1e6 + 1000, "MB"
    )
