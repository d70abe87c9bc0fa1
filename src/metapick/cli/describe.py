"""`metapick describe`: the meta-features of a table, or of each block of a stream."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from metapick.cli.arguments import names_in, size_of
from metapick.cli.guards import check_exports
from metapick.cli.output import JsonFlag, note, print_json, print_table
from metapick.cli.reading import with_read_options
from metapick.cli.tables import TableFile, labelled_rows
from metapick.data.options import ReadOptions
from metapick.errors import InputError

if TYPE_CHECKING:
    import pandas as pd

    from metapick.cli.stream_request import Request


def _option(metavar: str, text: str) -> Any:
    return typer.Option(metavar=metavar, help=text, show_default=False)


@with_read_options
def describe(
    file: TableFile,
    target: Annotated[str, _option("COL", "The column to predict.")],
    task: Annotated[str | None, _option("TASK", "regression or classification; guessed if left out.")] = None,
    drop: Annotated[list[str] | None, _option("COL", "A column to leave out. Repeats.")] = None,
    groups: Annotated[
        str | None,
        _option("NAMES", "Such as target,pairs. By default all for a table and paper for a stream."),
    ] = None,
    summaries: Annotated[
        bool, typer.Option("--summaries", help="Leave out the values of single columns and pairs (MDInd).")
    ] = False,
    bins: Annotated[int, typer.Option(metavar="N", min=0, help="Add a histogram to each summary.")] = 0,
    window: Annotated[str | None, _option("ROWS|DURATION", "A stream's training subset.")] = None,
    block: Annotated[str | None, _option("ROWS|DURATION", "A stream's selection subset.")] = None,
    horizon: Annotated[str | None, _option("ROWS|DURATION", "How late a stream's labels come.")] = None,
    time: Annotated[str | None, _option("COL", "The column that orders a stream.")] = None,
    pool: Annotated[
        str | None, _option("NAMES", "A stream's learners: default, paper, or such as RF,SVM.")
    ] = None,
    out: Annotated[Path | None, _option("CSV", "Write a row for the table, or for each block, here.")] = None,
    as_json: JsonFlag = False,
    *,
    reading: ReadOptions,
) -> None:
    """Print the meta-features of a table. Any option for a stream gives CSV, with a row for each block.

    \b
    Examples:
      metapick describe churn.csv --target left --summaries
      metapick describe demand.csv --target load --window 672 --block 24 --out blocks.csv
    """
    from metapick.data.files import write_csv

    if out:
        check_exports([out], [file], csv=out)
    is_stream = any(option is not None for option in (window, block, horizon, time, pool))
    if is_stream:
        from metapick.cli.stream_request import Request

        given = {
            "window": size_of(window),
            "block": size_of(block),
            "time": time,
            "pool": names_in(pool),
            "selector": "mean",
            "meta_features": names_in(groups or "paper"),
            "morphology": "MDInd" if summaries else "MDIndDep",
            "histogram_bins": bins,
        }
        settings = {name: value for name, value in given.items() if value is not None}
        request = Request(
            target, task, settings, size_of(horizon), None, drop or [], False, None, as_json, reading
        )
        frame = _of_blocks(request, file)
    else:
        frame = _of_table(
            file, reading, [target, *(drop or [])], task, names_in(groups) or ["all"], not summaries, bins
        )
    if out or (is_stream and not as_json):
        write_csv(out, [frame])
    if as_json:
        records = frame.to_dict("records")
        print_json(records if is_stream else records[0])
    elif out:
        note(f"Wrote {len(frame):,} × {frame.shape[1]:,} values to {out}.")
    elif not is_stream:
        print_table(["meta-feature", "value"], frame.iloc[0].items())


def _of_table(
    file: Path,
    reading: ReadOptions,
    apart: list[str],
    task: str | None,
    groups: list[str],
    dependent: bool,
    bins: int,
) -> pd.DataFrame:
    """`apart` is the target, and then the columns to ignore."""
    import pandas as pd

    from metapick.data.files import read_table
    from metapick.data.frames import find_column
    from metapick.data.target import Target
    from metapick.metafeatures.describer import PAPER_GROUPS
    from metapick.metafeatures.table import TABLE_GROUPS, describe_table

    table = read_table(file, reading)
    apart = [find_column(table.columns, name, file) for name in apart]
    table = labelled_rows(table, apart[0], file)
    X, y = table.drop(columns=apart), table[apart[0]]
    if X.shape[1] == 0:
        raise InputError(f"{file} has no column to describe besides the target.")
    if task is None:
        task = Target.infer(y).task
        note(f"The task is {task}, guessed from the labels. --task states it.")
    bundles = {"all": TABLE_GROUPS, "paper": [group for group in PAPER_GROUPS if group in TABLE_GROUPS]}
    groups = [group for name in groups for group in bundles.get(name, [name])]
    found = describe_table(X, y, task=task, groups=groups, dependent=dependent, bins=bins)
    return pd.DataFrame([found.values], columns=list(found.names))


def _of_blocks(request: Request, file: Path) -> pd.DataFrame:
    from metapick.cli.stream_file import backtest_file
    from metapick.cli.stream_request import note_failures

    _, result = backtest_file(request, file, jobs=1)
    note_failures(result.stream)
    frame = result.meta_features
    frame.index += 1
    return frame.reset_index()
