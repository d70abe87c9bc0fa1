"""Compare metapick's CFS with Weka's CfsSubsetEval and BestFirst on the average-ranking paper's 37 tables.

    python benchmarks/cfs.py DATA

DATA holds tables/. It needs Weka and JPype, and takes about 5 seconds.
"""

import argparse
import time
from pathlib import Path

import numpy as np
import pandas as pd
from printing import print_table
from scipy.stats import gmean
from threadpoolctl import threadpool_limits

from metapick.data.schema import Schema
from metapick.learners.cfs import select_cfs
from metapick.learners.weka_jars import Weka, find_jar, load_weka

EVALUATOR = "weka.attributeSelection.CfsSubsetEval"


def compare(weka: Weka, frame: pd.DataFrame, target: str) -> tuple[set[int], set[int], float]:
    """Our subset, Weka's, and Weka's time over ours. Handing the table to Java is not timed."""
    y, classes = pd.factorize(frame.pop(target))
    schema = Schema.infer(frame)
    X = schema.encode(frame)
    data = weka.instances(np.c_[X, y], [*schema.levels.tolist(), len(classes)])
    evaluator, search = weka[EVALUATOR](), weka["weka.attributeSelection.BestFirst"]()
    start = time.perf_counter()
    ours = select_cfs(X, schema.levels, y, len(classes))
    middle = time.perf_counter()
    evaluator.buildEvaluator(data)
    theirs = evaluator.postProcess(search.search(evaluator, data))
    return set(ours.tolist()), set(theirs) - {X.shape[1]}, (time.perf_counter() - middle) / (middle - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("data", type=Path)
    folder = parser.parse_args().data / "tables"
    tables = pd.read_csv(folder / "manifest.csv").query("group == 'paper37'")
    weka = load_weka(find_jar(EVALUATOR, "3.6"))
    results = {
        table.name: compare(weka, pd.read_parquet(folder / f"{table.name}.parquet"), table.target)
        for table in tables.itertuples()
    }
    unequal = {name: (ours, theirs) for name, (ours, theirs, _) in results.items() if ours != theirs}
    speed = gmean([ratio for *_, ratio in results.values()])
    header = ["Weka", "Tables", "Equal subsets", "Weka's time / ours"]
    print_table(header, [(weka.version, len(results), len(results) - len(unequal), speed)], ".1f")
    rows = [(name, len(a & b), len(a - b), len(b - a)) for name, (a, b) in unequal.items()]
    print_table(["Unequal on", "In both", "Only ours", "Only Weka's"], rows)


if __name__ == "__main__":
    with threadpool_limits(1):
        main()
