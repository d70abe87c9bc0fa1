"""Plots of a backtest, against the rows in the order replayed. Each function returns a new Matplotlib figure."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import PercentFormatter

from metapick.report.changes import true_values
from metapick.report.drawing import BLUE, COLOURS, GREY, INK, ORANGE, WIDE, add_legend, new_plot, plot_bars

if TYPE_CHECKING:
    from metapick.stream.results import Backtest

_X_LABEL = "Rows replayed"
_MOST_ROWS, _MOST_POINTS, _ROWS_PER_SHARE = 500, 160, 20
_MOST_CLASSES = 3


def plot_forecasts(result: Backtest, last: int | None = None) -> Figure:
    """Forecasts against truth: all scored rows, as means of stretches if they are many, or the `last` of one key.

    For classes it draws the share of rows that had, and that were given, each of the commonest.
    """
    rows, target = result.order[result.scored[result.order]], result.stream.router_.target
    if last and len(rows):
        rows = rows[result.keys[rows] == result.keys[rows[-1]]][-last:]
    figure, axes = new_plot(_X_LABEL, "Share of rows" if target.n_classes else "Target", WIDE, 2.7)
    if not len(rows):
        return figure
    places, truth, said = np.argsort(result.order)[rows], true_values(result, rows), result.predictions[rows]
    size = 1
    if target.n_classes or len(rows) > (last or _MOST_ROWS):
        # Whole blocks, which often span a daily cycle that would otherwise fill the plot.
        block = result.stream.status_["block"]
        size = max(-(-len(rows) // _MOST_POINTS), _ROWS_PER_SHARE if target.n_classes else 1)
        size = -(-size // block) * block if block <= 4 * size else size
    stretch = np.arange(len(rows)) // size

    def means(values: np.ndarray) -> pd.Series:
        stretches = pd.Series(values, dtype=float).groupby(stretch)
        return stretches.mean()[stretches.size() > size / 2]

    x, entries = means(places), list[tuple[Any, str]]()
    if target.classes is None:
        entries.append((axes.plot(x, means(truth), color=INK, linewidth=0.9)[0], "Truth"))
        entries.append((axes.plot(x, means(said), color=BLUE, linewidth=1.3)[0], "Forecast"))
        if len(x) == len(rows):
            bounds = np.ma.masked_invalid(result.intervals.to_numpy()[rows].T)
            band = axes.fill_between(x, *bounds, color=BLUE, alpha=0.15, linewidth=0)
            entries.append((band, f"{result.stream.coverage:.0%} interval"))
    else:
        common = np.argsort(-np.bincount(truth), kind="stable")[
            : 1 if target.n_classes == 2 else _MOST_CLASSES
        ]
        for code, colour in zip(common, COLOURS, strict=False):
            name = target.classes[code]
            entries.append(
                (axes.plot(x, means(truth == code), color=colour, alpha=0.4, lw=3)[0], f"True: {name}")
            )
            entries.append((axes.plot(x, means(said == name), color=colour, lw=1)[0], f"Given: {name}"))
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.margins(x=0)
    add_legend(axes, entries)
    return figure


def plot_errors(result: Backtest, changes: pd.DataFrame | None = None) -> Figure:
    """The error over time, beside the best fixed learner's. Lines mark the `changes` of `find_changes`."""
    classifies, (best, _) = result.stream.router_.target.n_classes, result.best_fixed
    figure, axes = new_plot(_X_LABEL, "Wrong answers" if classifies else "RMSE", WIDE, 2.7)
    lines = [(result.errors[best], GREY, "Best fixed learner")] if best else []
    entries: list[tuple[Any, str]] = []
    for errors, colour, name in [*lines, (result.blocks["error"], BLUE, "The stream")]:
        means = _over_time(result, errors.to_frame()).iloc[:, 0]
        entries.insert(
            0, (axes.plot(means if classifies else means**0.5, color=colour, linewidth=1.4)[0], name)
        )
    if classifies:
        axes.yaxis.set_major_formatter(PercentFormatter(1))
    axes.set_ylim(bottom=0)
    axes.margins(x=0)
    add_legend(axes, entries + _mark(axes, changes))
    return figure


def plot_weights(result: Backtest) -> Figure:
    """Each learner's weight in the answers over time. The lightest are drawn as one."""
    figure, axes = new_plot(_X_LABEL, "Weight", WIDE, 3.0)
    weights = _over_time(result, result.weights)
    if weights.empty:
        return figure
    weights = weights[weights.mean().sort_values(ascending=False, kind="stable").index]
    names, layers = list(weights.columns), weights.to_numpy().T
    if len(names) > len(COLOURS) + 1:
        names[len(COLOURS) :] = [f"{len(names) - len(COLOURS)} others"]
        layers = np.vstack([layers[: len(COLOURS)], layers[len(COLOURS) :].sum(axis=0)])
    areas = axes.stackplot(weights.index, layers, colors=[*COLOURS, "#D5DAE0"], alpha=0.85, linewidth=0)
    axes.set_ylim(0, 1)
    axes.margins(x=0)
    axes.yaxis.set_major_formatter(PercentFormatter(1))
    add_legend(axes, list(zip(areas, names, strict=True)))
    return figure


def plot_meta_features(importance: pd.DataFrame, top: int = 10) -> Figure:
    """The first of what `Backtest.importance` returns, as far as they helped."""
    values = importance["importance"].head(top)
    return plot_bars(values[values > 0], "Accuracy lost when it is shuffled", ".2%")


def _over_time(result: Backtest, frame: pd.DataFrame) -> pd.DataFrame:
    """Means of the scored blocks' lines by their rows, over stretches of the replay, indexed by its middle."""
    scored = result.blocks["scored"].to_numpy()
    places = np.argsort(result.order)[frame.index[scored]]
    rows, values = (
        result.blocks["rows"].to_numpy()[scored],
        frame[scored].reset_index(drop=True).astype(float),
    )
    per_stretch = max(-(-len(places) // _MOST_POINTS), len(np.unique(result.keys)))
    stretch = np.argsort(np.argsort(places)) // per_stretch
    sums, counts = (part.mul(rows, axis=0).groupby(stretch).sum() for part in (values, values.notna()))
    return (sums / counts).set_axis(pd.Series(places).groupby(stretch).mean())


def _mark(axes: Axes, changes: pd.DataFrame | None) -> list[tuple[Any, str]]:
    if changes is None or changes.empty:
        return []
    span = axes.get_xaxis_transform()
    return [(axes.vlines(changes["at"], 0, 1, ORANGE, ":", transform=span, linewidth=1.1), "A change")]
