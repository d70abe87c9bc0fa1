"""`metapick fit`: search, print the leaderboard, and save the model."""

import time
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from metapick.cli.guards import check_output, is_ours, refuse_copies
from metapick.cli.leaderboard import print_leaderboard, search_summary
from metapick.cli.output import JsonFlag, note, print_json, say
from metapick.cli.ranking_input import PowerOption, parse_power
from metapick.cli.reading import with_read_options
from metapick.cli.tables import (
    ExcludeOption,
    IncludeOption,
    JobsOption,
    SchedulerOption,
    TableFile,
    WeightsOption,
    labelled_rows,
)
from metapick.data.options import ReadOptions, table_name
from metapick.errors import InputError, MetapickError

if TYPE_CHECKING:
    import pandas as pd

# Until now the process has done nothing but compute, so this is when it started.
_PROCESS_START = time.monotonic() - time.process_time()
_SAVING_SECONDS = 0.1
_INTERRUPTED = 130


def _column_option(flag: str, help: str) -> Any:
    return typer.Option(flag, metavar="COL", help=help)


@with_read_options
def fit(
    file: TableFile,
    target: Annotated[str, _column_option("--target", "The column to predict.")],
    budget: Annotated[
        float | None, typer.Option(metavar="SECONDS", help="From start to saved model. By default 10.")
    ] = None,
    out: Annotated[
        Path | None, typer.Option(metavar="MODEL", help="By default FILE's name with .metapick.")
    ] = None,
    metric: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="log_loss, roc_auc, accuracy, balanced_accuracy, f1, rmse, mae, r2 or a scikit-learn scorer.",
        ),
    ] = None,
    task: Annotated[
        str | None, typer.Option("--task", metavar="TASK", help="classification or regression. Else guessed.")
    ] = None,
    positive: Annotated[str | None, typer.Option(metavar="LABEL", help="The class that f1 is about.")] = None,
    drop: Annotated[list[str] | None, _column_option("--drop", "Leave this column out. Repeats.")] = None,
    keep: Annotated[
        list[str] | None,
        _column_option("--keep", "Use it though it looks like an ID or the target. Repeats."),
    ] = None,
    weights: WeightsOption = None,
    groups: Annotated[
        str | None, _column_option("--groups", "Keep rows that share its value together.")
    ] = None,
    time_column: Annotated[
        str | None, _column_option("--time", "Validate on later rows, by this column.")
    ] = None,
    cv: Annotated[
        str | None,
        typer.Option(metavar="N|time", help="The number of folds, or 'time' for rows in time order."),
    ] = None,
    split: Annotated[
        str | None, _column_option("--split", "Each row's fold. Rows marked 'train' are never validated on.")
    ] = None,
    include: IncludeOption = None,
    exclude: ExcludeOption = None,
    add: Annotated[
        list[str] | None,
        typer.Option(metavar="WORKFLOW", help="Try this first, as in 'forest(leaf=3)'. Repeats."),
    ] = None,
    single: Annotated[
        bool, typer.Option("--single", help="Keep the best workflow, not an ensemble.")
    ] = False,
    latency_ms: Annotated[
        float | None, typer.Option(metavar="MS", help="The most that the model may take to answer one row.")
    ] = None,
    max_trials: Annotated[
        int | None,
        typer.Option(metavar="N", min=1, help="Stop after N. With no --budget, runs repeat exactly."),
    ] = None,
    ranker: Annotated[
        str, typer.Option(metavar="NAME", help="How to choose the next workflow.")
    ] = "adaptive",
    power: PowerOption = "1/64",
    knowledge: Annotated[
        Path | None, typer.Option(metavar="FOLDER", help="A knowledge base of your own, to use too.")
    ] = None,
    shipped: Annotated[bool, typer.Option(help="Use the shipped knowledge beside --knowledge.")] = True,
    journal: Annotated[
        Path | None,
        typer.Option(metavar="FOLDER", help="Keep the trials here, to go on with more time later."),
    ] = None,
    seed: Annotated[int, typer.Option(metavar="N", min=0, max=2**32 - 1, help="The random seed.")] = 0,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    report: Annotated[bool, typer.Option(help="Write a page about the model, as MODEL.html.")] = True,
    top: Annotated[int, typer.Option(metavar="N", help="Rows of the leaderboard to print.")] = 10,
    as_json: JsonFlag = False,
    *,
    reading: ReadOptions,
) -> None:
    """Find a model for a table within a time budget, and save it.

    After Ctrl-C or a crash, the same command goes on from the trials that had ended.

    \b
    Example:
      metapick fit churn.csv --target left --budget 10 --out churn.metapick
    """
    if budget is not None and not budget > 0:
        raise InputError(f"--budget must be a number of seconds above zero, not {budget}.")
    if split and cv:
        raise InputError("--split and --cv exclude each other. Use one of them.")
    if not (shipped or knowledge):
        raise InputError("--no-shipped needs a knowledge base of your own: name it with --knowledge.")
    out = _model_path(out, file)

    from metapick.data.files import read_table
    from metapick.data.frames import find_column
    from metapick.data.target import Target
    from metapick.knowledge.base import Knowledge
    from metapick.search.estimators import ESTIMATORS
    from metapick.search.plan import DEFAULT_BUDGET
    from metapick.trials.journal import Journal

    frame = read_table(file, reading)

    def column(name: str) -> Any:
        return find_column(frame.columns, name, source=file)

    frame = labelled_rows(frame, column(target), file)
    y = frame[column(target)]
    sample_weight, group_of = (frame[column(name)] if name else None for name in (weights, groups))
    kept = [column(name) for name in keep or ()]
    set_aside = {column(name) for name in [target, weights, groups, split, *(drop or ())] if name}
    X = frame.drop(columns=list(set_aside - (set(kept) - {y.name})))
    if time_column and column(time_column) not in X:
        raise InputError(
            f"The time column {time_column!r} is also left out. Add --keep for it, or use --cv time."
        )
    if X.columns.empty:
        raise InputError(f"{file} has no column left to learn {y.name!r} from.")
    found = Target.infer(y, task and task.lower(), positive)
    _check_target(X, y, found, kept)
    trials = Journal(journal or out.with_name(out.name + ".journal"))
    if done := len(trials.trial_files()):
        note(f"Going on from the {done} trials in {trials.folder}.")
    model = ESTIMATORS[found.task](
        metric=metric,
        n_jobs=jobs,
        client=scheduler,
        random_state=seed,
        max_trials=max_trials,
        cv=_given_splits(frame[column(split)]) if split else int(cv) if cv and cv.isdecimal() else cv,
        time_column=time_column,
        include=include,
        exclude=exclude,
        extra_workflows={name: name for name in add or ()},
        ensemble=not single,
        latency_ms=latency_ms,
        ranker=ranker,
        ranker_power=parse_power(power),
        knowledge=knowledge if shipped else Knowledge.load(knowledge),
        journal=trials.folder,
        keep=kept,
        positive=positive,
    )
    if budget or not max_trials:
        spent = time.monotonic() - _PROCESS_START + _SAVING_SECONDS
        model.time_budget = max(1e-3, (budget or DEFAULT_BUDGET) - spent)
    try:
        model.fit(X, y, sample_weight, group_of)
    except (KeyboardInterrupt, MetapickError) as error:
        if not trials.trial_files() and not journal:
            trials.delete()
        if isinstance(error, KeyboardInterrupt):
            _leave_interrupted(model, out)
        raise
    model.time_budget = model.time_budget and (budget or DEFAULT_BUDGET)
    model.save(out)
    seconds = time.monotonic() - _PROCESS_START
    if not journal:
        trials.delete()
    page = _replace_page(model, out, report)
    if as_json:
        facts = {"model": str(out), "report": page, "rows": len(X), "seconds": seconds}
        return print_json(facts | search_summary(model))
    for remark in model.cautions_ + model.notes_:
        say(remark)
    print_leaderboard(model, top)
    return say(f"Saved {out} after {seconds:.1f} s." + (f" Its report is {page}." if page else ""))


def _model_path(given: Path | None, file: Path) -> Path:
    out = given or Path(table_name(file) + ".metapick")
    check_output(out, file)
    if out.is_file() and out.stat().st_size and out.suffix != ".metapick" and not is_ours(out):
        raise InputError(f"{out} exists and is not a model, so it is not overwritten. Choose another --out.")
    return out


def _replace_page(model: Any, out: Path, wanted: bool) -> str | None:
    page = Path(f"{out}.html")
    page.unlink(missing_ok=True)  # It would describe the earlier model
    if not (wanted and out.is_file()):
        return None
    from metapick.report import write_report

    write_report(model, page)
    return str(page)


def _check_target(X: pd.DataFrame, y: pd.Series, target: Any, kept: list[Any]) -> None:
    if target.n_classes == 1:
        raise InputError(f"Every row has {target.classes[0]!r} in {y.name!r}, so there is nothing to learn.")
    if target.guessed:
        classes = f" with {target.n_classes} classes" if target.n_classes else ""
        note(f"Treating {y.name!r} as {target.task}{classes} (a guess; --task states it).")
    refuse_copies(X, y, target, kept)


def _given_splits(fold_of: pd.Series) -> list[Any]:
    from metapick.data.values import as_label

    marks = fold_of.map(as_label).astype(str).str.lower().to_numpy()
    if (marks == "").any():
        raise InputError(f"{(marks == '').sum()} rows have no value in {fold_of.name!r}. Give each its fold.")
    return [(marks != mark, marks == mark) for mark in sorted(set(marks) - {"train", "training"})]


def _leave_interrupted(model: Any, out: Path) -> None:
    if hasattr(model, "model_"):
        # Whoever presses Ctrl-C may well be trying to save the earlier model.
        out = out.with_name(f"{out.stem}.interrupted{out.suffix}") if out.exists() else out
        model.save(out)
        note(f"Interrupted. The best model so far is in {out}; the same command goes on with the search.")
    raise typer.Exit(_INTERRUPTED)
