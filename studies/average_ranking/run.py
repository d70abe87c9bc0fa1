"""Cross-validate the paper's 184 Weka workflows on its 37 datasets. It goes on from where it last stopped.

python -m studies.average_ranking.run TABLES --jobs 2
"""

import argparse
import csv
import gc
import os
import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from metapick.learners.weka_folds import WekaFolds
from metapick.trials.pool import WorkerPool
from metapick.trials.worker import Failure
from studies.average_ranking.workflows import WORKFLOWS

RESULTS = Path(__file__).with_name("results.csv")
COLUMNS = ["dataset", "workflow", "score", "seconds", "state", "family"]
CAP_SECONDS = 30.0
# A quick trial is timed again, once Java has compiled its code.
_QUICK_SECONDS = 0.25


@dataclass(frozen=True)
class Dataset:
    """A table as Weka would read it from an ARFF file: what is not a number is nominal."""

    X: np.ndarray
    y: np.ndarray
    levels: list[int]

    @classmethod
    def of(cls, table: pd.DataFrame, target: str) -> Dataset:
        columns, levels = [], []
        for _, column in table.drop(columns=target).items():
            if column.dtype.kind in "iuf":
                columns.append(column.to_numpy(float, na_value=np.nan))
                levels.append(0)
            else:
                codes, categories = pd.factorize(column, sort=True)
                columns.append(np.where(codes < 0, np.nan, codes))
                levels.append(max(len(categories), 1))
        return cls(np.column_stack(columns), pd.factorize(table[target], sort=True)[0], levels)

    def on_rows(self, rows: np.ndarray) -> Dataset:
        return Dataset(self.X[rows], self.y[rows], self.levels)


def paper_datasets(folder: Path) -> pd.DataFrame:
    """The manifest's rows for the paper's datasets, by name, the smallest first."""
    manifest = pd.read_csv(folder / "manifest.csv", index_col="name").query("group == 'paper37'")
    return manifest.iloc[np.argsort(manifest["rows"] * manifest["features"], kind="stable")]


_last_folds: dict[int, WekaFolds] = {}


def cross_validate(task: tuple[str, Dataset, float]) -> tuple[float, float]:
    workflow, data, cap = task
    # A worker keeps the folds of its latest dataset, and with them the columns that CFS picked.
    key = hash(data.X.tobytes())
    if key not in _last_folds:
        _last_folds.clear()
        _last_folds[key] = WekaFolds(data.X, data.y)
    folds, estimator = _last_folds[key], WORKFLOWS[workflow].estimator(data.levels)
    accuracy, seconds = folds.cross_validate(estimator, cap)
    if seconds < _QUICK_SECONDS:
        seconds = min(seconds, folds.cross_validate(estimator, cap)[1])
    return accuracy, seconds


def trials(
    tasks: Iterable[tuple[str, str, Dataset]], jobs: int, cap: float = CAP_SECONDS
) -> Iterator[tuple[str, str, float, float, str]]:
    """Run each (dataset, workflow, data), and yield (dataset, workflow, accuracy, seconds, state)."""
    waiting = iter(tasks)
    gc.freeze()  # JPype has Python collect its garbage whenever Java does
    with WorkerPool(cross_validate, jobs, cpu_time=True) as pool:
        while True:
            while pool.free and (task := next(waiting, None)):
                # A last resort: the pool also counts Java's start, compiler and garbage collector.
                pool.submit(task[:2], (*task[1:], cap), seconds=2 * cap + 10)
            if pool.free == jobs:
                return
            for (dataset, workflow), answer in pool.collect():
                if not isinstance(answer, Failure):
                    outcome = (*answer, "timeout" if np.isnan(answer[0]) else "ok")
                elif "WekaMissingError" in answer.message:
                    sys.exit(answer.message)
                else:
                    print(f"{dataset}, {workflow}: {answer.state}. {answer.message}", file=sys.stderr)
                    # A failure's time is unknown; the replay charges it as the dataset's slowest trial.
                    outcome = (np.nan, cap if answer.state == "timeout" else np.nan, answer.state)
                yield dataset, workflow, *outcome


def recorded(path: Path, columns: list[str]) -> pd.DataFrame:
    """The rows so far. A last line that a crash cut short is removed."""
    text = path.read_bytes() if path.exists() else b""
    if b"\n" not in text:
        append(path, columns, mode="w")
    elif not text.endswith(b"\n"):
        os.truncate(path, text.rindex(b"\n") + 1)
    return pd.read_csv(path)


def whole_datasets(path: Path) -> pd.DataFrame:
    """The results of the datasets on which every workflow has run."""
    table = pd.read_csv(path)
    return table[table.groupby("dataset")["workflow"].transform("nunique") == len(WORKFLOWS)]


def append(path: Path, row: Iterable[Any], mode: str = "a") -> None:
    cells = [("" if np.isnan(cell) else f"{cell:.6g}") if isinstance(cell, float) else cell for cell in row]
    with path.open(mode, newline="", encoding="utf-8") as file:
        csv.writer(file, lineterminator="\n").writerow(cells)


def run(folder: Path, results: Path, jobs: int, names: list[str]) -> None:
    manifest = paper_datasets(folder)
    done = set(recorded(results, COLUMNS)[["dataset", "workflow"]].itertuples(index=False, name=None))

    def tasks() -> Iterator[tuple[str, str, Dataset]]:
        for name in names or manifest.index:
            if left := [workflow for workflow in WORKFLOWS if (name, workflow) not in done]:
                print(f"{name}: {len(left)} workflows to run", file=sys.stderr)
                data = Dataset.of(pd.read_parquet(folder / f"{name}.parquet"), manifest.at[name, "target"])
                yield from ((name, workflow, data) for workflow in left)

    for row in trials(tasks(), jobs):
        append(results, [*row, manifest.at[row[0], "family"]])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, help="a folder with manifest.csv and NAME.parquet")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--dataset", action="append", default=[], help="only this one; may be repeated")
    parser.add_argument("--results", type=Path, default=RESULTS)
    given = parser.parse_args()
    run(given.tables, given.results, given.jobs, given.dataset)
