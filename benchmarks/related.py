"""What searches on related tables are worth to the next one.

    python benchmarks/related.py DATA/tables --family mfeat

The family is taken out of the shipped knowledge. Half of its tables are searched and added, as
`metapick knowledge add` does, and the other half are searched with and without them; then the halves swap.
"""

import argparse
from itertools import product
from pathlib import Path

import pandas as pd
from printing import print_table
from scipy.stats import gmean
from table_systems import error_of, ours, split

from metapick import Knowledge

EARLIER_BUDGET, BUDGETS, SEEDS = 20, (1, 3), range(2)


def search(folder, name, budget, knowledge, seed=0):
    X, y, X_test, y_test, metric, _ = split(folder, name)
    model = ours(metric, budget, knowledge=knowledge).set_params(random_state=seed).fit(X, y)
    return model.findings_.as_knowledge(name), error_of(model, X_test, y_test, metric)


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--family", default="mfeat")
    given = parser.parse_args()
    names = sorted(pd.read_csv(given.folder / "manifest.csv").query("family == @given.family")["name"])
    plain, ratios = Knowledge.load().without([given.family]), {}
    for added, tested in ((names[::2], names[1::2]), (names[1::2], names[::2])):
        grown = plain
        for name in added:
            grown = grown.joined(search(given.folder, name, EARLIER_BUDGET, plain)[0])
        for name, budget, seed in product(tested, BUDGETS, SEEDS):
            before, after = (search(given.folder, name, budget, each, seed)[1] for each in (plain, grown))
            ratios.setdefault(budget, []).append(after / before)
    rows = [
        (f"{budget} s", f"{sum(r < 1 for r in found)} of {len(found)}", float(gmean(found)))
        for budget, found in ratios.items()
    ]
    print_table(["Budget", "Lower error with them", "Mean ratio of errors"], rows, ".3f")


if __name__ == "__main__":
    main()
