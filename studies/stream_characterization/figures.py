"""The paper's Figures 3 to 5."""

import numpy as np
import pandas as pd
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from metapick.report.drawing import BLUE, GREY, ORANGE
from studies.stream_characterization.experiments import PAPER


def _panels(rows: int, columns: int, height: float) -> tuple[Figure, dict[str, Axes]]:
    figure = Figure(figsize=(9, height), layout="constrained")
    panels = dict(zip(PAPER, figure.subplots(rows, columns, sharey=True), strict=True))
    for stream, axes in panels.items():
        axes.set_title(f"{PAPER[stream].problem}: {stream}", loc="left", size=10)
        axes.spines[["top", "right"]].set_visible(False)
        axes.tick_params(labelsize=7.5)
    return figure, panels


def _with_legend(figure: Figure) -> Figure:
    figure.legend(
        *figure.axes[0].get_legend_handles_labels(), loc="outside upper right", ncols=3, frameon=False
    )
    return figure


def plot_kappas(kappas: pd.DataFrame, learner: str) -> Figure:
    """Figures 3 and 5. As in the paper, pairs are in the order of how much the two meta-data sets differ."""
    figure, panels = _panels(len(PAPER), 1, 6.5)
    methods = {"Default": GREY, f"{learner} MDInd": BLUE, f"{learner} MDIndDep": ORANGE}
    for stream, axes in panels.items():
        found = kappas.loc[stream, list(methods)]
        found = found.iloc[np.argsort((found.iloc[:, 1] - found.iloc[:, 2]).abs().to_numpy())]
        places = np.arange(len(found))
        for shift, (method, colour) in enumerate(methods.items(), -1):
            axes.bar(places + 0.27 * shift, found[method], 0.27, color=colour, label=method)
        axes.axhline(0, color="black", linewidth=0.6)
        axes.set_xticks(places, found.index.str.replace("/", "\n"))
        axes.set_ylabel("κ")
    return _with_legend(figure)


def plot_weights(weights: pd.DataFrame) -> Figure:
    """Figure 4, with the weight that the independent meta-features would get by their number alone."""
    figure, panels = _panels(1, len(PAPER), 3)
    for stream, axes in panels.items():
        found = weights.loc[stream]
        axes.plot(found["ends"], found["weight"], color=BLUE, marker="o", label="Independent")
        axes.plot(found["ends"], 1 - np.array(found["weight"]), color=ORANGE, marker="s", label="Dependent")
        axes.plot(found["ends"], found["share"], "--", color=GREY, label="Independent, by their number")
        axes.set(xlabel=f"Meta-window's end, {found['variant']}", ylim=(-0.03, 1.03))
    figure.axes[0].set_ylabel("Weight in the top tenth")
    return _with_legend(figure)
