"""Compare the stream paper's six regressors with R's results on the same windows.

    python benchmarks/r_regressors.py DATA [LEARNER ...]

DATA holds reference/r_regressors.csv and streams/. It takes about 15 seconds.
"""

import argparse
import time
from functools import cache
from pathlib import Path

import numpy as np
import pandas as pd
from printing import print_table
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from metapick.learners.r_defaults import R_REGRESSORS

R_NAMES = {"MARS": "earth", "PPR": "ppr", "CART": "rpart", "SVM": "svm", "RF": "randomForest", "LR": "lm"}


@cache
def stream(data: Path, name: str) -> tuple[np.ndarray, np.ndarray]:
    target = pd.read_csv(data / "streams/manifest.csv", index_col="name").loc[name, "target"]
    frame = pd.read_parquet(data / f"streams/{name}.parquet").drop(columns="timestamp", errors="ignore")
    y = frame.pop(target).to_numpy(float)
    return pd.get_dummies(frame, drop_first=True, dtype=float).to_numpy(float), y


def ratios(data: Path, learner: str, window: tuple) -> tuple[float, float, float]:
    """Our training MSE, test MSE and fitting time, each over R's."""
    X, y = stream(data, window.stream)
    train = slice(window.train_start, window.train_start + window.train_rows)
    test = slice(train.stop, train.stop + window.test_rows)
    X = X[:, np.ptp(X[train], axis=0) > 0]
    seconds = []
    for _ in range(1 if learner == "RF" else 5):
        start = time.perf_counter()
        model = R_REGRESSORS[learner](0).fit(X[train], y[train])
        seconds.append(time.perf_counter() - start)
    train_mse, test_mse = (np.mean((model.predict(X[rows]) - y[rows]) ** 2) for rows in (train, test))
    return train_mse / window.train_mse, test_mse / window.test_mse, np.median(seconds) / window.fit_seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    parser.add_argument("learners", nargs="*", default=list(R_NAMES))
    arguments = parser.parse_args()
    reference = pd.read_csv(arguments.data / "reference/r_regressors.csv")
    accuracy, times = [], []
    for learner in arguments.learners:
        windows = reference[reference.learner == R_NAMES[learner]].itertuples()
        *errors, seconds = np.transpose([ratios(arguments.data, learner, window) for window in windows])
        cells = [cell for ratio in errors for cell in (gmean(ratio), f"{ratio.min():.2f}–{ratio.max():.2f}")]
        accuracy.append((learner, f"`{R_NAMES[learner]}`", *cells))
        times.append((learner, gmean(seconds), seconds.max()))
    print_table(
        ["Learner", "R", "Training MSE / R's", "Range", "Test MSE / R's", "Range"], accuracy, ".3f", left=2
    )
    print_table(["Learner", "Fitting time / R's", "Worst window"], times)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
