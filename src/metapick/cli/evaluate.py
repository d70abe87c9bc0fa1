"""`metapick evaluate`: compare rankers by leave-one-out on a table of results."""

from dataclasses import asdict
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from metapick.cli import ranking_input as shared
from metapick.cli.guards import check_exports
from metapick.cli.output import JsonFlag, print_json, print_table, say
from metapick.cli.reading import with_read_options
from metapick.data.options import ReadOptions

if TYPE_CHECKING:
    from metapick.ranking.evaluation import Evaluation

_TOP_N = (1, 3, 10)
_CURVE_POINTS = 121


@with_read_options
def evaluate(
    results: shared.ResultsPath = None,
    method: Annotated[
        list[str] | None,
        typer.Option(
            help=f"{shared.METHODS_HELP}; or oracle, which knows the answers. Repeat it to compare. "
            "By default ar, ar-star and adaptive."
        ),
    ] = None,
    t_min: Annotated[
        float | None, typer.Option(help="Start of the interval, in seconds. By default --t-max / 1000.")
    ] = None,
    t_max: Annotated[
        float | None, typer.Option(help="Its end. By default the median dataset's total time.")
    ] = None,
    baseline: Annotated[
        float | None, typer.Option(help="The score before any test. By default a dataset's worst.")
    ] = None,
    power: shared.PowerOption = "1/64",
    linear: Annotated[bool, typer.Option("--linear", help="Average over time, not over log time.")] = False,
    by_family: Annotated[bool, typer.Option("--by-family", help="Leave out whole families.")] = False,
    portfolio: Annotated[
        list[str] | None, typer.Option(help=f"{shared.PORTFOLIOS_HELP}. Repeat it to compare.")
    ] = None,
    offline_share: Annotated[
        float, typer.Option(help="Charge this share of the time that the other datasets' results took.")
    ] = 0.0,
    features: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Meta-features: a row per dataset.")
    ] = None,
    task: shared.TaskOption = "classification",
    metric: shared.MetricOption = None,
    lower_is_better: shared.LossFlag = False,
    seed: shared.SeedOption = 0,
    plot: Annotated[Path | None, typer.Option(metavar="FILE", help="Draw to a PDF, PNG or SVG file.")] = None,
    median: Annotated[bool, typer.Option("--median", help="Draw medians between quartiles.")] = False,
    top_n: Annotated[
        int | None, typer.Option(min=1, max=10_000, metavar="N", help="Draw the first N tests, not time.")
    ] = None,
    curves: Annotated[
        Path | None, typer.Option(metavar="FILE", help="Write the loss-time curves to a CSV file.")
    ] = None,
    report: Annotated[Path | None, typer.Option(metavar="FILE", help="Write an HTML report.")] = None,
    json: JsonFlag = False,
    *,
    reading: ReadOptions,
) -> None:
    """Compare rankers by their mean interval loss (MIL), leaving out one dataset at a time.

    \b
    Example:
      metapick evaluate results.csv --method ar-star --method adaptive --t-min 0.1 --t-max 100
    """
    from metapick.data.files import write_csv
    from metapick.ranking import evaluation as replays
    from metapick.report import write_report

    if plot:
        from metapick.report.loss_curves import plot_format

        plot_format(plot)
    check_exports([plot, curves, report], [results, features], csv=curves)
    known = shared.read_results(results, reading, task, metric, lower_is_better, features)
    portfolios = None
    if portfolio:
        from metapick.learners.catalogue import portfolio_of

        portfolios = {name: portfolio_of(name, known.workflows) for name in portfolio}
    evaluation = replays.evaluate(
        known,
        method or replays.DEFAULT_METHODS,
        t_min=t_min,
        t_max=t_max,
        log_time=not linear,
        baseline=baseline,
        power=shared.parse_power(power),
        by_family=by_family,
        portfolios=portfolios,
        offline_share=offline_share,
        seed=seed,
    )
    summary = _summary(evaluation, sorted({*_TOP_N, top_n or 1}))
    if plot:
        from metapick.report.loss_curves import plot_losses, save_figure

        save_figure(plot_losses(evaluation, median=median, top_n=top_n), plot)
    if curves:
        write_csv(curves, [evaluation.curve_table(_CURVE_POINTS)])
    if report:
        write_report(evaluation, report)
    if json:
        print_json(summary)
    else:
        _print_summary(summary, evaluation)


def _summary(evaluation: Evaluation, tests: list[int]) -> dict[str, dict[str, Any]]:
    import numpy as np

    from metapick.ranking.comparison import duel, friedman_p, mean_ranks

    mils, interval = evaluation.mil_by_dataset(), evaluation.interval
    ranks = mean_ranks(mils)
    common = {"friedman_p": friedman_p(mils), "datasets": len(mils)}
    common |= {"t_min": interval.t_min, "t_max": interval.t_max}
    return {
        name: {
            "mil": mils[name].mean(),
            "median_mil": mils[name].median(),
            "mean_rank": ranks[name],
            "top_n": dict(zip(tests, evaluation.loss_after(name, np.array(tests)).mean(axis=0), strict=True)),
            "against": {other: asdict(duel(mils, name, other)) for other in mils if other != name},
            **common,
        }
        for name in evaluation.curves
    }


def _print_summary(summary: dict[str, dict[str, Any]], evaluation: Evaluation) -> None:
    interval, names = evaluation.interval, list(summary)
    say(
        f"Loss in percentage points on {len(evaluation.datasets)} datasets, from {interval.t_min:.4g} s to "
        f"{interval.t_max:.5g} s of {'log' if interval.log else 'linear'} time.\n"
    )
    print_table(
        ["method", "MIL", "median", "mean rank", *(f"top-{n}" for n in summary[names[0]]["top_n"])],
        [
            [name, of["mil"], of["median_mil"], of["mean_rank"], *of["top_n"].values()]
            for name, of in summary.items()
        ],
    )
    if len(names) > 1:
        say("")
        pairs = [(name, other) for at, name in enumerate(names) for other in names[:at]]
        print_table(
            ["method", "against", "wins", "losses", "ties", "Wilcoxon p"],
            [[name, other, *summary[name]["against"][other].values()] for name, other in pairs],
        )
    if len(names) > 2:
        say(f"\nFriedman test: p = {summary[names[0]]['friedman_p']:.3g}")
