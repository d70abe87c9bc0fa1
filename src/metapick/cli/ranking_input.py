"""What `rank` and `evaluate` share: their options, and results from a file or from a knowledge base."""

from fractions import Fraction
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from metapick.data.options import ReadOptions
from metapick.errors import InputError, listing

if TYPE_CHECKING:
    from metapick.ranking.results import Results

ResultsPath = Annotated[
    Path | None,
    typer.Argument(
        metavar="[RESULTS]",
        help="A table with the columns dataset, workflow, score and seconds, or a knowledge base. "
        "By default the shipped one.",
    ),
]
TaskOption = Annotated[str, typer.Option(help="Of a knowledge base: classification or regression.")]
MetricOption = Annotated[str | None, typer.Option(help="Which metric, where the results hold several.")]
LossFlag = Annotated[bool, typer.Option("--lower-is-better", help="The scores in the table are losses.")]
PowerOption = Annotated[str, typer.Option(metavar="P", help="The power of time in A3R, such as 1/16.")]
SeedOption = Annotated[int, typer.Option(min=0, help="For the method random.")]
METHODS_HELP = "ar, ar-star, pruned, active-testing, nearest, surrogate, random or adaptive"
PORTFOLIOS_HELP = "Of the catalogue: defaults, always-cfs, defaults+cfs, settings, settings+cfs or all"


def parse_power(text: str) -> float:
    try:
        return float(Fraction(text))
    except ValueError, ZeroDivisionError, OverflowError:
        raise InputError(f"--power takes a number or a fraction such as 1/64, not {text!r}.") from None


def read_results(
    path: Path | None,
    reading: ReadOptions,
    task: str,
    metric: str | None,
    lower_is_better: bool,
    features: Path | None = None,
) -> Results:
    from metapick.data.files import read_table
    from metapick.data.target import TASKS
    from metapick.ranking.table import results_of

    described = None if features is None else read_table(features)
    if path is None or path.is_dir():
        from metapick.knowledge.base import Knowledge

        if task not in TASKS:
            raise InputError(f"There is no task {task!r}. Choose from {listing(TASKS)}.")
        knowledge = Knowledge.load(path)
        table = knowledge.results_for(task, metric)
        metric, lower_is_better = None, False
        described = knowledge.features if described is None else described
    else:
        table = read_table(path, reading)
    try:
        results = results_of(table, metric=metric, lower_is_better=lower_is_better, features=described)
    except InputError as error:
        raise InputError(f"Cannot use {path}. {error}") from error
    if not results.datasets:
        raise InputError(f"There are no results in {path or 'the shipped knowledge'}.")
    return results
