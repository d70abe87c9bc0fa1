"""The `metapick` command: its subcommands, and the one place where errors become messages."""

import atexit
import gc
import sys
import warnings
from typing import Annotated, Any

import typer

from metapick import __version__
from metapick.cli import demo, describe, evaluate, fit, knowledge, predict, rank, stream
from metapick.cli.output import note
from metapick.errors import MetapickError

app = typer.Typer(
    no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None
)


def _print_version(asked: bool) -> None:
    if asked:
        print(f"metapick {__version__}")
        raise typer.Exit


@app.callback()
def _describe_program(
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, is_eager=True, help="Print the version.")
    ] = False,
) -> None:
    """Pick machine-learning models from experience, for tables and drifting streams.

    \b
    Example:
      metapick fit churn.csv --target left --budget 10
    """


for command in (
    demo.demo,
    fit.fit,
    predict.predict,
    predict.score,
    stream.stream,
    describe.describe,
    rank.rank,
    evaluate.evaluate,
):
    app.command()(command)
app.add_typer(knowledge.app, name="knowledge")


def _show_warning(message: Warning | str, *_where: Any, **_more: Any) -> None:
    note(f"Warning: {message}")


def main() -> None:
    warnings.showwarning = _show_warning
    atexit.register(gc.freeze)  # Python would spend half a second on collecting the libraries' objects
    try:
        app(prog_name="metapick")
    except MetapickError as error:
        note(f"Error: {error}")
        sys.exit(1)
