"""The options that say how to read a file. Every command that reads a table offers the same ones."""

import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

import typer

from metapick.data.options import ReadOptions

_OPTIONS = {
    "sheet": Annotated[
        str | None, typer.Option(metavar="NAME", help="The sheet of a workbook, by name or number from 1.")
    ],
    "encoding": Annotated[
        str | None, typer.Option(metavar="NAME", help="The text encoding if not UTF-8, such as cp1252.")
    ],
    "separator": Annotated[
        str | None, typer.Option(metavar="CHAR", help="What separates cells, such as ';' or 'tab'.")
    ],
    "decimal": Annotated[
        str | None, typer.Option(metavar="CHAR", help="The decimal mark, '.' or ',', where 1,234 is unclear.")
    ],
    "dayfirst": Annotated[
        bool | None,
        typer.Option("--dayfirst/--monthfirst", help="How to read a date such as 01/02/2024."),
    ],
}


def with_read_options(command: Callable[..., None]) -> Callable[..., None]:
    """Offer a command's `reading: ReadOptions` parameter as --sheet, --encoding and the rest."""

    @functools.wraps(command)
    def run(*args: Any, **given: Any) -> None:
        reading = ReadOptions(**{name: given.pop(name, None) for name in _OPTIONS})
        command(*args, **given, reading=reading)

    signature = inspect.signature(command, eval_str=True)
    parameters = [parameter for parameter in signature.parameters.values() if parameter.name != "reading"]
    parameters += [
        inspect.Parameter(name, inspect.Parameter.KEYWORD_ONLY, default=None, annotation=annotation)
        for name, annotation in _OPTIONS.items()
    ]
    run.__signature__ = signature.replace(parameters=parameters)  # type: ignore[attr-defined]
    run.__annotations__ = {parameter.name: parameter.annotation for parameter in parameters}
    return run
