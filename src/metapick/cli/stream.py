"""`metapick stream`: its options, and the choice between a file and a live feed."""

from pathlib import Path
from typing import Annotated, Any

import typer

from metapick.cli.arguments import names_in, size_of
from metapick.cli.output import JsonFlag, TrustedFlag
from metapick.cli.reading import with_read_options
from metapick.data.options import ReadOptions
from metapick.errors import InputError


def _option(text: str, metavar: str, *names: str) -> Any:
    return typer.Option(*names, help=text, metavar=metavar, show_default=False)


_SIZE = "ROWS|DURATION"


@with_read_options
def stream(
    file: Annotated[
        str, typer.Argument(help="A table to replay, or - to follow CSV or JSON Lines on standard input.")
    ],
    target: Annotated[str, _option("The column to predict.", "COLUMN")],
    task: Annotated[str | None, _option("regression or classification; guessed if left out.", "TASK")] = None,
    window: Annotated[
        str | None, _option("Rows that batch learners train on, or a time such as 14d.", _SIZE)
    ] = None,
    block: Annotated[
        str | None, _option("Rows between two choices. Both are chosen if left out.", _SIZE)
    ] = None,
    horizon: Annotated[
        str | None, _option("How long after its row a label comes; 0 by default.", _SIZE)
    ] = None,
    time: Annotated[str | None, _option("The column that orders the rows.", "COLUMN")] = None,
    known: Annotated[
        str | None, _option("In a file, the dates at which labels became known.", "COLUMN")
    ] = None,
    id_column: Annotated[
        str | None, _option("Names each row, so that its label can come later.", "COLUMN", "--id")
    ] = None,
    by: Annotated[str | None, _option("Keep a model for each value of this column.", "COLUMN")] = None,
    drop: Annotated[list[str] | None, _option("A column to leave out. Repeats.", "COLUMN")] = None,
    keep: Annotated[
        list[str] | None, _option("In a file, use this column though it copies the target.", "COLUMN")
    ] = None,
    selector: Annotated[
        str | None, _option("blend (default), metastream, default, blast, mean or mlpol.", "NAME")
    ] = None,
    pool: Annotated[str | None, _option("default, paper, or learners such as RF,SVM.", "NAMES")] = None,
    refit_every: Annotated[str | None, _option("Rows between refits of batch learners.", _SIZE)] = None,
    meta_window: Annotated[
        int | None, _option("Blocks that the meta-learner trains on; 300.", "BLOCKS")
    ] = None,
    meta_refit_every: Annotated[int | None, _option("Blocks between its refits.", "BLOCKS")] = None,
    meta_features: Annotated[
        str | None, _option("paper, all, or groups such as target,shift.", "NAMES")
    ] = None,
    morphology: Annotated[str | None, _option("MDIndDep (default) or MDInd.", "NAME")] = None,
    meta_learner: Annotated[str | None, _option("small_rf (default), rf or svm.", "NAME")] = None,
    meta_target: Annotated[str | None, _option("pairs, best, errors or ranking.", "NAME")] = None,
    max_waiting: Annotated[
        int | None, _option("Later rows after which a row stops waiting; 10000.", "ROWS")
    ] = None,
    step: Annotated[int | None, _option("In a file, rows per call; a block by default.", "ROWS")] = None,
    lookahead: Annotated[
        bool, typer.Option("--lookahead", help="In a file, show the selector each whole block.")
    ] = False,
    importance: Annotated[
        bool, typer.Option("--importance", help="In a file, rank the meta-features.")
    ] = False,
    jobs: Annotated[int | None, _option("In a file with --by, processes to use; 1.", "N")] = None,
    scheduler: Annotated[str | None, _option("Or a Dask scheduler, whose workers to use.", "ADDRESS")] = None,
    out: Annotated[Path | None, _option("In a file, write a prediction for each row here.", "CSV")] = None,
    report: Annotated[Path | None, _option("In a file, write an HTML report here.", "HTML")] = None,
    proba: Annotated[bool, typer.Option("--proba", help="Add probabilities to the predictions.")] = False,
    coverage: Annotated[
        float | None, _option("Add intervals that hold this share, such as 0.9.", "SHARE")
    ] = None,
    checkpoint: Annotated[
        Path | None, _option("Go on from this file if it exists, and save to it.", "FILE")
    ] = None,
    checkpoint_every: Annotated[int, _option("Lines of a feed between saves; 1000.", "LINES")] = 1000,
    seed: Annotated[int | None, _option("The random seed; 0.", "N")] = None,
    trusted: TrustedFlag = False,
    as_json: JsonFlag = False,
    *,
    reading: ReadOptions,
) -> None:
    """Backtest a file in time order, or predict a live feed while its labels come late.

    \b
    Examples:
      metapick stream demand.csv --target load --window 672 --block 24 --horizon 5
      tail -f -n +1 trips.csv | metapick stream - --target minutes --id trip --checkpoint trips.metapick
    """
    from metapick.cli.stream_request import Request

    live = file == "-"
    for_files = {
        "known": known,
        "step": step,
        "lookahead": lookahead,
        "importance": importance,
        "jobs": jobs,
        "scheduler": scheduler,
        "out": out,
        "report": report,
    }
    if live and (wrong := [name for name, value in for_files.items() if value not in (None, False)]):
        raise InputError(
            f"--{wrong[0]} is for a file. A feed's predictions go to standard output as rows come."
        )
    given = {
        "window": size_of(window),
        "block": size_of(block),
        "refit_every": size_of(refit_every),
        "meta_window": meta_window,
        "meta_refit_every": meta_refit_every,
        "selector": selector,
        "pool": names_in(pool),
        "meta_features": names_in(meta_features),
        "morphology": morphology,
        "meta_learner": meta_learner,
        "meta_target": meta_target,
        "max_waiting": max_waiting,
        "time": time,
        "by": by,
        "coverage": coverage,
        "random_state": seed,
    }
    settings = {name: value for name, value in given.items() if value is not None}
    request = Request(
        target, task, settings, size_of(horizon), id_column, drop or [], proba, checkpoint, as_json, reading
    )
    request.open_checkpoint(trusted)
    if live:
        from metapick.cli.stream_live import follow

        follow(request, checkpoint_every)
    else:
        from metapick.cli.stream_file import replay_file

        replay_file(request, Path(file), kept=keep or [], **for_files)  # type: ignore[arg-type]
