"""metapick beside default LightGBM on the held-out tables, each on one 75/25 split.

    python benchmarks/tables.py DATA/tables --budget 10

Each run is a process of its own. It is kept in --results, so the command resumes.
Delete that file to measure anew.
"""

import argparse
import json
import sys
import time
from pathlib import Path

import numpy as np
import pandas as pd
from printing import print_table
from timings.clocks import run_watched

HERE = Path(__file__).parent
CORES = 2
# The settings of each variant of the search.
VARIANTS = {
    "metapick": {},
    "ar-star": {"ranker": "ar-star"},
    "ar": {"ranker": "ar"},
    "random": {"ranker": "random"},
    "single": {"ensemble": False},
}


def split(folder, name):
    facts = pd.read_csv(folder / "manifest.csv").set_index("name").loc[name]
    X = pd.read_parquet(folder / f"{name}.parquet")
    y = X.pop(facts["target"])
    order, cut = np.random.default_rng(0).permutation(len(X)), len(X) * 3 // 4
    metric = "rmse" if facts["task"] == "regression" else "roc_auc" if y.nunique() == 2 else "log_loss"
    return X.iloc[order[:cut]], y.iloc[order[:cut]], X.iloc[order[cut:]], y.iloc[order[cut:]], metric, facts


def error_of(model, X, y, metric):
    from sklearn.metrics import roc_auc_score, root_mean_squared_error

    if metric == "rmse":
        return root_mean_squared_error(y, model.predict(X))
    probabilities = model.predict_proba(X)
    if metric == "roc_auc":
        return 1 - roc_auc_score(y == model.classes_[1], probabilities[:, 1])
    # A class that training never saw costs every system the same, and is left out.
    places = pd.Index(model.classes_).get_indexer(y)
    return -np.log(np.maximum(probabilities[np.arange(len(y)), places], 1e-15))[places >= 0].mean()


def with_categories(X, X_test):
    """Both parts as LightGBM takes them: with plain names, and text as categories."""
    both = pd.concat([X, X_test]).set_axis([f"c{at}" for at in range(X.shape[1])], axis=1)
    both = both.astype({name: "category" for name, kind in both.dtypes.items() if kind.kind not in "biuf"})
    return both.iloc[: len(X)], both.iloc[len(X) :]


def default_lightgbm(metric):
    from lightgbm import LGBMClassifier, LGBMRegressor

    return (LGBMRegressor if metric == "rmse" else LGBMClassifier)(n_jobs=CORES, verbose=-1)


def lightgbm_run(X, y, X_test, y_test, metric):
    (X, X_test), model = with_categories(X, X_test), default_lightgbm(metric)
    started = time.monotonic()
    model.fit(X, y)
    return {"seconds": time.monotonic() - started, "error": error_of(model, X_test, y_test, metric)}


def measure(folder, name, system, budget):
    X, y, X_test, y_test, metric, facts = split(folder, name)
    if system == "lightgbm":
        return {"metric": metric, **lightgbm_run(X, y, X_test, y_test, metric)}
    from metapick import AutoClassifier, AutoRegressor, Knowledge

    # A table that is not held out, as in development, must not meet its own family in the knowledge.
    shipped = Knowledge.load()
    knowledge = (
        shipped.without([facts["family"]]) if facts["family"] in set(shipped.datasets["family"]) else None
    )
    kind = AutoRegressor if metric == "rmse" else AutoClassifier
    model = kind(budget, metric=metric, n_jobs=CORES, random_state=0, knowledge=knowledge, **VARIANTS[system])
    started = time.monotonic()
    model.fit(X, y)
    seconds, error = time.monotonic() - started, error_of(model, X_test, y_test, metric)
    score = 1 - error if metric == "roc_auc" else error
    result = {"metric": metric, "seconds": seconds, "error": error}
    result["trials"] = int((model.leaderboard_["state"] == "ok").sum())
    result["inside"] = float(model.estimate_.low <= score <= model.estimate_.high)
    if metric == "rmse":
        lower, upper = model.predict_interval(X_test).T
        result["coverage"] = float(((lower <= y_test) & (y_test <= upper)).mean())
    return result


def watched(folder, name, system, budget):
    ended = run_watched([sys.executable, __file__, folder, "--budget", budget, "--one", name, system])
    facts = {"table": name, "system": system, "budget": budget, "peak_mb": int(ended.peak_mb)}
    return facts | json.loads(ended.printed)


def print_errors(ours):
    names = {"roc_auc": "1 - AUC", "log_loss": "log loss", "rmse": "RMSE"}
    print_table(
        ["Table", "Error", "LightGBM", "metapick", "Ratio", "Trials"],
        [
            (r.Index, names[r.metric], f"{r.peer:.5g}", f"{r.error:.5g}", f"{r.ratio:.3f}", f"{r.trials:.0f}")
            for r in ours.itertuples()
        ],
    )
    print(f"The test score fell inside the estimate's interval on {ours['inside'].sum():.0f} of {len(ours)}.")
    if "coverage" in ours:
        low, mean, high = ours["coverage"].agg(["min", "mean", "max"])
        print(f"90% prediction intervals covered {low:.1%} to {high:.1%} of rows, {mean:.1%} on average.\n")


def report(results, names, systems, budget):
    def runs(system, budget):
        return (
            results[(results["system"] == system) & (results["budget"] == budget)]
            .set_index("table")
            .loc[names]
        )

    peer, summary = runs("lightgbm", 0)["error"], []
    for system in systems:
        ours = runs(system, budget).assign(peer=peer, ratio=lambda rows: rows["error"] / peer)
        if system == "metapick":
            print_errors(ours)
        wins, mean = f"{(ours['ratio'] < 1).sum()} of {len(names)}", np.exp(np.log(ours["ratio"]).mean())
        longest, memory = f"{ours['seconds'].max():.2f} s", f"{ours['peak_mb'].max():.0f} MB"
        summary.append((f"{system}, {budget:g} s", wins, f"{mean:.3f}", longest, memory))
    print_table(["System", "Beats LightGBM", "Error ratio", "Longest fit", "Peak memory"], summary)


def main():
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("folder", type=Path)
    parser.add_argument("--budget", type=float, default=10.0)
    parser.add_argument("--systems", nargs="+", choices=VARIANTS, default=["metapick"])
    parser.add_argument("--tables", nargs="+", default=(HERE / "held_out.txt").read_text().split())
    parser.add_argument("--results", type=Path, default=HERE / "results" / "tables.csv")
    parser.add_argument("--one", nargs=2, help=argparse.SUPPRESS)
    given = parser.parse_args()
    if given.one:
        return print(json.dumps(measure(given.folder, *given.one, given.budget)))
    rows = pd.read_csv(given.results).to_dict("records") if given.results.exists() else []
    for name in given.tables:
        for system, budget in [("lightgbm", 0.0), *((system, given.budget) for system in given.systems)]:
            if not any(
                (row["table"], row["system"], row["budget"]) == (name, system, budget) for row in rows
            ):
                rows.append(watched(given.folder, name, system, budget))
                given.results.parent.mkdir(exist_ok=True)
                pd.DataFrame(rows).to_csv(given.results, index=False, float_format="%.6g")
    return report(pd.DataFrame(rows), given.tables, given.systems, given.budget)


if __name__ == "__main__":
    main()
