"""`metapick knowledge`: make, extend and inspect results on earlier datasets."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from metapick.cli.guards import check_exports
from metapick.cli.output import JsonFlag, TrustedFlag, note, print_json, print_table, printable, say
from metapick.cli.reading import with_read_options
from metapick.cli.tables import ExcludeOption, IncludeOption, JobsOption, SchedulerOption, load_model
from metapick.data.options import ReadOptions
from metapick.errors import InputError, listing

app = typer.Typer(no_args_is_help=True)
OutOption = Annotated[Path, typer.Option(metavar="FOLDER", help="The knowledge base to make or extend.")]
_DEFAULT_OUT = Path("knowledge")


@app.callback()
def _describe_group() -> None:
    """Make, extend and inspect results on earlier datasets.

    \b
    Example:
      metapick knowledge show
    """


@app.command()
@with_read_options
def build(
    folder: Annotated[Path, typer.Argument(help="A folder of tables, with or without a manifest.csv.")],
    out: OutOption = _DEFAULT_OUT,
    target: Annotated[
        str | None,
        typer.Option(metavar="COL", help="Where no manifest names it. By default the last column."),
    ] = None,
    cap: Annotated[float, typer.Option(metavar="SECONDS", help="Processor time for one fit.")] = 3.0,
    draws: Annotated[
        int, typer.Option(metavar="N", min=0, max=10_000, help="Also run N workflows with random settings.")
    ] = 0,
    skip: Annotated[
        typer.FileText | None, typer.Option(metavar="FILE", help="Names of tables to leave out, one a line.")
    ] = None,
    include: IncludeOption = None,
    exclude: ExcludeOption = None,
    jobs: JobsOption = None,
    scheduler: SchedulerOption = None,
    as_json: JsonFlag = False,
    *,
    reading: ReadOptions,
) -> None:
    """Run the catalogue on each table of a folder. Run it again to resume, or to take in new tables.

    \b
    Example:
      metapick knowledge build my-tables --out my-knowledge --cap 5
    """
    from metapick.knowledge.builder import build_knowledge, find_tables

    def show_trial(source: Any, trial: Any) -> None:
        if sys.stderr.isatty():
            print(
                f"\x1b[K{printable(source.name)[:50]}: {trial.number + 1} trials", end="\r", file=sys.stderr
            )

    sources = find_tables(folder, target, skip.read().splitlines() if skip else ())
    if out.resolve() == folder.resolve():
        raise InputError("--out must be another folder than that of the tables.")
    options: dict[str, Any] = {
        "cap": cap,
        "draws": draws,
        "include": include,
        "exclude": exclude,
        "n_jobs": jobs,
        "client": scheduler,
    }
    done, unusable = [], {}
    for source, error in build_knowledge(sources, out, **options, reading=reading, on_trial=show_trial):
        if error:
            unusable[source.name] = str(error)
        else:
            done.append(source.name)
        note(f"{len(done) + len(unusable)}/{len(sources)} {source.name}: {error or 'done'}".ljust(70))
    if as_json:
        print_json({"knowledge": str(out), "datasets": done, "unusable": unusable})
    else:
        say(f"{out} holds the results of {len(done)} of the {len(sources)} tables.")
    if unusable:
        raise typer.Exit(1)


@app.command()
def add(
    models: Annotated[
        list[Path], typer.Argument(metavar="MODEL...", help="Saved models; each names its dataset.")
    ],
    out: OutOption = _DEFAULT_OUT,
    family: Annotated[
        str | None, typer.Option(metavar="NAME", help="Marks these datasets as related.")
    ] = None,
    trusted: TrustedFlag = False,
    as_json: JsonFlag = False,
) -> None:
    """Fold the trials of finished searches into a knowledge base, for `fit --knowledge`.

    \b
    Example:
      metapick knowledge add january.metapick february.metapick --out my-knowledge
    """
    from metapick.knowledge.base import Knowledge

    findings = {path.stem: load_model(path, trusted).findings_ for path in models}
    if len(findings) < len(models):
        raise InputError("Two of the models have the same file name, which names their dataset. Rename one.")
    if empty := [name for name, found in findings.items() if not found.rows]:
        raise InputError(
            f"No workflow of the catalogue finished on all rows in {listing(empty)}, so nothing was added. "
            "Leave it out, or allow it more time."
        )
    for name, found in findings.items():
        Knowledge.extend(out, found.as_knowledge(name, family))
    if as_json:
        return print_json({"knowledge": str(out), "datasets": list(findings)})
    return say(f"Added {listing(findings)} to {out}.")


@app.command()
def show(
    folder: Annotated[
        Path | None, typer.Argument(help="A knowledge base. By default the shipped one.")
    ] = None,
    as_json: JsonFlag = False,
) -> None:
    """List the datasets that are known, each with its best workflow.

    \b
    Example:
      metapick knowledge show my-knowledge
    """
    from metapick.knowledge.base import Knowledge

    knowledge = Knowledge.load(folder)
    overview, results = knowledge.overview(), knowledge.results
    totals = {"workflows": results["workflow"].nunique(), "metrics": sorted(results["metric"].unique())}
    if as_json:
        return print_json({"datasets": overview.to_dict("records"), **totals})
    print_table(list(overview.columns), overview.to_numpy().tolist())
    return say(
        f"\n{len(overview)} datasets, {totals['workflows']} workflows, {overview['trials'].sum():,} trials; "
        f"metrics: {', '.join(totals['metrics'])}."
    )


def _ids(flag: str) -> Any:
    return typer.Option(flag, metavar="ID", help=f"Keep the runs of this {flag[2:]}. Repeats.")


@app.command()
def openml(
    out: Annotated[Path, typer.Option(metavar="CSV", help="The results table to write.")],
    tasks: Annotated[list[int] | None, _ids("--task")] = None,
    flows: Annotated[list[int] | None, _ids("--flow")] = None,
    setups: Annotated[list[int] | None, _ids("--setup")] = None,
    study: Annotated[int | None, typer.Option(metavar="ID", help="Keep the runs of this study.")] = None,
    tag: Annotated[
        str | None, typer.Option("--tag", metavar="TAG", help="Keep the runs with this tag.")
    ] = None,
    measure: Annotated[
        str, typer.Option(metavar="NAME", help="OpenML's name for it.")
    ] = "predictive_accuracy",
    server: Annotated[str | None, typer.Option(metavar="URL", help="By default OpenML's own.")] = None,
    as_json: JsonFlag = False,
) -> None:
    """Import evaluations from OpenML, as a results table for `rank` and `evaluate`.

    \b
    Example:
      metapick knowledge openml --study 99 --out cc18.csv
    """
    from metapick.data.files import write_csv
    from metapick.knowledge.openml import SERVER, fetch_evaluations

    check_exports([out], [], csv=out)
    ids: dict[str, Any] = {"tasks": tasks or (), "flows": flows or (), "setups": setups or ()}
    results = fetch_evaluations(measure, **ids, study=study, tag=tag, server=server or SERVER)
    write_csv(out, [results])
    counts = {"rows": len(results), "datasets": results["dataset"].nunique()}
    if as_json:
        return print_json({"out": str(out), **counts})
    return say(f"Wrote {counts['rows']:,} results on {counts['datasets']} datasets to {out}.")
