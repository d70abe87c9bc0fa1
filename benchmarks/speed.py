"""Time each feature through each interface, beside a peer or a floor from the same run.

    python benchmarks/speed.py DATA/tables --peers PEERS/bin/python   # measures what is missing
    python benchmarks/speed.py DATA/tables --again files              # measures one group anew

All groups take about 40 minutes, and want a quiet machine.
"""

import argparse
import warnings
from pathlib import Path

import pandas as pd
from printing import print_table
from timings import cluster, feeds, files, growth, large, serving
from timings.clocks import Timing

RESULTS = Path(__file__).with_name("results") / "speed.csv"
GROUPS = {
    "start": lambda _: files.start_up(),
    "files": lambda _: files.reading(),
    "serving": lambda given: serving.on_tables(given.tables, given.peers),
    "command": lambda _: serving.long_files(),
    "long": lambda given: large.fit(2_000_000, 50, given.peers),
    "wide": lambda given: large.fit(2_000, 20_000, given.peers),
    "cluster": lambda _: cluster.same_trials(),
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
    parser.add_argument("--peers", help="the Python of the environment that benchmarks/install-peers made")
    given = parser.parse_args()
    kept = dict(list(pd.read_csv(RESULTS, na_filter=False).groupby("group"))) if RESULTS.exists() else {}
    wanted = given.again or [name for name in GROUPS if name not in kept]
    if not given.peers and (needy := {"serving", "long", "wide"} & set(wanted)):
        parser.error(f"{', '.join(sorted(needy))} need --peers")
    for name in wanted:
        kept[name] = pd.DataFrame(GROUPS[name](given), columns=Timing._fields).assign(group=name)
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
