"""Loss against time, or against the number of tests, drawn for print."""

from itertools import cycle
from pathlib import Path

import numpy as np
from matplotlib import rc_context
from matplotlib.figure import Figure

from metapick.data.atomic import PathLike, atomic_write
from metapick.errors import InputError, listing
from metapick.ranking.evaluation import Evaluation

PLOT_FORMATS = (".pdf", ".png", ".svg")
# Okabe and Ito's colours, which with the dashes stay apart for colour-blind readers and in grey.
_COLOURS = ("#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000")
_DASHES = ("-", "--", "-.", ":")


def plot_losses(evaluation: Evaluation, *, median: bool = False, top_n: int | None = None) -> Figure:
    """Each method's mean loss, or median between quartiles: over time, or over the first `top_n` tests."""
    figure = Figure(figsize=(6.4, 4), layout="constrained")
    axes = figure.subplots()
    x = np.arange(1, top_n + 1) if top_n else evaluation.interval.grid(600)
    lines, labels = [], []
    for (method, mil), colour, dash in zip(evaluation.mil().items(), cycle(_COLOURS), cycle(_DASHES)):
        losses = evaluation.loss_after(method, x) if top_n else evaluation.loss_at(method, x)
        centre = np.median(losses, axis=0) if median else losses.mean(axis=0)
        lines += axes.step(x, centre, where="post", color=colour, linestyle=dash, marker="." if top_n else "")
        labels.append(method if top_n else f"{method} (MIL {mil:.3g})")
        if median:
            low, high = np.quantile(losses, [0.25, 0.75], axis=0)
            axes.fill_between(x, low, high, step="post", color=colour, alpha=0.15, linewidth=0)
    if top_n:
        axes.locator_params(axis="x", integer=True)
    else:
        axes.set(xscale="log" if evaluation.interval.log else "linear", xlim=(x[0], x[-1]))
    axes.set_xlabel("Number of tests" if top_n else "Time (seconds)")
    axes.set_ylabel(f"{'Median' if median else 'Mean'} loss (percentage points)")
    axes.set_ylim(bottom=0)
    axes.spines[["top", "right"]].set_visible(False)
    axes.grid(alpha=0.25, linewidth=0.5)
    for text in axes.legend(lines, labels, frameon=False, loc="upper right").get_texts():
        text.set_parse_math(False)
    return figure


def plot_format(path: PathLike) -> str:
    suffix = Path(path).suffix.lower()
    if suffix not in PLOT_FORMATS:
        raise InputError(f"Cannot draw to {path}. End its name in one of {listing(PLOT_FORMATS)}.")
    return suffix[1:]


def save_figure(figure: Figure, path: PathLike) -> None:
    """Write a PDF, PNG or SVG file. Fonts are embedded as TrueType, which publishers ask for."""
    kind = plot_format(path)
    with atomic_write(path) as file, rc_context({"pdf.fonttype": 42}):
        figure.savefig(file, format=kind, dpi=200)
