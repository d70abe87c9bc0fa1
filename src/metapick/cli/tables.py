"""The options and inputs that the commands for tables share."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from metapick.cli.output import note
from metapick.errors import InputError

if TYPE_CHECKING:
    import pandas as pd


TableFile = Annotated[Path, typer.Argument(metavar="FILE", help="A CSV, TSV, Parquet, ARFF or xlsx file.")]
WeightsOption = Annotated[str | None, typer.Option(metavar="COL", help="A column of sample weights.")]
JobsOption = Annotated[int | None, typer.Option(metavar="N", help="Worker processes. By default all cores.")]
SchedulerOption = Annotated[
    str | None, typer.Option(metavar="ADDRESS", help="Run the trials on this Dask scheduler's workers.")
]
IncludeOption = Annotated[
    list[str] | None,
    typer.Option(metavar="PATTERN", help="Try only this learner, portfolio or name with *. Repeats."),
]
ExcludeOption = Annotated[list[str] | None, typer.Option(metavar="PATTERN", help="Leave these out. Repeats.")]


def load_model(path: Path, trusted: bool) -> Any:
    from metapick.loading import load

    estimator = load(path, trusted=trusted)
    if not hasattr(estimator, "leaderboard_"):
        raise InputError(f"{path} is a stream's checkpoint. Go on with it by `metapick stream --checkpoint`.")
    return estimator


def labelled_rows(frame: pd.DataFrame, target: Any, file: Path) -> pd.DataFrame:
    from metapick.data.target import unlabelled

    missing = unlabelled(frame[target])
    if missing.all():
        raise InputError(f"{file} has no row with a value in {target!r}.")
    if missing.any():
        note(f"Skipped {missing.sum():,} of {len(frame):,} rows, which have no value in {target!r}.")
    return frame[~missing] if missing.any() else frame
