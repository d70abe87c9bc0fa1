"""Time metapick's meta-features beside pymfe's, on the same windows and in the same run.

    python benchmarks/metafeatures.py DATA

DATA holds streams/. It takes about 20 seconds.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from printing import print_table
from pymfe.mfe import MFE
from threadpoolctl import threadpool_limits

from metapick.metafeatures.describer import Describer
from metapick.metafeatures.window import Window

# pymfe's name and ours, for each measure of one subset that both have.
NUMERIC = {"t_mean": "trimmed_mean", "iq_range": "iqr"} | {
    name: name for name in ("mean", "sd", "median", "max", "min", "skewness", "kurtosis")
}
NOMINAL = {"attr_ent": "entropy", "attr_conc": "concentration"}
SUMMARIES = ("mean", "min", "max")
# Whether to keep only a stream's numeric columns.
STREAMS = {"edp": True, "airline_lga_ord": False, "bike_sharing": False, "appliances_energy": True}
ROWS, WINDOWS, ROUNDS = 1000, 10, 3


def windows(data: Path, name: str, numeric_only: bool) -> list[Window]:
    frame = pd.read_parquet(data / f"streams/{name}.parquet").drop(columns="timestamp", errors="ignore")
    frame = frame.select_dtypes("number") if numeric_only else frame
    levels = np.array([0 if frame[name].dtype.kind in "iuf" else frame[name].nunique() for name in frame])
    columns = [
        pd.factorize(frame[name])[0] if n else frame[name] for name, n in zip(frame, levels, strict=True)
    ]
    X = np.column_stack(columns).astype(float)
    return [
        Window(train=X[start : start + ROWS], y=np.zeros(ROWS), columns=tuple(frame), levels=levels)
        for start in np.linspace(0, len(X) - ROWS, WINDOWS, dtype=int)
    ]


def with_pymfe(nominal: np.ndarray, lean: bool) -> Callable[[Window], dict[str, float]]:
    """pymfe with these measures alone. If `lean`, it does not bin numbers or encode categories first."""
    groups = ["statistical", "info-theory"] if nominal.any() else ["statistical"]
    extractor = MFE(groups, [*NUMERIC, "cor", *(NOMINAL if nominal.any() else ())], summary=SUMMARIES)
    settings: dict = {"cat_cols": np.flatnonzero(nominal).tolist()}
    if lean:
        settings |= {"transform_num": False, "transform_cat": None}

    def extract(window: Window) -> dict[str, float]:
        extractor.fit(window.train, **settings)
        return dict(zip(*extractor.extract(skewness={"method": 1}, kurtosis={"method": 1}), strict=True))

    return extract


def seconds_each(function: Callable[[Window], object], sample: list[Window]) -> float:
    start = time.perf_counter()
    for window in sample:
        function(window)
    return (time.perf_counter() - start) / len(sample)


def largest_difference(theirs: dict[str, float], ours: dict[str, float]) -> float:
    """Over the shared summaries, relative to their size. pymfe's correlations lack a sign, and are left out."""
    by_parts = {(name.split(".")[0], name.split(".")[-1]): value for name, value in ours.items()}
    pairs = [
        (theirs[f"{name}.{summary}"], by_parts[own, summary])
        for name, own in (NUMERIC | NOMINAL).items()
        for summary in SUMMARIES
        if f"{name}.{summary}" in theirs
    ]
    return np.nanmax([abs(first - second) / max(abs(first), 1) for first, second in pairs])


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    data = parser.parse_args().data
    rows = []
    describer = Describer(("attributes", "pairs"), dependent=False, subsets=("train",))
    for name, numeric_only in STREAMS.items():
        sample = windows(data, name, numeric_only)
        nominal = sample[0].levels > 0
        runs = describer.describe, with_pymfe(nominal, lean=False), with_pymfe(nominal, lean=True)
        gap = max(largest_difference(runs[2](window), runs[0](window).to_dict()) for window in sample)
        ours, usual, lean = np.median(
            [[seconds_each(run, sample) for run in runs] for _ in range(ROUNDS)], axis=0
        )
        shape = f"{np.sum(~nominal)} + {nominal.sum()}"
        rows.append((name, shape, f"{1000 * ours:.3f}", usual / ours, lean / ours, f"{gap:.0e}"))
    header = ["Stream", "Numeric + nominal", "metapick, ms", "pymfe / metapick", "Lean pymfe / metapick"]
    print_table([*header, "Difference"], rows, ".0f")


if __name__ == "__main__":
    with threadpool_limits(1), warnings.catch_warnings(action="ignore"):
        main()
