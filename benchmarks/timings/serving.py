"""Default models of five held-out tables: fitting, loading and predicting, and what a cap on latency costs."""

import resource
import sys
import tempfile
import time
import timeit
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import psutil
from scipy.stats import gmean
from table_systems import CORES, default_lightgbm, error_of, split, with_categories

from metapick import AutoClassifier, AutoRegressor, load
from timings.bulk import autogluon_seconds, seconds_for_many
from timings.clocks import Timing, call_apart, fastest, run_watched
from timings.files import mixed, write_repeated

TABLES = ("concrete", "phoneme", "steel-plates-fault", "telco-churn", "diamonds")
BUDGET, CAPS_MS = 10, (2.0, 0.7)
COMMAND = """
import atexit, resource
from metapick.cli.main import main
atexit.register(lambda: print(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])))
main()
"""


def workers_seconds():
    return sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def median_ms(model, row):
    return 1000 * np.median(timeit.repeat(partial(model.predict, row), number=1, repeat=40))


def measure(folder, name, scratch, peers):
    X, y, X_test, y_test, metric, _ = split(folder, name)
    X, X_test = with_categories(X, X_test)
    kind, peer = AutoRegressor if metric == "rmse" else AutoClassifier, default_lightgbm(metric).fit(X, y)
    settings = {"metric": metric, "n_jobs": CORES, "random_state": 0}
    before = workers_seconds()
    kind(BUDGET, **settings).fit(X, y).save(path := scratch / f"{name}.metapick")
    found = {"busy": workers_seconds() - before, "size": path.stat().st_size / 1e6}
    row = X_test[:1]
    found["load"], model = fastest(lambda: load(path).predict(row), 2), load(path)
    found |= {"row": median_ms(model, row), "peer's row": median_ms(peer, row)}
    found["polars"] = median_ms(model, pl.from_pandas(row))
    found["numpy"] = median_ms(model, row.to_numpy())
    found["many"] = seconds_for_many(model, X_test)
    found["peer's many"] = call_apart(peers, autogluon_seconds, str(folder), name)[0]
    # One search serves all caps: each takes its trials from the journal, and runs no more.
    settings["journal"] = scratch / name
    loose = kind(BUDGET, latency_ms=1000, **settings).fit(X, y)
    settings["max_trials"] = int((loose.leaderboard_["state"] == "ok").sum())
    for cap in (1000, *CAPS_MS):
        capped = kind(latency_ms=cap, **settings).fit(X, y)
        found[f"ms {cap}"], found[f"error {cap}"] = (
            median_ms(capped, row),
            error_of(capped, X_test, y_test, metric),
        )
    return found


def on_tables(folder, peers):
    with tempfile.TemporaryDirectory() as scratch:
        found = pd.DataFrame([measure(folder, name, Path(scratch), peers) for name in TABLES], TABLES)
        target = split(folder, TABLES[-1])[1].name
        options = ["--target", target, "--out", Path(scratch, "model"), "--no-report", "--jobs", CORES]
        ended = run_watched(
            [sys.executable, "-c", COMMAND, "fit", folder / f"{TABLES[-1]}.parquet", *options]
        )
    whole, by_command = ("Both cores for 10 s", CORES * BUDGET, "s"), float(ended.printed.split()[-1])
    yield Timing("Workers' time in `fit`, the least", found["busy"].min(), *whole)
    yield Timing(f"Workers' time in `metapick fit` on `{TABLES[-1]}`", by_command, *whole)
    yield Timing("Load and answer a row, the slowest", found["load"].max(), "The target", 1, "s")
    yield Timing("A model's file, the median", found["size"].median(), "The target", 20, "MB")
    for name, one in found.iterrows():
        yield Timing(f"`predict` one row of `{name}`", one["row"], "One LightGBM", one["peer's row"], "ms")
    for key, what in (("polars", "polars"), ("numpy", "NumPy")):
        yield Timing(
            f"One row from {what}, mean", gmean(found[key]), "From pandas", gmean(found["row"]), "ms"
        )
    for name, one in found.iterrows():
        yield Timing(f"`predict` 100,000 rows of `{name}`", one["many"], "AutoGluon", one["peer's many"], "s")
    for cap in CAPS_MS:
        yield Timing(
            f"One row under `latency_ms={cap:g}`, the slowest", found[f"ms {cap}"].max(), "The cap", cap, "ms"
        )
        relative = gmean(found[f"error {cap}"] / found["error 1000"])
        yield Timing(
            f"Test error under `latency_ms={cap:g}`, mean", relative, "The same trials, no cap", 1, ""
        )


def long_files():
    """A linear model, so that the time is that of the command and not of the ensemble."""
    frame = mixed(50_000).drop(columns="id")
    model = AutoRegressor(include="ridge", max_trials=1, cv=2).fit(frame, frame["v0"] + frame["count0"])
    with tempfile.TemporaryDirectory() as folder:
        model.save(saved := Path(folder, "model"))

        def predict(path):
            return run_watched(
                [sys.executable, "-m", "metapick", "predict", saved, path, "--out", f"{path}.csv"]
            )

        long = pd.concat([frame] * 40, ignore_index=True)
        long.to_parquet(parquet := Path(folder, "rows.parquet"))
        pl.from_pandas(long).write_csv(csv := Path(folder, "rows.csv"))
        began = time.monotonic()
        model.predict(long)
        floor = time.monotonic() - began
        for name, path in (("Parquet", parquet), ("CSV", csv)):
            ended = predict(path)
            yield Timing(
                f"`metapick predict`, 2,000,000 rows of {name}",
                ended.seconds,
                "`predict` on a frame",
                floor,
                "s",
            )
        write_repeated(frame, csv, 1.1 * psutil.virtual_memory().total / 1e6)
        yield Timing(
            f"Its memory on a CSV of {csv.stat().st_size / 1e9:.0f} GB, more than the machine has",
            predict(csv).peak_mb,
            "On that CSV",
            ended.peak_mb,
            "MB",
        )
