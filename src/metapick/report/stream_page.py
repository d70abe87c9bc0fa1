"""The report on a backtest, and the state of a stream."""

from collections.abc import Iterator

import numpy as np
import pandas as pd

from metapick.errors import InputError
from metapick.report import stream_plots as plots
from metapick.report.changes import find_changes
from metapick.report.page import Chart, Fact, Page, Section, Table, counted, joined, metric_words, shown
from metapick.stream.estimators import StreamEstimator
from metapick.stream.results import Backtest

_LAST_ROWS = 240
_MOST_CHANGES = 12
_LEVEL = 0.01  # Errors closer than this share are called level.


def backtest_page(result: Backtest) -> Page:
    title, cautions = "A stream, replayed", _failures(result.stream)
    if not result.scored.any():
        return Page(title, "No row was scored: the stream was still warming up when the rows ended.")
    return Page(title, _verdict(result), _facts(result), _sections(result), cautions)


def status_page(stream: StreamEstimator) -> Page:
    status = stream.status_
    if "mse" in status:
        error = Fact("RMSE so far", shown(status["mse"] ** 0.5, 3), f"on {counted(status['scored'], 'row')}")
    else:
        error = Fact(
            "Error rate so far", shown(status["error_rate"], 3), f"on {counted(status['scored'], 'row')}"
        )
    facts = [
        error,
        Fact("Waiting for labels", f"{status['waiting']:,}", f"{status['expired']:,} expired"),
        Fact("Window", f"{status['window']:,}", f"in blocks of {status['block']:,}"),
    ]
    verdict = (
        f"It has forecast {counted(status['forecast'], 'row')}, choosing among {joined(stream.learners_)}."
    )
    return Page(type(stream).__name__, verdict, facts, cautions=_failures(stream))


def _failures(stream: StreamEstimator) -> list[str]:
    status = stream.status_
    return [
        f"{name} failed {counted(count, 'time')} and sat out. Its last error: {status['last_errors'].get(name)}"
        for name, count in status["failures"].items()
    ]


def _metric(result: Backtest) -> str:
    return "accuracy" if "accuracy" in result.scores else "nmse"


def _verdict(result: Backtest) -> str:
    metric, (best, score) = _metric(result), result.best_fixed
    own = result.scores[metric]
    start = (
        f"Forecasting each row before its label came, the stream's {metric_words(metric)} was {shown(own, 3)}"
    )
    start += " (guessing the mean gives 1)" * (metric == "nmse")
    ours, theirs = (1 - own, 1 - score) if metric == "accuracy" else (own, score)
    if not np.isfinite([ours, theirs]).all():
        return (
            f"{start}."
            if np.isfinite(own)
            else f"The target never varied; the MAE was {shown(result.scores['mae'])}."
        )
    if abs(ours - theirs) <= _LEVEL * theirs:
        gap = "level with"
    elif theirs:
        gap = f"{abs(ours / theirs - 1):.0%} {'less' if ours < theirs else 'more'} error than"
    else:
        gap = "more error than"
    return f"{start}: {gap} {best}, the best single learner in hindsight."


def _facts(result: Backtest) -> list[Fact]:
    scores, metric, status = result.scores, _metric(result), result.stream.status_
    rival = f"{shown(result.best_fixed[1], 3)} for the best learner"
    if metric == "accuracy":
        facts = [
            Fact("Accuracy", shown(scores[metric], 3), rival),
            Fact("Log loss", shown(scores["log_loss"], 3), "lower is better"),
        ]
    else:
        facts = [
            Fact("NMSE", shown(scores[metric], 3), rival),
            Fact("Mean miss", shown(scores["mae"], 3), f"RMSE {shown(scores['mse'] ** 0.5, 3)}"),
            Fact(
                "Inside the interval", f"{scores['coverage']:.1%}", f"{result.stream.coverage:.0%} intended"
            ),
        ]
    sizes = f"window {status['window']:,}, block {status['block']:,}"
    return [*facts, Fact("Rows scored", f"{result.scored.sum():,}", f"of {len(result.scored):,}; {sizes}")]


def _sections(result: Backtest) -> Iterator[Section]:
    yield _forecasts(result)
    changes = find_changes(result)
    yield _errors(result, changes)
    yield _learners(result)
    if len(result.meta_features.columns):
        yield _meta_features(result)


def _forecasts(result: Backtest) -> Section:
    classifies, keyed = _metric(result) == "accuracy", "key" in result.blocks
    caption = (
        "The commonest classes." if classifies else "Where rows are many, each point is a mean of several."
    )
    charts = [
        Chart(plots.plot_forecasts(result), "The whole stream", caption + " All keys together." * keyed)
    ]
    if not classifies and (keyed or result.scored.sum() > 2 * _LAST_ROWS):
        caption = "Row by row, for the last row's key." if keyed else "Row by row."
        charts.append(Chart(plots.plot_forecasts(result, _LAST_ROWS), "The last rows", caption))
    text = "Each forecast was made with only the labels known at the time. The warm-up is left out."
    return Section("Forecasts against truth", text, charts)


def _errors(result: Backtest, changes: pd.DataFrame) -> Section:
    text = (
        f"{counted(len(changes), 'change').capitalize() if len(changes) else 'No change'} found. A change is a "
        "jump in the error or in the target's level that lasts, or a new learner in the lead. Slow drift "
        "shows only in the plots."
    )
    parts: list[Chart | Table] = []
    best = result.best_fixed[0]
    caption = f"The best fixed learner, {best}, is known only in hindsight." if best else ""
    marked = changes if len(changes) <= 3 * _MOST_CHANGES else None
    parts.append(Chart(plots.plot_errors(result, marked), "Error over time", caption))
    if len(changes):
        columns = {"Change": "", "Rows replayed": ""}
        if (changes["at"] != changes["row"]).any():
            columns["Row of the table"] = ""
        rows = [
            (each.what if pd.isna(each.key) else f"{each.key}: {each.what}", each.at, each.row + 1)[
                : len(columns)
            ]
            for each in changes.itertuples()
        ]
        parts.append(Table(columns, rows, f"All {len(rows):,} changes" if len(rows) > _MOST_CHANGES else ""))
    return Section("Error and changes", text, parts)


def _learners(result: Backtest) -> Section:
    metric, weights = _metric(result), result.summary()["weights"]
    scores = result.learner_scores.sort_values(ascending=metric == "nmse")
    errors = result.errors[result.blocks["scored"].to_numpy()]
    best = errors.eq(errors.min(axis=1), axis=0).mean()
    rows = [(name, score, weights[name], best[name]) for name, score in scores.items()]
    table = Table(
        {
            "Learner": "",
            "NMSE" if metric == "nmse" else "Accuracy": "",
            "Mean weight": ".0%",
            "Blocks won or tied": ".0%",
        },
        rows,
    )
    text = (
        "The stream moves weight to the learners that it expects to do well. Picking the best learner for every "
        f"block, which takes hindsight, would have scored {shown(result.oracle, 3)}."
    )
    chart = Chart(plots.plot_weights(result), "Weights over time", "The heaviest learner is at the bottom.")
    return Section("The learners", text, [chart, table])


def _meta_features(result: Backtest) -> Section:
    title = "The meta-features that mattered"
    try:
        importance = result.importance()
    except InputError as error:
        return Section(title, f"They could not be measured. {error}")
    if not (importance["importance"] > 0).any():
        return Section(title, "None of them helped to tell which learner would win a block.")
    text = "A forest learned to tell each block's best learner from what was known when the block began."
    caption = f"The first of {len(importance):,}, on blocks that a tree had not seen."
    return Section(title, text, [Chart(plots.plot_meta_features(importance), "Importance", caption)])
