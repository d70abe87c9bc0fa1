"""Leave-one-out MIL of every ranker, on public results and on the shipped ones. About a minute.

python benchmarks/rankers.py METADATA    # a folder with oboe.parquet and lcdb.parquet
"""

import argparse
import time
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import pandas as pd
from printing import print_frame, print_table

from metapick.knowledge.base import Knowledge
from metapick.ranking.evaluation import evaluate
from metapick.ranking.rankers import RANKERS
from metapick.ranking.results import Results
from metapick.ranking.table import results_of

POWERS = {"0": 0.0} | {f"1/{2**n}": 1 / 2**n for n in range(8, 0, -1)} | {"1": 1.0, "2": 2.0, "4": 4.0}
OBOE = {"t_min": 0.1, "t_max": 100, "baseline": 0.5}
SHIPPED = (("classification", "accuracy"), ("classification", "log_loss"), ("regression", "rmse"))


def losses(results: Results, settings: dict[str, Any]) -> pd.DataFrame:
    """MIL by dataset: a column for each method, and one for AR* at each power."""
    table = evaluate(results, [*RANKERS, "oracle"], **settings).mil_by_dataset()
    for label, power in POWERS.items():
        table[label] = evaluate(results, ["ar-star"], power=power, **settings).mil_by_dataset()["ar-star"]
    return table


def public_sources(folder: Path) -> Iterator[tuple[str, pd.DataFrame]]:
    oboe = losses(results_of(pd.read_parquet(folder / "oboe.parquet")), OBOE)
    yield "Oboe", oboe
    yield "Oboe, tuning half", oboe[::2]
    yield "Oboe, other half", oboe[1::2]
    yield "LCDB", losses(results_of(pd.read_parquet(folder / "lcdb.parquet")), {"t_min": 10, "t_max": 1e4})


def shipped_sources() -> Iterator[tuple[str, pd.DataFrame]]:
    knowledge = Knowledge.load(None)
    for task, metric in SHIPPED:
        results = results_of(knowledge.results_for(task, metric), features=knowledge.features)
        yield f"Shipped, {metric}", losses(results, {"by_family": True})


def column(table: pd.DataFrame) -> dict[str, str]:
    mil = table.mean()
    best = mil[list(POWERS)].idxmin()
    return {
        "Datasets": str(len(table)),
        **{f"`{method}`": f"{mil[method]:.3f}" for method in (*RANKERS, "oracle")},
        "`ar-star`, P = 1/16": f"{mil['1/16']:.3f}",
        "`ar-star`, best P": f"{mil[best]:.3f} ({best})",
        **{f"`{one}` / `ar-star`": f"{mil[one] / mil['ar-star']:.2f}" for one in ("adaptive", "oracle")},
    }


def print_mils(sources: Iterator[tuple[str, pd.DataFrame]]) -> None:
    print_frame("", pd.DataFrame({name: column(mils) for name, mils in sources}))


def print_speed(folder: Path) -> None:
    table, rows = pd.read_parquet(folder / "oboe.parquet"), []
    for method in ("ar-star", "adaptive"):
        start = time.perf_counter()
        evaluate(table, [method], **OBOE).mil()
        rows.append((f"`{method}`", time.perf_counter() - start))
    print_table(["Leave-one-out on Oboe", "Seconds"], rows)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("metadata", type=Path)
    parser.add_argument("--only", choices=["public", "shipped", "speed"])
    given = parser.parse_args()
    if given.only in (None, "public"):
        print_mils(public_sources(given.metadata))
    if given.only in (None, "shipped"):
        print_mils(shipped_sources())
    if given.only in (None, "speed"):
        print_speed(given.metadata)
