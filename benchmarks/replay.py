"""Which workflows earn a place in the catalogue, from the predictions that a knowledge build stored.

    metapick knowledge build DATA/tables --skip benchmarks/held_out.txt --draws 20 --out BUILT
    python benchmarks/replay.py DATA/tables BUILT

Nothing is fitted. Each search is replayed with no knowledge of its table's family.
"""

import argparse
from pathlib import Path

import pandas as pd
from printing import print_frame
from scipy.stats import gmean
from stored_trials import replayed_search, stored_tables

from metapick import Knowledge
from metapick.learners.catalogue import PORTFOLIOS
from metapick.search.ensemble import choose_weights

BUDGETS = (3, 10, 60)
NOTABLE_WEIGHT = 0.1


def earnings(tables):
    """In the ensembles of all stored trials, on the tables where a workflow was tried."""
    rows = []
    for table in tables:
        weights = choose_weights(table.finished(table.trials), table.problem.truth, table.metric)
        rows += [(name, weights.get(name, 0.0)) for name in table.trials]
    weights = pd.DataFrame(rows, columns=["workflow", "weight"]).groupby("workflow")["weight"]
    found = pd.DataFrame(
        {
            "Mean weight": weights.mean(),
            "Tables with a tenth": weights.agg(lambda each: int((each >= NOTABLE_WEIGHT).sum())),
        }
    )
    found["Listed"] = found.index.isin(PORTFOLIOS["all"])
    return found.sort_values("Mean weight", ascending=False)


def replayed_errors(tables, knowledge, names):
    return pd.Series(
        {
            f"{budget} s": gmean([t.error_of(replayed_search(t, knowledge, names, budget)) for t in tables])
            for budget in BUDGETS
        }
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("built", type=Path)
    given = parser.parse_args()
    tables, knowledge = list(stored_tables(given.folder, given.built)), Knowledge.load(given.built)
    earned = earnings(tables)
    print_frame("Workflow", earned[earned["Mean weight"] > 0.001], ".3f")
    offers = {"The catalogue": PORTFOLIOS["all"], "All stored workflows": list(earned.index)}
    errors = pd.DataFrame(
        {title: replayed_errors(tables, knowledge, names) for title, names in offers.items()}
    )
    print_frame("Error, over the catalogue's at 10 s", errors.T / errors.loc["10 s", "The catalogue"], ".3f")


if __name__ == "__main__":
    main()
