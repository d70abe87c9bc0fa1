"""`metapick predict` and `metapick score`: a saved model on the rows of a file."""

from collections.abc import Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from metapick.cli.guards import check_exports
from metapick.cli.output import JsonFlag, TrustedFlag, note, print_json, print_table
from metapick.cli.reading import with_read_options
from metapick.cli.tables import TableFile, WeightsOption, labelled_rows, load_model
from metapick.data.options import ReadOptions
from metapick.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

_CHECKED_ROWS = 1_000_000  # For far rows; each is kept until the notice, and a file may be larger than memory
ModelFile = Annotated[Path, typer.Argument(metavar="MODEL", help="A model that `metapick fit` saved.")]


def _respond(model: Any, frame: pd.DataFrame, file: Path) -> Any:
    try:
        return model.respond(frame)
    except InputError as error:
        raise InputError(f"Cannot predict from {file}. {error}") from error


@with_read_options
def predict(
    model_file: ModelFile,
    file: TableFile,
    out: Annotated[Path | None, typer.Option(metavar="CSV", help="By default standard output.")] = None,
    proba: Annotated[bool, typer.Option("--proba", help="Add a column probability_LABEL per class.")] = False,
    interval: Annotated[
        float | None,
        typer.Option(metavar="SHARE", help="Add columns lower and upper that cover this share, as 0.9."),
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Add a column contribution_COL per column. This is far slower.")
    ] = False,
    carried: Annotated[
        list[str] | None, typer.Option("--id", metavar="COL", help="Copy this column to the output. Repeats.")
    ] = None,
    trusted: TrustedFlag = False,
    as_json: JsonFlag = False,
    *,
    reading: ReadOptions,
) -> None:
    """Write a row per row of FILE, in the same order, with a column `prediction`.

    \b
    Example:
      metapick predict churn.metapick customers.csv --proba --id customer --out risk.csv
    """
    import pandas as pd

    from metapick.data.files import AS_WRITTEN, iter_table, write_csv
    from metapick.data.values import as_label
    from metapick.search.explaining import contributions
    from metapick.search.novelty import far_notice, far_rows

    check_exports([out], [file, model_file], csv=out)
    model, rows = load_model(model_file, trusted).model_, 0
    if proba and not model.target.n_classes:
        raise InputError(f"--proba needs a classifier, but {model_file} predicts numbers.")
    if interval is not None and model.errors is None:
        raise InputError(f"--interval is for numbers, but {model_file} predicts classes. Use --proba.")

    def batches() -> Iterator[pd.DataFrame]:
        nonlocal rows
        far, checked = [], 0
        for frame in iter_table(file, reading, model.schema, carried or ()):
            ids = frame.filter(regex=f"^{AS_WRITTEN}")
            frame = frame.drop(columns=ids.columns)
            answers = _respond(model, frame, file)
            columns = {"prediction": model.decide(answers)}
            if proba:
                names = [f"probability_{as_label(label)}" for label in model.target.classes]
                columns.update(zip(names, answers.T, strict=True))
            if interval is not None:
                columns["lower"], columns["upper"] = model.errors.around(answers, interval).T
            if explain:
                columns.update(contributions(model, frame).add_prefix("contribution_").items())
            if rows < _CHECKED_ROWS:
                far.append(far_rows(model, frame).assign(row=pd.col("row") + rows))
                checked = rows + len(frame)
            ids = ids.rename(columns=lambda name: name.removeprefix(AS_WRITTEN))
            rows += len(frame)
            yield ids.join(pd.DataFrame(columns, frame.index), suffixes=("_given", ""))
        if notice := far_notice(pd.concat(far), checked):
            note(notice)

    if as_json and not out:
        predictions = pd.concat(batches()).to_dict("records")
        return print_json({"rows": rows, "predictions": predictions})
    write_csv(out, batches())
    if as_json:
        return print_json({"rows": rows, "out": str(out)})
    return note(f"Wrote {rows:,} prediction{'s' * (rows != 1)} to {out}.") if out else None


@with_read_options
def score(
    model_file: ModelFile,
    file: TableFile,
    target: Annotated[
        str | None, typer.Option(metavar="COL", help="By default the column of the fit.")
    ] = None,
    metric: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="By default all built-in ones. Repeats.")
    ] = None,
    positive: Annotated[str | None, typer.Option(metavar="LABEL", help="The class that f1 is about.")] = None,
    weights: WeightsOption = None,
    trusted: TrustedFlag = False,
    as_json: JsonFlag = False,
    *,
    reading: ReadOptions,
) -> None:
    """Measure a saved model on labelled rows.

    \b
    Example:
      metapick score churn.metapick march.csv
    """
    from sklearn.metrics import get_scorer_names

    from metapick.data.files import read_table
    from metapick.data.frames import find_column
    from metapick.data.target import Target
    from metapick.metrics import METRICS, Truth, resolve_metric
    from metapick.search.novelty import far_notice, far_rows
    from metapick.search.preparing import checked_weights

    estimator = load_model(model_file, trusted)
    model, task = estimator.model_, estimator.model_.target.task
    if not (target := target or estimator.target_name_):
        raise InputError(f"{model_file} was fitted on a target with no name. Name its column with --target.")
    own = [estimator.metric_] if estimator.metric_ in get_scorer_names() else []
    metrics = [resolve_metric(name, task) for name in metric or dict.fromkeys([*METRICS[task], *own])]
    frame = read_table(file, reading, model.schema)
    target = find_column(frame.columns, target, source=file)
    frame = labelled_rows(frame, target, file)
    given = None if weights is None else frame[find_column(frame.columns, weights, source=file)]
    classes = model.target.classes
    event = model.target.positive if positive is None else Target.infer(classes, task, positive).positive
    truth = Truth(model.target.encode(frame[target]), checked_weights(given, len(frame)), classes, event or 0)
    answers = _respond(model, frame, file)
    if notice := far_notice(far_rows(model, frame), len(frame)):
        note(notice)
    scores = {each.name: each.compute(truth, answers, model.tilt) for each in metrics}
    if as_json:
        return print_json({"rows": len(frame), **scores})
    return print_table(["metric", f"on {len(frame):,} rows"], scores.items())
