"""Time each feature through each interface, beside a peer or a floor from the same run.

    python benchmarks/speed.py DATA/tables                  # measures what is missing, and prints the table
    python benchmarks/speed.py DATA/tables --again files    # measures one group anew

All groups take about a quarter of an hour, and want a quiet machine.
"""

import argparse
import warnings
from pathlib import Path

import pandas as pd
from printing import print_table
from timings import feeds, files, growth, large, serving
from timings.clocks import Timing

RESULTS = Path(__file__).with_name("results") / "speed.csv"
GROUPS = {
    "start": lambda _: files.start_up(),
    "files": lambda _: files.reading(),
    "serving": serving.on_tables,
    "command": lambda _: serving.long_files(),
    "long": lambda _: large.fit(2_000_000, 50),
    "wide": lambda _: large.fit(2_000, 20_000),
    "rows": lambda _: feeds.single_rows(),
    "endurance": lambda _: feeds.endurance(),
    "growth": lambda _: growth.tenfold(),
}


def figure(number):
    return f"{number:,.0f}" if number >= 100 else f"{number:.3g}"


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("tables", type=Path)
    parser.add_argument("--again", nargs="+", choices=GROUPS, default=[], metavar="GROUP")
    given = parser.parse_args()
    kept = dict(list(pd.read_csv(RESULTS).groupby("group"))) if RESULTS.exists() else {}
    for name in given.again or [name for name in GROUPS if name not in kept]:
        kept[name] = pd.DataFrame(GROUPS[name](given.tables), columns=Timing._fields).assign(group=name)
        table = pd.concat(kept[name] for name in GROUPS if name in kept)
        table.to_csv(RESULTS, index=False, float_format="%.4g")
    table = pd.concat(kept[name] for name in given.again or GROUPS)
    rows = [
        (r.job, r.against, *(f"{figure(x)} {r.unit}".strip() for x in (r.ours, r.theirs)), r.ours / r.theirs)
        for r in table.itertuples()
    ]
    print_table(["Job", "Compared with", "metapick", "That", "Ratio"], rows, left=2)


if __name__ == "__main__":
    with warnings.catch_warnings(action="ignore"):
        main()
