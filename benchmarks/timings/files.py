"""Starting the command, and reading and encoding generated tables."""

import subprocess
import sys
import tempfile
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
import polars as pl
import pyarrow.csv

from metapick import read_table
from metapick.data.schema import Schema
from timings.clocks import Timing, fastest


def numbers(rows: int, columns: int = 50) -> pd.DataFrame:
    return pd.DataFrame(np.random.default_rng(0).normal(size=(rows, columns)).round(6)).add_prefix("v")


def mixed(rows: int) -> pd.DataFrame:
    """Twenty columns: an identifier, ten fractions, five counts, three categories and a date."""
    random = np.random.default_rng(0)
    frame = numbers(rows, 10).assign(id=np.arange(rows))
    for at in range(5):
        frame[f"count{at}"] = random.integers(0, 10 ** (at + 1), rows)
    for size in (3, 50, 2000):
        frame[f"kind{size}"] = random.choice([f"kind-{at}" for at in range(size)], rows)
    return frame.assign(seen=random.integers(1.6e9, 1.7e9, rows).astype("M8[s]"))


def write_repeated(frame: pd.DataFrame, path: Path, megabytes: int) -> None:
    header, _, body = frame.to_csv(index=False).encode().partition(b"\n")
    with path.open("wb") as file:
        file.write(header + b"\n")
        while file.tell() < megabytes * 10**6:
            file.write(body)


def infer_and_encode(table: object) -> np.ndarray:
    return Schema.infer(table).encode(table)


def start_up():
    ours, theirs = (
        fastest(partial(subprocess.check_output, [sys.executable, *arguments]), 5)
        for arguments in (["-m", "metapick", "--help"], ["-c", "import pandas"])
    )
    yield Timing("`metapick --help`", ours, "Importing pandas", theirs, "s")


def reading():
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, frame in (("50 numeric", numbers(20_000)), ("20 mixed", mixed(50_000))):
            write_repeated(frame, path, 1000)
            ours = fastest(lambda: infer_and_encode(read_table(path)), 2)
            theirs = fastest(lambda: pyarrow.csv.read_csv(path), 2)
            yield Timing(f"Read and encode a 1 GB CSV, {name} columns", ours, "PyArrow's read", theirs, "s")
    long = numbers(500_000)
    for name, table, plain in (
        ("2,000 × 2,000, pandas", wide := numbers(2000, 2000), wide),
        ("500,000 × 50, pandas", long, long),
        ("500,000 × 50, polars", pl.from_pandas(long), long),
        ("500,000 × 50, NumPy", np.ascontiguousarray(long), long),
    ):
        ours, theirs = fastest(partial(infer_and_encode, table), 3), fastest(plain.copy, 3)
        yield Timing(f"Encode {name}", 1000 * ours, "A copy", 1000 * theirs, "ms")
