"""Redraw the paper's Figures 2 and 3 and Tables 1 to 3 from the recorded results. It takes a few seconds.

python -m studies.average_ranking.report OUT
"""

import argparse
import sys
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks import printing
from metapick.ranking.comparison import duel
from metapick.ranking.evaluation import Evaluation, evaluate
from metapick.ranking.results import Results
from metapick.ranking.table import results_of
from metapick.report.loss_curves import plot_losses, save_figure
from studies.average_ranking.autoweka import CAVEAT, CONTEST
from studies.average_ranking.run import RESULTS, whole_datasets
from studies.average_ranking.workflows import PORTFOLIOS

PAPER_DATASETS = 37
PAPER_MIL = {
    "AR*": 0.7735,
    "AR*+FS+A": 2.3396,
    "AR*±FS+A": 0.7476,
    "AR*+Hyp+A": 0.5035,
    "AR*±FS+Hyp+A": 0.4691,
}
PAPER_BEST_REACHED = {"AR*+FS+A": 4, "AR*±FS+A": 13, "AR*±FS+Hyp+A": 37}
# The number of a table, whose figure has the next, and the portfolios in both.
STUDIES = {1: ("AR*", "AR*+FS+A", "AR*±FS+A"), 2: ("AR*", "AR*+Hyp+A", "AR*±FS+Hyp+A")}
# Each of the paper's conclusions says that one portfolio has a lower MIL than another.
CONCLUSIONS = {
    "Always running CFS hurts": ("AR*", "AR*+FS+A"),
    "Offering CFS as an option helps": ("AR*±FS+A", "AR*"),
    "Further settings help": ("AR*+Hyp+A", "AR*"),
    "The largest portfolio beats settings alone": ("AR*±FS+Hyp+A", "AR*+Hyp+A"),
}


def print_table(title: str, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    print(f"## {title}\n")
    escaped = [
        [cell.replace("*", r"\*") if isinstance(cell, str) else cell for cell in row]
        for row in (header, *rows)
    ]
    printing.print_table(escaped[0], escaped[1:], ".4f")


def by_portfolio(results: Results, **interval: float) -> Evaluation:
    evaluation = evaluate(results, ["ar-star"], portfolios=PORTFOLIOS, **interval)
    return replace(evaluation, curves=dict(zip(PORTFOLIOS, evaluation.curves.values(), strict=True)))


def best_reached(results: Results, portfolio: str) -> int:
    within = np.nanmax(results.on_workflows(PORTFOLIOS[portfolio]).scores, axis=1, initial=0)
    return int((within == np.nanmax(results.scores, axis=1)).sum())


def report_portfolios(results: Results, out: Path) -> None:
    papers, scaled = by_portfolio(results, t_min=10, t_max=1e4), by_portfolio(results)
    spans = [f"{one.interval.t_min:.3g} s to {one.interval.t_max:.5g} s" for one in (papers, scaled)]
    mils = [papers.mil(), scaled.mil()]
    for number, names in STUDIES.items():
        header = ["Portfolio", "Paper's MIL", *(f"MIL, {span}" for span in spans), "Best reached (paper)"]
        rows = []
        for name in names:
            reached = f"{best_reached(results, name)} ({PAPER_BEST_REACHED.get(name, '-')})"
            rows.append([name, PAPER_MIL[name], *(mil[name] for mil in mils), reached])
        print_table(f"Table {number}", header, rows)
        shown = replace(scaled, curves={name: scaled.curves[name] for name in names})
        for suffix in ("pdf", "png"):
            save_figure(plot_losses(shown), out / f"figure{number + 1}.{suffix}")
    verdicts = [
        [claim, *(verdict(one.mil_by_dataset(), *pair) for one in (papers, scaled))]
        for claim, pair in CONCLUSIONS.items()
    ]
    print_table("The paper's conclusions, by mean MIL, with Wilcoxon's p", ["Conclusion", *spans], verdicts)


def verdict(mils: pd.DataFrame, better: str, worse: str) -> str:
    holds = mils[better].mean() < mils[worse].mean()
    return f"{'holds' if holds else 'does not hold'} (p = {duel(mils, better, worse).wilcoxon_p:.2g})"


def ranker_mils(results: Results, by_family: bool) -> dict[str, float]:
    mil = evaluate(results, ["ar-star", "adaptive", "oracle"], by_family=by_family).mil()
    powers = [evaluate(results, ["ar-star"], power=1 / 2**n, by_family=by_family).mil() for n in range(9)]
    mil["ar-star at its best P"] = min(each["ar-star"] for each in powers)
    return mil | {"adaptive / ar-star": mil["adaptive"] / mil["ar-star"]}


def report_rankers(results: Results) -> None:
    alone, by_family = ranker_mils(results, by_family=False), ranker_mils(results, by_family=True)
    header = ["MIL", "Leaving out a dataset", "Leaving out its family"]
    rows = [(name, mil, by_family[name]) for name, mil in alone.items()]
    print_table("Rankers on all workflows, scaled interval", header, rows)


def report_contest(contest: pd.DataFrame) -> None:
    rows: list[list[object]] = [["The paper's AR*±FS+Hyp+A, 37 datasets", 35, 1, 1]]
    for label, column in (("AR*±FS+Hyp+A", "weka_accuracy"), ("metapick at 10 s", "metapick_accuracy")):
        lead = (contest[column] - contest["autoweka_accuracy"]).round(5)
        rows.append(
            [f"{label}, {len(contest)} datasets", (lead > 0).sum(), (lead < 0).sum(), (lead == 0).sum()]
        )
    print_table("Table 3: against Auto-WEKA at five minutes", ["Method", "Wins", "Losses", "Ties"], rows)
    print(CAVEAT)


def report(results_file: Path, contest_file: Path, out: Path) -> None:
    table = whole_datasets(results_file)
    count = table["dataset"].nunique()
    if count < 2:
        sys.exit(f"{count} of {PAPER_DATASETS} datasets are done. Run studies.average_ranking.run first.")
    if count < PAPER_DATASETS:
        print(f"Only {count} of {PAPER_DATASETS} datasets are done: this is not yet the paper's study.\n")
    out.mkdir(parents=True, exist_ok=True)
    results = results_of(table)
    report_portfolios(results, out)
    report_rankers(results)
    if contest_file.exists():
        report_contest(pd.read_csv(contest_file))
    else:
        print("For Table 3, run studies.average_ranking.autoweka first.")


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("out", type=Path, help="a folder for the figures")
    report(RESULTS, CONTEST, parser.parse_args().out)
