"""The tables and the plot of benchmarks/tables.py."""

from printing import print_table
from scipy.stats import gmean
from table_systems import OURS

from metapick.report.drawing import BLUE, INK, ORANGE, new_plot
from metapick.report.loss_curves import save_figure

BASELINE, HEADLINE = ("lightgbm", 0), ("metapick", 10)
TITLES = {
    "lightgbm": "LightGBM",
    "flaml": "FLAML",
    "autogluon": "AutoGluon",
    "autogluon-best": "AutoGluon best",
    "ar-star": r"AR\*",
    "ar": "AR",
    "random": "Random order",
    "single": "No ensemble",
}
ERRORS = {"roc_auc": "1 - AUC", "log_loss": "log loss", "rmse": "RMSE"}


def title(run):
    system, budget = run
    return TITLES.get(system, system) + (f", {budget:g} s" if budget else "")


def duel(errors, one, other):
    """On the tables where both ran: how often the first has the lower error, and the ratios of the errors."""
    ratios = (errors[one] / errors[other]).dropna()
    return f"{(ratios < 1).sum()} of {len(ratios)}", float(gmean(ratios)), float(ratios.median())


def print_errors(errors, metrics):
    shown = [run for run in errors if run != HEADLINE and errors[run].notna().all()]
    print_table(
        ["Table", "Error", title(HEADLINE), *map(title, shown)],
        [
            (name, ERRORS[metrics[name]], f"{row[HEADLINE]:.5g}", *(row[shown] / row[HEADLINE]))
            for name, row in errors.iterrows()
        ],
        style=".3f",
        left=2,
    )


def print_details(ours):
    print(f"The test score fell inside the estimate's interval on {ours['inside'].sum():.0f} of {len(ours)}.")
    if "coverage" in ours:
        low, mean, high = ours["coverage"].agg(["min", "mean", "max"])
        print(f"90% prediction intervals covered {low:.1%} to {high:.1%} of rows, {mean:.1%} on average.")
    median, most = ours["file_mb"].agg(["median", "max"])
    print(f"The saved model takes {median:.1f} MB on the median table, and {most:.0f} MB at most.\n")


def print_costs(runs, errors):
    rows = [
        (
            title(run),
            *duel(errors, run, BASELINE),
            *(f"{seconds:.1f} s" for seconds in found["seconds"].agg(["mean", "max"])),
            f"{found['peak_mb'].max():,.0f} MB",
        )
        for run, found in runs.items()
        if run != BASELINE
    ]
    header = ["System", "Beats LightGBM", "Mean ratio", "Median ratio", "Mean fit", "Longest fit", "Memory"]
    print_table(header, rows, ".3f")


def print_duels(errors):
    ours = [run for run in errors if run[0] == "metapick"]
    rows = [
        (title(one), title(other), *duel(errors, one, other))
        for one in ours
        for other in errors
        if other not in (one, BASELINE)
        # A variant of the search is met at the same budget only, and the search itself at shorter ones.
        and (other[0] not in OURS or (other[1] < one[1] if other in ours else other[1] == one[1]))
    ]
    print_table(["System", "Against", "Lower error on", "Mean ratio", "Median ratio"], rows, ".3f", left=2)


def plot(runs, errors, path):
    whole = errors.drop(columns=[BASELINE]).dropna(axis=1)
    excess = 100 * (whole.div(whole.min(axis=1), axis=0).apply(gmean) - 1)
    figure, axes = new_plot("Mean time of a fit (seconds)", "Error above each table's lowest (%)", 6.4, 3.6)
    times = {run: runs[run]["seconds"].mean() for run in whole}
    ours = sorted(run for run in whole if run[0] == "metapick")
    axes.plot([times[run] for run in ours], excess[ours], color=BLUE)
    for run, seconds in times.items():
        axes.scatter(seconds, excess[run], color=BLUE if run[0] in OURS else ORANGE, zorder=3)
        axes.annotate(
            title(run), (seconds, excess[run]), (7, 4), textcoords="offset points", color=INK, size=9
        )
    axes.set(xscale="log", xlim=(2, 300), ylim=(0, 1.15 * excess.max()))
    axes.set_xticks([3, 10, 30, 100], labels=["3", "10", "30", "100"])
    save_figure(figure, path)


def report(results, plot_path):
    runs = dict(list(results.groupby(["system", "budget"], sort=False)))
    errors = results.pivot(index="table", columns=["system", "budget"], values="error")[list(runs)]
    print_duels(errors)
    print_costs(runs, errors)
    if HEADLINE in runs:
        print_errors(errors, results.groupby("table")["metric"].first())
        print_details(runs[HEADLINE])
    if plot_path:
        plot(runs, errors, plot_path)
