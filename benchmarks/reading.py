"""Time reading and encoding beside PyArrow's read, on generated tables. Prints a Markdown table.

python benchmarks/reading.py [--megabytes 1000]
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.csv

from metapick.data.files import read_table
from metapick.data.schema import Schema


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


def fastest(job: Callable[[], object], repeats: int, clock: Callable[[], float]) -> float:
    seconds = []
    for _ in range(repeats):
        start = clock()
        job()
        seconds.append(clock() - start)
    return min(seconds)


def infer_and_encode(table: object) -> np.ndarray:
    return Schema.infer(table).encode(table)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--megabytes", type=int, default=1000)
    parser.add_argument("--cpu-time", action="store_true", help="count CPU time, for a busy machine")
    arguments = parser.parse_args()
    clock = time.process_time if arguments.cpu_time else time.perf_counter

    def compare(
        name: str, job: Callable[[], object], floor: str, plain: Callable[[], object], repeats: int
    ) -> None:
        ours, theirs = (fastest(timed, repeats, clock) for timed in (job, plain))
        print(f"| {name} | {ours * 1e3:,.2f} | {floor} | {theirs * 1e3:,.2f} | {ours / theirs:.2f} |")

    print(f"PyArrow {pa.__version__}, {pa.cpu_count()} threads.\n")
    print("| Job | ms | Compared with | ms | Ratio |\n| --- | ---: | --- | ---: | ---: |")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder, "table.csv")
        for name, frame in (("50 numeric", numbers(20_000)), ("20 mixed", mixed(50_000))):
            write_repeated(frame, path, arguments.megabytes)
            job = f"Read and encode a {arguments.megabytes:,} MB CSV, {name} columns"
            compare(
                job,
                lambda: infer_and_encode(read_table(path)),
                "PyArrow's read",
                lambda: pyarrow.csv.read_csv(path),
                2,
            )
    wide, long = numbers(2000, 2000), np.ascontiguousarray(numbers(500_000))
    compare("Encode a 2,000 × 2,000 frame", lambda: infer_and_encode(wide), "A copy", wide.copy, 5)
    compare("Encode a 500,000 × 50 array", lambda: infer_and_encode(long), "A copy", long.copy, 3)
    frame = mixed(1000)
    schema, row = Schema.infer(frame), frame.iloc[:1]
    compare("Encode one row of 20 mixed columns", lambda: schema.encode(row), "`to_numpy`", row.to_numpy, 200)


if __name__ == "__main__":
    main()
