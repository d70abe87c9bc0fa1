"""Time the report on a table, in a new process and with Numba's and Matplotlib's caches empty.

    python benchmarks/reports.py DATA

DATA holds tables/. It takes about a minute.
"""

import argparse
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pandas as pd
from printing import print_table

from metapick.search.estimators import ESTIMATORS

TABLES = ("concrete", "adult", "fars", "hiva")
TIMED = """
import time, metapick
model = metapick.load("model")
began = time.perf_counter()
from metapick.report import write_report
write_report(model, "report.html")
print(time.perf_counter() - began)
"""


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    tables = parser.parse_args().data / "tables"
    manifest = pd.read_csv(tables / "manifest.csv", index_col="name")
    rows = []
    for name in TABLES:
        X = pd.read_parquet(tables / f"{name}.parquet")
        y = X.pop(manifest["target"][name])
        with tempfile.TemporaryDirectory() as folder:
            ESTIMATORS[manifest["task"][name]](random_state=0).fit(X, y).save(Path(folder, "model"))
            cold = os.environ | {"NUMBA_CACHE_DIR": folder, "MPLCONFIGDIR": folder}
            seconds = float(subprocess.check_output([sys.executable, "-c", TIMED], cwd=folder, env=cold))
            size = Path(folder, "report.html").stat().st_size / 1000
        rows.append((name, f"{len(X):,}", f"{X.shape[1]:,}", seconds, round(size)))
    print_table(["Table", "Rows", "Columns", "Seconds", "kB"], rows, ".1f")


if __name__ == "__main__":
    main()
