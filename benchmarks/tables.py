"""metapick beside LightGBM, FLAML and AutoGluon on the held-out tables, each on one 75/25 split.

    python benchmarks/tables.py DATA/tables --peers PEERS/bin/python --plot contest.png
    python benchmarks/tables.py DATA/tables --runs ablation
    python benchmarks/tables.py DATA/tables --runs metapick:10 --again

Each run is a process of its own. It is kept in --results, so the command resumes.
benchmarks/install-peers makes the peers' environment.
"""

import argparse
import json
import sys
import tempfile
import time
from pathlib import Path

import pandas as pd
from table_systems import OURS, PEERS, SYSTEMS, error_of, split, with_categories
from timings.clocks import run_watched

HERE = Path(__file__).parent
HELD_OUT = (HERE / "held_out.txt").read_text().split()
# Every third table, chosen before any peer had run.
EIGHT = HELD_OUT[::3]
LONG = [("metapick", 60), ("autogluon-best", 300)]
ON_EIGHT = {*LONG, *((system, 10) for system in OURS if system != "metapick")}
SUITES = {
    "contest": [("metapick", 3), ("metapick", 10), *((peer, 60) for peer in PEERS), *LONG],
    "ablation": [(system, budget) for budget in (3, 10) for system in OURS],
}
KEY = ["table", "system", "budget"]


def measure(folder, name, system, budget):
    X, y, X_test, y_test, metric, facts = split(folder, name)
    model = SYSTEMS[system](metric, budget)
    if system in OURS:
        model.knowledge = knowledge_without(facts["family"])
    else:
        X, X_test = with_categories(X, X_test)
    started = time.monotonic()
    model.fit(X, y)
    result = {"metric": metric, "seconds": time.monotonic() - started}
    result["error"] = error_of(model, X_test, y_test, metric)
    return result | (our_details(model, X_test, y_test, **result) if system in OURS else {})


def knowledge_without(family):
    """A table that is not held out, as in development, must not meet its own family in the knowledge."""
    from metapick import Knowledge

    shipped = Knowledge.load()
    return shipped.without([family]) if family in set(shipped.datasets["family"]) else None


def our_details(model, X_test, y_test, metric, error, **_):
    score = 1 - error if metric == "roc_auc" else error
    details = {"trials": int((model.leaderboard_["state"] == "ok").sum())}
    details["inside"] = float(model.estimate_.low <= score <= model.estimate_.high)
    if metric == "rmse":
        lower, upper = model.predict_interval(X_test).T
        details["coverage"] = float(((lower <= y_test) & (y_test <= upper)).mean())
    with tempfile.TemporaryDirectory() as scratch:
        model.save(path := Path(scratch, "model"))
        return details | {"file_mb": path.stat().st_size / 1e6}


def watched(python, folder, name, system, budget):
    ended = run_watched([python, __file__, folder, "--runs", f"{system}:{budget}", "--one", name])
    facts = {"table": name, "system": system, "budget": budget, "peak_mb": int(ended.peak_mb)}
    return facts | json.loads(ended.printed.splitlines()[-1])


def runs_of(word):
    system, _, budget = word.partition(":")
    if word not in SUITES and system not in SYSTEMS:
        raise ValueError(word)
    return SUITES.get(word) or [(system, float(budget))]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path)
    kinds = f"{', '.join(SUITES)}, or SYSTEM:SECONDS with one of {', '.join(SYSTEMS)}"
    parser.add_argument("--runs", nargs="+", type=runs_of, default=[SUITES["contest"]], help=kinds)
    parser.add_argument("--again", action="store_true", help="measure our own runs anew")
    parser.add_argument("--peers", help="the Python of the peers' environment")
    parser.add_argument("--tables", nargs="+", help="by default those held out")
    parser.add_argument("--results", type=Path, default=HERE / "results" / "tables.csv")
    parser.add_argument("--plot", type=Path, help="draw error against time here")
    parser.add_argument("--one", help=argparse.SUPPRESS)
    given = parser.parse_args()
    runs = list(dict.fromkeys(run for group in given.runs for run in group))
    if given.one:
        return print(json.dumps(measure(given.folder, given.one, *runs[0])))

    wanted = [
        (name, *run)
        for run in [("lightgbm", 0), *runs]
        for name in given.tables or (EIGHT if run in ON_EIGHT else HELD_OUT)
    ]
    rows = pd.read_csv(given.results).to_dict("records") if given.results.exists() else []
    kept = {tuple(row[part] for part in KEY): row for row in rows}
    for key in wanted:
        if key not in kept or (given.again and key[1] in OURS):
            python = given.peers if key[1] in PEERS else sys.executable
            kept[key] = watched(python or sys.exit(f"{key[1]} needs --peers."), given.folder, *key)
            pd.DataFrame(kept.values()).to_csv(given.results, index=False, float_format="%.6g")
    from table_report import report

    return report(pd.DataFrame(kept[key] for key in wanted), given.plot)


if __name__ == "__main__":
    main()
