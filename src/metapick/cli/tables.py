"""What the commands for tables share."""

import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from metapick.cli.output import note, plain, print_table, say
from metapick.errors import InputError, listing

if TYPE_CHECKING:
    import pandas as pd

_NOT_CSV = (".xlsx", ".xls", ".ods", ".parquet", ".json", ".gz", ".zip")
_LEAK_ROWS = 50_000  # A copy shows in a sample too, and on a large table the budget has better uses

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


def check_output(out: Path, *inputs: Path) -> None:
    """Refuse before the work, and not after it."""
    if out.is_dir() or not out.resolve().parent.is_dir():
        problem = "it is a folder" if out.is_dir() else f"the folder {out.parent} does not exist"
        raise InputError(f"Cannot write {out}: {problem}.")
    if out.is_file() and any(path.exists() and out.samefile(path) for path in inputs):
        raise InputError(f"{out} is also an input, and would be overwritten. Choose another name.")


def check_exports(
    outputs: Iterable[Path | None], inputs: Iterable[Path | None], csv: Path | None = None
) -> None:
    """For predictions, pages and plots, which must replace no input, no model, and not each other."""
    paths, sources = list(filter(None, outputs)), list(filter(None, inputs))
    for path in paths:
        check_output(path, *sources)
        if is_ours(path):
            raise InputError(f"{path} is a saved model or stream, and would be lost. Choose another name.")
    if len({path.resolve() for path in paths}) < len(paths) or {*map(Path.resolve, paths)} & {
        *map(Path.resolve, sources)
    }:
        raise InputError("Two of the options name the same file. Each needs one of its own.")
    if csv and csv.suffix.lower() in _NOT_CSV:
        raise InputError(
            f"This is written as CSV, which {csv} would not be taken for. Name it {csv.stem}.csv."
        )


def is_ours(path: Path) -> bool:
    return path.is_file() and zipfile.is_zipfile(path) and zipfile.Path(path, "header.json").exists()


def refuse_copies(X: "pd.DataFrame", y: "pd.Series", target: Any, kept: Sequence[Any]) -> None:
    from metapick.data.frames import find_column
    from metapick.data.leaks import copies_of_target
    from metapick.data.schema import Schema

    kept, rows = [find_column(X.columns, name) for name in kept], slice(None, None, 1 + len(X) // _LEAK_ROWS)
    X, y = X.iloc[rows], y.iloc[rows]
    schema = Schema.infer(X, kept)
    copies = copies_of_target(schema.encode(X), schema, target.encode(y), target.n_classes)
    if copies := [name for name in copies if name not in kept]:
        raise InputError(
            f"The column {listing(copies)} copies or recodes the target {y.name!r}, so a model would only read "
            "it back. Leave it out with --drop, or use --keep if it is truly known beforehand."
        )


def load_model(path: Path, trusted: bool) -> Any:
    from metapick.loading import load

    estimator = load(path, trusted=trusted)
    if not hasattr(estimator, "leaderboard_"):
        raise InputError(f"{path} is a stream's checkpoint. Go on with it by `metapick stream --checkpoint`.")
    return estimator


def labelled_rows(frame: "pd.DataFrame", target: Any, file: Path) -> "pd.DataFrame":
    from metapick.data.target import unlabelled

    missing = unlabelled(frame[target])
    if missing.all():
        raise InputError(f"{file} has no row with a value in {target!r}.")
    if missing.any():
        note(f"Skipped {missing.sum():,} of {len(frame):,} rows, which have no value in {target!r}.")
    return frame[~missing] if missing.any() else frame


def search_summary(model: Any) -> dict[str, Any]:
    return {
        "task": model.model_.target.task,
        "metric": model.metric_,
        "estimate": vars(model.estimate_),
        "validation_score": model.validation_score_,
        "best_workflow": model.best_workflow_.name,
        "cautions": model.cautions_,
        "notes": model.notes_,
        "leaderboard": plain(model.leaderboard_.to_dict("records")),
    }


def print_leaderboard(model: Any, top: int) -> None:
    """The best trials, and any further ones in the ensemble."""
    board = model.leaderboard_
    shown = board[(board.index < top) | (board["weight"] > 0)]
    rows = [
        (row.workflow, row.score, "*" * row.flattered, round(row.seconds, 2), row.state, round(row.weight, 2))
        for row in shown.itertuples()
    ]
    print_table(["workflow", model.metric_, "", "seconds", "state", "weight"], rows)
    states = ", ".join(f"{count} {state}" for state, count in board["state"].value_counts().items())
    say(f"\n{len(board)} trial{'s' * (len(board) != 1)}: {states}.")
    if shown["flattered"].any():
        say("* Flattered: it watched the validation rows to know when to stop.")
    size, estimate = len(model.model_.members), model.estimate_
    say(model.validation_.split)
    say(
        f"The model blends {size} workflow{'s' * (size != 1)}. On new rows, expect {model.metric_} "
        f"{estimate.score:.4g} (90% interval {estimate.low:.4g} to {estimate.high:.4g}); "
        f"a constant gets {estimate.constant:.4g}."
    )
