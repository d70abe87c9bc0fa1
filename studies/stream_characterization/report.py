"""Print the study's tables and redraw the paper's Figures 3 to 5 from the recorded results.

python -m studies.stream_characterization.report OUT
"""

import argparse
import re
import sys
from pathlib import Path

import numpy as np
import pandas as pd
from scipy.stats import gmean, spearmanr, wilcoxon

from benchmarks.printing import print_frame, print_table
from benchmarks.stream_data import TUNED_ON
from metapick.report.loss_curves import save_figure
from studies.stream_characterization.experiments import ADVICE, BASELINES, FEATURE_SETS, METHODS, PAPER
from studies.stream_characterization.figures import plot_kappas, plot_weights
from studies.stream_characterization.run import RESULTS, read_results

CLAIMS = [
    *((f"{learner} {data}", "Default") for learner in ("RF", "SVM") for data in ("MDInd", "MDIndDep")),
    *((f"{learner} MDIndDep", f"{learner} MDInd") for learner in ("RF", "SVM")),
]
_LEADERS = 10


def by_variant(lines: pd.DataFrame, measure: str) -> pd.DataFrame:
    return lines.pivot(index="stream", columns="variant", values=measure)


def kappas_of(lines: pd.DataFrame) -> pd.DataFrame:
    """A row for each stream and pair, and a column for each variant."""
    pairs = pd.DataFrame(lines["kappa"].tolist(), pd.MultiIndex.from_frame(lines[["stream", "variant"]]))
    return pairs.astype(float).stack(future_stack=True).unstack("variant").dropna(how="all")


def lead(gains: pd.Series) -> str:
    """The mean gain, and the p-value of Wilcoxon's two-sided test."""
    gains = gains.dropna()
    return f"{gains.mean():+.3f} (p = {wilcoxon(gains).pvalue if gains.any() else 1:.2g})"


def halves(ratios: pd.DataFrame) -> pd.DataFrame:
    tuned = ratios.index.isin(TUNED_ON)
    parts = {"tuned on": ratios[tuned], "held out": ratios[~tuned], "all": ratios}
    return pd.DataFrame({name: part.apply(gmean) for name, part in parts.items()})


def report_paper(lines: pd.DataFrame, out: Path) -> None:
    kappas = kappas_of(lines)
    print_frame("Mean κ", kappas.groupby("stream").mean().loc[list(PAPER), list(METHODS)].T, ".3f")
    print("Scored blocks:", by_variant(lines, "blocks")["Default"].astype(int).to_dict(), "\n")
    gains = {f"{one} over {other}": kappas[one] - kappas[other] for one, other in CLAIMS}
    print_table(
        ["Gain in κ", *PAPER],
        [(claim, *(lead(gain[name]) for name in PAPER)) for claim, gain in gains.items()],
    )
    errors = by_variant(lines, "error").div(by_variant(lines, "best_fixed"))
    print_frame("MSE over the best single learner's", errors.loc[list(PAPER), list(METHODS)].T)
    for number, learner in ((3, "RF"), (5, "SVM")):
        save_figure(plot_kappas(kappas, learner), out / f"figure{number}.png")


def report_weights(lines: pd.DataFrame, out: Path) -> None:
    lines = lines.set_index("stream").loc[list(PAPER)]
    means = lines[["weight", "share"]].map(np.mean)
    print_frame(
        "Independent meta-features",
        means.set_axis(["Weight in the top tenth", "Share of all"], axis=1).T,
        ".0%",
    )
    save_figure(plot_weights(lines), out / "figure4.png")


def report_grid(lines: pd.DataFrame) -> None:
    """The paper chooses the cell with the best mean of MetaStream's and Default's κ."""
    lines = lines.assign(both=lines[["MetaStream", "Default"]].mean(axis=1))
    cells = lines["variant"].str.split(", ", expand=True).astype(int).set_axis(["ω_m", "γ"], axis=1)
    grid = lines.join(cells).pivot(index=["stream", "γ"], columns="ω_m", values="both").loc[list(PAPER)]
    header = ["Stream", "γ", *(f"ω_m = {size}" for size in grid)]
    print_table(header, [(*cell, *kappas) for cell, kappas in grid.iterrows()], ".3f")


def report_features(lines: pd.DataFrame) -> None:
    order, errors = [*BASELINES, *FEATURE_SETS], by_variant(lines, "error")
    kappas = kappas_of(lines).groupby("stream").mean()[order]
    relative = halves(errors[order].div(errors["Default"], axis=0))
    rows = [
        (name, kappas[name].mean(), lead(kappas[name] - kappas["paper"]), *relative.loc[name])
        for name in order
    ]
    header = ["Selector or features", "Mean κ", "Gain over `paper`", *(f"Error, {half}" for half in relative)]
    print_table(header, rows, ".3f")
    by_half = kappas.groupby(np.where(kappas.index.isin(TUNED_ON), "tuned on", "held out")).mean()
    print_frame("κ by half", by_half.T, ".3f")
    summary = pd.DataFrame(
        {
            "κ, Default": kappas["Default"],
            "κ, `paper`": kappas["paper"],
            "κ, `all`": kappas["all"],
            "Error of `paper` over Default's": errors["paper"] / errors["Default"],
            "Correlation of κ and error": {
                stream: spearmanr(kappas.loc[stream], errors.loc[stream, order]).statistic
                for stream in kappas.index
            },
        }
    )
    print_frame("Stream", pd.concat([summary, summary.mean().to_frame("**mean**").T]))


def report_importance(lines: pd.DataFrame) -> None:
    """Learners' names and the kind of summary are dropped, so that a measure counts once on a stream."""
    leaders = pd.DataFrame(
        (line.stream, re.sub(r"\[.*\]|\.(mean|min|max)$", "", name))
        for line in lines.dropna(subset="importance").itertuples()
        for name in list(line.importance)[:_LEADERS]
    ).set_axis(["stream", "measure"], axis=1)
    counts = leaders.drop_duplicates()["measure"].value_counts()
    print_table(
        [f"Among the top {_LEADERS}", "Streams"], [(f"`{name}`", n) for name, n in counts[counts > 2].items()]
    )
    subsets = leaders["measure"].str.split(".", n=1).str[1].value_counts(normalize=True).head(6)
    print_table(
        ["Measured on", f"Share of the top {_LEADERS}"],
        [(f"`{name}`", x) for name, x in subsets.items()],
        ".0%",
    )


def report_advice(lines: pd.DataFrame) -> None:
    errors, speeds = (by_variant(lines, measure)[list(ADVICE)] for measure in ("error", "rows_per_second"))
    table = halves(errors.div(errors["none"], axis=0)).add_prefix("Error, ")
    print_frame(
        "`blend`'s advice", table.assign(Speed=speeds.div(speeds["none"], axis=0).apply(gmean)), ".3f"
    )


def report_pool(lines: pd.DataFrame, default: pd.Series) -> None:
    """The default stream's error over what the paper's learners can reach."""
    lines = lines.set_index("stream")
    rivals = {
        "best_fixed": "Best single learner",
        "error": "`blend` of them",
        "oracle": "Best pick for each block",
    }
    for task, some in lines.groupby("task"):
        ratios = some[list(rivals)].rdiv(default[some.index], axis=0).rename(columns=rivals)
        print_frame(f"Default over, {task}", pd.concat([ratios, halves(ratios).T]), ".3f")


def report(results: Path, out: Path) -> None:
    experiments = (
        dict(list(pd.DataFrame(read_results(results)).groupby("experiment"))) if results.exists() else {}
    )
    if set(experiments.get("weights", {}).get("stream", ())) != set(PAPER):
        sys.exit("The study is not done. Run studies.stream_characterization.run first.")
    out.mkdir(parents=True, exist_ok=True)
    report_paper(experiments["paper"], out)
    report_weights(experiments["weights"], out)
    report_grid(experiments["grid"])
    report_features(experiments["features"])
    report_importance(experiments["features"])
    report_advice(experiments["advice"])
    report_pool(experiments["pool"], by_variant(experiments["advice"], "error")["none"])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a folder for the figures")
    report(RESULTS, parser.parse_args().out)
