"""Measure the far-row notice, the contributions and the change finder.

    python benchmarks/explanations.py DATA

DATA holds tables/. It takes about a minute. The tables are those of held_out.txt, unless --others is given.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from printing import print_frame
from scipy.signal import lfilter

from metapick.data.schema import Schema
from metapick.data.target import Target
from metapick.learners.freezing import freeze
from metapick.report.changes import jumps
from metapick.search.explaining import BASE, contributions
from metapick.search.model import TableModel
from metapick.search.novelty import far_rows
from metapick.search.reference import Reference

EXPLAINED_ROWS, EXPLAINED_WIDTH = 10, 30


class OneBooster(TableModel):
    """Quick enough to ask for far more samples than the default."""

    def respond_to_features(self, features, table=None, n_jobs=None):
        return self.booster.predict(features)


def measure(X: pd.DataFrame, y: pd.Series) -> dict[str, float]:
    rng = np.random.default_rng(0)
    held = rng.random(len(X)) < 0.25
    schema = Schema.infer(X[~held])
    features, new = schema.encode(X[~held]), X[held].iloc[:5000]
    began = time.process_time()
    reference = Reference.of(features, schema)
    found = {"Time to make the reference (ms)": 1000 * (time.process_time() - began)}
    model = OneBooster(schema, Target("regression"), [], 1.0, None, None, reference)
    found["Held-out rows called far (%)"] = 100 * far_rows(model, new)["row"].nunique() / len(new)
    measured = np.compress(np.isfinite(reference.margin), schema.sources)
    numbers = [name for name in measured if new[name].dtype.kind in "iuf"]
    if numbers:
        spoiled, picks = new.astype(dict.fromkeys(numbers, float)), rng.choice(numbers, len(new))
        for name in numbers:
            low, high = X.loc[~held, name].agg(["min", "max"]).astype(float)
            spoiled.loc[picks == name, name] = high + 2 * (high - low)
        caught = far_rows(model, spoiled)["row"].nunique() / len(new)
        found["Rows called far with one number two ranges too high (%)"] = 100 * caught
    if len(schema.used) <= EXPLAINED_WIDTH:
        y = y[~held] if y.dtype.kind == "f" else (y[~held] == y.mode()[0]).astype(float)
        model.booster = freeze(LGBMRegressor(n_estimators=40, verbose=-1).fit(features[:5000], y[:5000]))
        rough, fine = (
            contributions(model, new[:EXPLAINED_ROWS], samples=samples).drop(columns=BASE).to_numpy()
            for samples in (None, 512)
        )
        if fine.any():
            found["Error of contributions (% of their size)"] = (
                100 * np.abs(rough - fine).sum() / np.abs(fine).sum()
            )
    return found


def changes() -> pd.DataFrame:
    """On 400 series of 200 blocks of autoregressive noise, with and without a step of 3 deviations."""
    rng, lines = np.random.default_rng(1), {}
    for memory in (0.0, 0.5, 0.8):
        noise = lfilter([(1 - memory**2) ** 0.5], [1, -memory], rng.normal(size=(400, 250)))[:, 50:]
        stepped = noise + 3 * (np.arange(200) >= 120)
        lines[memory] = {
            "Steady series with a change (%)": 100 * np.mean([bool(jumps(pd.Series(one))) for one in noise]),
            "Steps found within 3 blocks (%)": 100
            * np.mean([any(abs(at - 120) <= 3 for at in jumps(pd.Series(one))) for one in stepped]),
        }
    return pd.DataFrame(lines).T


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("--others", action="store_true")
    options = parser.parse_args()
    tables = pd.read_csv(options.data / "tables" / "manifest.csv")
    held_out = tables["name"].isin(Path(__file__).with_name("held_out.txt").read_text().split())
    lines = {}
    for table in tables[held_out != options.others].itertuples():
        X = pd.read_parquet(options.data / "tables" / f"{table.name}.parquet")
        lines[table.name] = measure(X.drop(columns=table.target), X[table.target])
    summary = pd.DataFrame(lines).T.agg(["min", "median", "mean", "max", "count"]).T
    print_frame(f"{len(lines)} tables", summary, ".1f")
    print_frame("Correlation of neighbouring blocks", changes().rename(index=str), ".1f")


if __name__ == "__main__":
    main()
