"""The look that the plots share, and users' text made safe to draw."""

import math
from collections.abc import Sequence
from typing import Any

import pandas as pd
from matplotlib.artist import Artist
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter

from metapick.report.page import shortened

BLUE, ORANGE, GREY, INK = "#0072B2", "#D55E00", "#A5AEB7", "#3D4852"
# Okabe and Ito's colours, which stay apart for colour-blind readers.
COLOURS = (BLUE, "#E69F00", "#009E73", "#CC79A7", "#56B4E9", ORANGE)
HALF, WIDE = 4.6, 9.5  # Inches


def new_plot(x_label: str, y_label: str, width: float = HALF, height: float = 3.3) -> tuple[Figure, Axes]:
    figure = Figure(figsize=(width, height), layout="constrained")
    axes = figure.subplots()
    axes.spines[["top", "right"]].set_visible(False)
    axes.spines[["left", "bottom"]].set_color(GREY)
    axes.tick_params(color=GREY, labelcolor=INK, labelsize=8.5)
    axes.grid(color="#EDF0F3", linewidth=0.8)
    axes.set_axisbelow(True)
    axes.set_xlabel(label(x_label, 60), color=INK, size=9)
    axes.set_ylabel(label(y_label, 36), color=INK, size=9)
    for axis in (axes.xaxis, axes.yaxis):
        axis.set_major_formatter(FuncFormatter(_tick))
        axis.get_major_locator().set_params(nbins=6)  # type: ignore[call-arg]
    return figure, axes


def _tick(value: float, _position: int | None) -> str:
    for size, suffix in ((1e12, "T"), (1e9, "B"), (1e6, "M")):
        if abs(value) >= size:
            return f"{value / size:.9g}{suffix}"
    return f"{value:,.9g}"


def label(text: Any, most: int) -> str:
    """Shortened, and safe from being read as mathematics."""
    return shortened(text, most).replace("$", r"\$")


def add_legend(axes: Axes, entries: Sequence[tuple[Artist, str]], columns: int = 3) -> None:
    """Above the plot, where it hides nothing."""
    # Given as arguments, names that start with an underscore would be dropped.
    legend = axes.figure.legend(
        [artist for artist, _ in entries],
        ["x"] * len(entries),
        loc="outside upper right",
        ncols=columns,
        frameon=False,
        fontsize=8.5,
        labelcolor=INK,
        handlelength=1.2,
        columnspacing=1.2,
    )
    for text, (_, name) in zip(legend.get_texts(), entries, strict=True):
        text.set_text(label(name, 66 // columns))


def plot_bars(values: pd.Series, x_label: str, style: str = ".3g") -> Figure:
    """A bar for each value, under its name, where a long name has room."""
    figure, axes = new_plot(x_label, "", WIDE, 0.4 + 0.38 * max(1, len(values)))
    bars = axes.barh(range(len(values)), values.to_numpy(), height=0.28, color=BLUE)
    axes.bar_label(bars, [format(value, style) for value in values], padding=4, size=8, color=INK)
    for at, name in enumerate(values.index):
        axes.text(0, at - 0.26, label(name, 52), size=9, color=INK, in_layout=False)
    longest = values.max()
    axes.set(xticks=[], yticks=[], ylim=(len(values) - 0.6, -0.7))
    axes.set_xlim(0, 1.15 * longest if 0 < longest < math.inf else 1)
    axes.spines[:].set_visible(False)
    axes.set_xlabel(axes.get_xlabel(), loc="left")
    return figure
