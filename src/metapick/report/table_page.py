"""The report on a fitted table estimator."""

from collections import Counter
from collections.abc import Iterator
from typing import Any

import numpy as np
import pandas as pd
from sklearn.utils.validation import check_is_fitted

from metapick.data.columns import CategoryColumn, Column, DateColumn, TextColumn
from metapick.report import table_plots as plots
from metapick.report.page import (
    Bullets,
    Chart,
    Fact,
    Page,
    Section,
    Table,
    counted,
    joined,
    metric_words,
    quoted,
    shown,
)
from metapick.search.estimators import AutoEstimator
from metapick.search.explaining import importances

_IMPORTANCE_SECONDS = 0.8
_LEADERS, _FIRST_TRIALS, _MOST_NAMED, _MOST_LINES = 8, 5, 3, 500
_ORDERS = {
    "adaptive": "Each next workflow was the one that promised the most gain per second on {}, with most weight "
    "on those that had behaved like this table so far.",
    "ar": "Workflows were tried in the order of their mean rank on {}.",
    "ar-star": "Workflows were tried in the order of their mean rank, for score and speed together, on {}.",
    "pruned": "Workflows were tried in the order of their mean rank on {}, leaving out near-twins.",
    "active-testing": "Each next workflow was the one that had most outdone the current leader on {}.",
    "nearest": "Workflows were tried in the order that worked on those of {} that look most like this table.",
    "surrogate": "Each next workflow was the one for which a model of the results on {} promised the most gain.",
}
_KINDS = {"number": "number", "boolean": "yes or no", "identifier": "identifier, left out"}


def table_page(model: AutoEstimator, X: Any = None) -> Page:
    check_is_fitted(model)
    title = (
        f"A model that predicts {quoted(model.target_name_)}" if model.target_name_ else "A model of a table"
    )
    return Page(title, _verdict(model), _facts(model), _sections(model, X), model.cautions_)


def _verdict(model: AutoEstimator) -> str:
    estimate, metric = model.estimate_, metric_words(model.metric_)
    if not np.isfinite([estimate.low, estimate.high]).all():
        return (
            f"There are too few rows to say how the model will do on new ones; its {metric} is only a hint."
        )
    sign = -1 if estimate.lower_is_better else 1
    leads = sign * (np.array([estimate.low, estimate.high]) - estimate.constant)
    if leads.min() > 0:
        judgement = "does better than"
    else:
        judgement = "does worse than" if leads.max() < 0 else "is not clearly better than"
    return (
        f"The model {judgement} a constant guess: on new rows like these, expect its {metric} to be about "
        f"{shown(estimate.score, 3)}, against {shown(estimate.constant, 3)} for the guess "
        f"({'lower' if estimate.lower_is_better else 'higher'} is better)."
    )


def _facts(model: AutoEstimator) -> list[Fact]:
    estimate, schema = model.estimate_, model.model_.schema
    interval = f"90% interval {shown(estimate.low, 3)} to {shown(estimate.high, 3)}"
    board = model.leaderboard_
    return [
        Fact(f"Expected {metric_words(model.metric_)}", shown(estimate.score, 3), interval),
        *([_plain_score(model)] if model.validation_.is_about(model.model_.target) else []),
        Fact(
            "Rows",
            f"{model.n_rows_:,}",
            f"{len(schema.used):,} of {counted(len(schema.columns), 'column')} used",
        ),
        Fact(
            "Workflows tried",
            f"{len(board):,}",
            f"in {board['ended'].max():.1f} s; {len(model.model_.members)} in the model",
        ),
    ]


def _plain_score(model: AutoEstimator) -> Fact:
    """A figure that a reader knows without knowing the metric."""
    if model.model_.target.n_classes:
        counts = plots.confusion(model).to_numpy()
        right, commonest = counts.trace() / counts.sum(), counts.sum(axis=1).max() / counts.sum()
        return Fact("Right answers", f"{right:.1%}", f"{commonest:.1%} for a constant guess")
    rows = model.validation_
    misses = np.abs(rows.y - rows.predictions)
    half, most = np.quantile(misses, [0.5, 0.9], weights=rows.weights, method="inverted_cdf")
    return Fact("Typical miss", shown(half, 3), f"9 in 10 are within {shown(most, 3)}")


def _sections(model: AutoEstimator, X: Any) -> Iterator[Section]:
    yield _search(model)
    yield _columns(model, X)
    if model.validation_.is_about(model.model_.target):
        yield _answers(model)
    yield _experience(model)
    yield _data(model)


def _search(model: AutoEstimator) -> Section:
    board, size = model.leaderboard_, len(model.model_.members)
    leading = ((board.index < _LEADERS) & (board["state"] == "ok")) | (board["weight"] > 0)
    states = joined(f"{count} {state}" for state, count in board["state"].value_counts().items())
    text = (
        f"The model is {f'a weighted blend of {size} workflows' if size > 1 else 'a single workflow'}, with a "
        f"validation {metric_words(model.metric_)} of {shown(model.validation_score_)}. The search chose by "
        "these scores, which flatters them; the figure at the top allows for that."
    )
    caption = "Trials far behind the rest are off the scale."
    if board["flattered"].any():
        caption += " A star below marks a workflow that watched the validation rows to know when to stop."
    parts: list[Chart | Table] = [
        Chart(plots.plot_search(model), "Score against time", caption),
        _trials(model, board[leading]),
    ]
    if not leading.all() or board["note"].any():
        parts.append(_trials(model, board.head(_MOST_LINES), f"All trials: {states}"))
    return Section("The search", text, parts)


def _trials(model: AutoEstimator, board: pd.DataFrame, folded: str = "") -> Table:
    columns = {"Workflow": "", f"Validation {metric_words(model.metric_)}": "", "Weight": ".0%"}
    columns |= {"Seconds": ".2f", "Trial": "", **({"Outcome": ""} if folded else {})}
    rows = [
        (
            row.workflow + " *" * row.flattered,
            row.score,
            row.weight or "",
            row.seconds,
            row.order,
            row.note if row.state == "ok" else f"{row.state.capitalize()}. {row.note}",
        )[: len(columns)]
        for row in board.itertuples()
    ]
    return Table(columns, rows, folded)


def _columns(model: AutoEstimator, X: Any) -> Section:
    title = "The columns that matter"
    if X is None and model.model_.takes_table:
        return Section(
            title, "The model holds a pipeline of your own. Give the report rows, as X, to see this."
        )
    found = importances(model.model_, X, _IMPORTANCE_SECONDS)
    if not found.sum() > 0:
        return Section(title, "No column was seen to move the model's answers.")
    leaders = [quoted(name) for name in found[found >= found.iloc[0] / 2].index]
    if len(leaders) > _MOST_NAMED + 1:
        leaders[_MOST_NAMED:] = [f"{len(leaders) - _MOST_NAMED:,} more"]
    text = (
        f"The model leans most on {joined(leaders)}. That is what it uses, and not what causes the outcome; "
        "columns that say the same thing share the credit."
    )
    caption = "How far the answer moves when a row's value is swapped for another row's."
    if screened := int(found.isna().sum()):
        caption += f" This is rough: {screened:,} columns were only measured in groups, and left out as weak."
    return Section(title, text, [Chart(plots.plot_importance(found), "Column importance", caption)])


def _answers(model: AutoEstimator) -> Section:
    target = model.model_.target
    if target.classes is None:
        charts = [
            Chart(
                plots.plot_predictions(model),
                "True against predicted",
                "Points on the line are exactly right.",
            ),
            Chart(
                plots.plot_residuals(model), "Residuals", "Where the band is wide, predictions are less sure."
            ),
        ]
    else:
        about = (
            "the likeliest class" if target.n_classes > 2 else quoted(target.classes[target.positive or 0])
        )
        which = ", for the commonest" * (target.n_classes > plots.MOST_CLASSES)
        rule = (
            ""
            if model.model_.tilt is None
            else f" The decision rule is tuned for {metric_words(model.metric_)}."
        )
        charts = [
            Chart(plots.plot_confusion(model), "Confusion", f"Percent of each true class{which}.{rule}"),
            Chart(
                plots.plot_calibration(model),
                "Calibration",
                f"Near the line, the probabilities of {about} can be taken at face value. Bars show what chance "
                "alone would do, 9 times in 10.",
            ),
        ]
    text = f"From {counted(len(model.validation_.y), 'row')}, each predicted by models that had not seen it."
    return Section("Where it is right and wrong", text, charts)


def _experience(model: AutoEstimator) -> Section:
    experience, board = model.experience_, model.leaderboard_
    if experience.datasets and experience.ranker in _ORDERS:
        text = _ORDERS[experience.ranker].format(counted(experience.datasets, "earlier dataset"))
        if experience.nearest:
            text += f" The most alike were {joined(experience.nearest)}."
    else:
        text = "No earlier results guided the search, so its order was left to chance."
    first = board.sort_values("order").head(_FIRST_TRIALS)
    text += f" The best single workflow was trial {board['order'].iloc[0]} of {len(board)}."
    rows = [
        (row.workflow, row.order, row.ended, row.Index + 1 if row.state == "ok" else row.state)
        for row in first.itertuples()
    ]
    table = Table({"Workflow": "", "Trial": "", "Ended (s)": ".2f", "Final place": ""}, rows)
    return Section("Why these workflows came first", text, [table])


def _data(model: AutoEstimator) -> Section:
    columns = model.model_.schema.columns
    kinds = ", ".join(f"{count:,} {kind}" for kind, count in Counter(c.kind for c in columns).most_common())
    rows = [(column.name, _reading(column)) for column in columns[:_MOST_LINES]]
    some = "each column" if len(rows) == len(columns) else f"each of the first {len(rows)} columns"
    parts: list[Bullets | Table] = [Bullets(model.notes_[:_MOST_LINES])] if model.notes_ else []
    parts.append(Table({"Column": "", "Read as": ""}, rows, f"How {some} was read"))
    return Section("What was done to the data", f"{model.validation_.split} Columns by kind: {kinds}.", parts)


def _reading(column: Column) -> str:
    if isinstance(column, CategoryColumn):
        return f"{'ordered ' * column.ordered}category, with {counted(len(column.categories), 'value')}"
    if isinstance(column, DateColumn):
        return f"date: {joined(column.parts)}"
    if isinstance(column, TextColumn):
        return f"free text: its length and {counted(len(column.vocabulary), 'word')}"
    return _KINDS[column.kind]
