"""Plots of a fitted table estimator. Each function returns a new Matplotlib figure."""

from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from matplotlib.colors import LinearSegmentedColormap
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from metapick.errors import InputError
from metapick.metrics import decisions
from metapick.report.drawing import BLUE, GREY, INK, ORANGE, WIDE, add_legend, label, new_plot, plot_bars
from metapick.report.page import metric_words

if TYPE_CHECKING:
    from metapick.search.estimators import AutoEstimator

MOST_CLASSES, _MOST_POINTS, _ROWS_PER_BIN = 10, 1000, 30


def plot_search(model: AutoEstimator) -> Figure:
    """Each trial's score when it ended, and the best so far. Trials far behind the rest are off the scale."""
    figure, axes = new_plot("Seconds into the search", metric_words(model.metric_), WIDE, 2.9)
    board, lower = model.leaderboard_, model.estimate_.lower_is_better
    done = board[np.isfinite(board["score"])].sort_values("ended")
    if done.empty:
        return figure
    scores, used = done["score"], done[done["weight"] > 0]
    best = scores.cummin() if lower else scores.cummax()
    times = [*done["ended"], board["ended"].max()]
    entries = [
        (axes.scatter(done["ended"], scores, 14, GREY, linewidths=0), "A trial"),
        (axes.scatter(used["ended"], used["score"], 30, BLUE, linewidths=0, zorder=3), "In the model"),
        (axes.step(times, [*best, best.iloc[-1]], where="post", color=INK, linewidth=1.1)[0], "Best so far"),
        (axes.axhline(model.validation_score_, color=ORANGE, linestyle="--", linewidth=1.1), "The model"),
    ]
    add_legend(axes, entries, 4)
    reach = 4 * (scores - best.iloc[-1]).abs().median()
    near = [*scores[(scores - best.iloc[-1]).abs() <= reach], *used["score"], *best, model.validation_score_]
    if (span := np.ptp(near)) > 0:
        axes.set_ylim(min(near) - 0.08 * span, max(near) + 0.08 * span)
    axes.set_xlim(0, 1.02 * times[-1] or None)
    return figure


def plot_importance(importances: pd.Series, top: int = 12) -> Figure:
    """The first of what `metapick.search.explaining.importances` returns, as shares of the whole."""
    shares = importances.dropna() / (importances.sum() or 1)
    return plot_bars(shares.head(top), "Share of the measured effect on the answer", ".1%")


def confusion(model: AutoEstimator) -> pd.DataFrame:
    """The weight of the validation rows of each true class (lines) that were given each class (columns)."""
    _require(model, "classification")
    rows, target = model.validation_, model.model_.target
    cells = rows.y * target.n_classes + decisions(rows.predictions, model.model_.tilt)
    counts = np.bincount(cells, rows.weights, target.n_classes**2).reshape(target.n_classes, -1)
    return pd.DataFrame(counts, target.classes, target.classes)


def plot_confusion(model: AutoEstimator) -> Figure:
    """What each true class was taken for. Of many classes, only the commonest are drawn."""
    table = confusion(model)
    common = np.sort(np.argsort(-table.sum(axis=1).to_numpy(), kind="stable")[:MOST_CLASSES])
    lines, names = table.to_numpy()[common], list(table.index[common])
    counts = lines[:, common]
    if len(common) < len(table):
        counts, names = np.c_[counts, np.delete(lines, common, axis=1).sum(axis=1)], [*names, "(other)"]
    totals = counts.sum(axis=1, keepdims=True)
    shares = counts / np.where(totals > 0, totals, 1)
    figure, axes = new_plot("Predicted", "True")
    blues = LinearSegmentedColormap.from_list("", ["#F4F6F8", BLUE])
    axes.pcolormesh(shares, cmap=blues, vmin=0, vmax=1, edgecolors="white", linewidth=1)
    few = len(names) <= 4
    for (row, column), share in np.ndenumerate(shares):
        if few or share >= 0.005:
            text = f"{share:.0%}\n{counts[row, column]:,.0f}" if few else f"{100 * share:.0f}"
            colour, size = "white" if share > 0.6 else INK, 9.5 if few else 7.5
            axes.text(column + 0.5, row + 0.5, text, ha="center", va="center", color=colour, size=size)
    places, texts = np.arange(len(names)) + 0.5, [label(name, 14) for name in names]
    crowded = sum(sorted(map(len, texts))[-2:]) * len(texts) > 90
    axes.set_xticks(places, texts, rotation=35 * crowded, ha="right" if crowded else "center")
    axes.set_yticks(places[: len(counts)], texts[: len(counts)])
    axes.invert_yaxis()
    axes.tick_params(length=0)
    axes.spines[:].set_visible(False)
    axes.grid(False)
    return figure


def calibration(model: AutoEstimator) -> pd.DataFrame:
    """For bins of equally many rows: the mean probability `given`, the share `seen`, and its standard error.

    The probability is the positive class's or, among more than two, the likeliest class's.
    """
    _require(model, "classification")
    rows, target = model.validation_, model.model_.target
    about = rows.predictions.argmax(axis=1) if target.n_classes > 2 else target.positive or 0
    given, happened = rows.predictions[np.arange(len(rows.y)), about], rows.y == about
    weights = np.ones(len(given)) if rows.weights is None else rows.weights
    # Edges, and not ranks, so that rows with the same probability share a bin.
    edges = np.quantile(given, np.linspace(0, 1, int(np.clip(len(given) // _ROWS_PER_BIN, 1, 10)) + 1)[1:-1])
    bins = np.unique(np.searchsorted(edges, given), return_inverse=True)[1]
    total, sure, right, squares = (
        np.bincount(bins, weights * each) for each in (1, given, happened, weights)
    )
    said, seen = sure / total, right / total
    error = np.sqrt(np.maximum(said * (1 - said), 0) * squares) / total
    return pd.DataFrame({"given": said, "seen": seen, "error": error})


def plot_calibration(model: AutoEstimator) -> Figure:
    """The probability given against how often it came true, with the spread that chance alone would give."""
    bins = calibration(model)
    figure, axes = new_plot("Probability given", "Came true")
    axes.axline((0, 0), slope=1, color=GREY, linestyle="--", linewidth=1)
    axes.errorbar(
        bins["given"],
        bins["seen"],
        1.645 * bins["error"],
        color=BLUE,
        marker="o",
        markersize=4,
        elinewidth=0.8,
    )
    axes.set(xlim=(-0.02, 1.02), ylim=(-0.02, 1.02))
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(PercentFormatter(1, decimals=0))
    return figure


def plot_predictions(model: AutoEstimator) -> Figure:
    """True against predicted values, for up to 1,000 validation rows."""
    _require(model, "regression")
    rows = model.validation_
    some = slice(None, None, 1 + (len(rows.y) - 1) // _MOST_POINTS)
    figure, axes = new_plot("Predicted", "True")
    axes.plot(
        rows.predictions[some], rows.y[some], "o", color=BLUE, markersize=3, markeredgewidth=0, alpha=0.45
    )
    axes.axline((rows.y.mean(), rows.y.mean()), slope=1, color=INK, linestyle="--", linewidth=1)
    return figure


def plot_residuals(model: AutoEstimator) -> Figure:
    """The spread of the errors by the size of the prediction: their median, and the middle 50% and 90%."""
    _require(model, "regression")
    rows = model.validation_
    count = int(np.clip(len(rows.y) // _ROWS_PER_BIN, 1, 12))
    bins, misses = np.array_split(np.argsort(rows.predictions), count), rows.y - rows.predictions
    middles = np.array([np.median(rows.predictions[each]) for each in bins])
    levels = np.array([np.quantile(misses[each], [0.05, 0.25, 0.5, 0.75, 0.95]) for each in bins]).T
    if count == 1:
        middles, levels = np.array([rows.predictions.min(), rows.predictions.max()]), levels.repeat(2, axis=1)
    figure, axes = new_plot("Predicted", "True minus predicted")
    entries = [
        (axes.plot(middles, levels[2], color=BLUE)[0], "Median"),
        (
            axes.fill_between(middles, levels[1], levels[3], color=BLUE, alpha=0.3, linewidth=0),
            "Half of rows",
        ),
        (
            axes.fill_between(middles, levels[0], levels[4], color=BLUE, alpha=0.12, linewidth=0),
            "90% of rows",
        ),
    ]
    axes.axhline(0, color=INK, linestyle="--", linewidth=1)
    add_legend(axes, entries)
    return figure


def _require(model: AutoEstimator, task: str) -> None:
    if model.model_.target.task != task:
        raise InputError(f"This plot is for {task}, but the model is for {model.model_.target.task}.")
    if not model.validation_.is_about(model.model_.target):
        raise InputError("The model was refitted on other classes than it was validated on. Fit it anew.")
