"""The report on an evaluation of rankers."""

from collections.abc import Iterator
from dataclasses import astuple

import pandas as pd

from metapick.ranking.comparison import duel, friedman_p, mean_ranks
from metapick.ranking.evaluation import ORACLE, Evaluation
from metapick.report.loss_curves import plot_losses
from metapick.report.page import Chart, Fact, Page, Section, Table, counted, shown

_TESTS = 20
_SIGNIFICANT = 0.05


def evaluation_page(evaluation: Evaluation) -> Page:
    mils, interval = evaluation.mil_by_dataset(), evaluation.interval
    mils = mils[mils.mean().sort_values(kind="stable").index]
    # The oracle knows the answers, so it is a bound and not a contender.
    contenders = [name for name in mils if name.partition(",")[0] != ORACLE] or list(mils)
    facts = [Fact(name, shown(mils[name].mean(), 3), "mean interval loss") for name in contenders[:3]]
    span = f"{interval.t_min:.4g} to {interval.t_max:.5g} s, {'log' if interval.log else 'linear'} time"
    facts.append(Fact("Datasets", f"{len(mils):,}", span))
    return Page("Rankers compared", _verdict(mils[contenders]), facts, _sections(evaluation, mils))


def _verdict(mils: pd.DataFrame) -> str:
    best, points = mils.columns[0], shown(mils.iloc[:, 0].mean(), 3)
    if mils.shape[1] == 1:
        return f"{best} has a mean interval loss (MIL) of {points} points."
    result = duel(mils, best, second := mils.columns[1])
    if result.wilcoxon_p >= _SIGNIFICANT:
        reading = "the difference may be chance"
    else:
        reading = "more than chance explains" if result.wins > result.losses else "so its lead rests on a few"
    return (
        f"{best} has the lowest mean interval loss (MIL): {points} points, against {shown(mils[second].mean(), 3)} "
        f"for {second}. It is ahead on {result.wins:,} of {counted(len(mils), 'dataset')} and behind on "
        f"{result.losses:,}{'; ' if result.wilcoxon_p >= _SIGNIFICANT else ', '}{reading}."
    )


def _sections(evaluation: Evaluation, mils: pd.DataFrame) -> Iterator[Section]:
    ranks = mean_ranks(mils)
    rows = [(name, mils[name].mean(), mils[name].median(), ranks[name]) for name in mils]
    yield Section(
        "Loss against time",
        "Each dataset in turn was left out and searched, with the others as experience. Loss is how far the best "
        "score in hand lies below the dataset's best; MIL is its mean over the interval. Lower is better.",
        [
            _curves(evaluation, "Mean over datasets", "What the MIL averages."),
            _curves(evaluation, "The typical dataset", "Medians, between quartiles.", median=True),
            Table({"Method": "", "MIL": ".3f", "Median": ".3f", "Mean rank": ".2f"}, rows),
        ],
    )
    yield Section(
        "Loss against tests",
        "This ignores how long a test takes, so methods that try quick workflows first look worse here.",
        [_curves(evaluation, f"The first {_TESTS} tests", "Mean over datasets.", top_n=_TESTS)],
    )
    yield _datasets(mils)


def _curves(
    evaluation: Evaluation, title: str, caption: str, *, median: bool = False, top_n: int | None = None
) -> Chart:
    figure = plot_losses(evaluation, median=median, top_n=top_n)
    figure.set_size_inches((10.8, 3.4) if top_n else (5.4, 3.8))
    return Chart(figure, title, caption)


def _datasets(mils: pd.DataFrame) -> Section:
    names, text = list(mils), "A win is a dataset on which a method's MIL is the lower one."
    if len(names) > 2:
        p = friedman_p(mils)
        text += (
            f" Friedman's test that all methods are alike gives p {'< 0.001' if p < 0.001 else f'= {p:.3f}'}."
        )
    pairs = [
        (one, other, *astuple(duel(mils, one, other)))
        for at, one in enumerate(names)
        for other in names[at + 1 :]
    ]
    columns = {"Method": "", "Against": "", "Wins": "", "Losses": "", "Ties": "", "Wilcoxon p": ".2g"}
    each = Table(
        {"Dataset": "", **dict.fromkeys(names, ".3f")},
        list(mils.itertuples(name=None)),
        "MIL on each dataset",
    )
    return Section("Dataset by dataset", text, [Table(columns, pairs), each] if pairs else [each])
