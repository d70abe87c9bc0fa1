"""What commands print: results on standard output, remarks and progress on standard error."""

import json
import math
import sys
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any

import typer

JsonFlag = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
TrustedFlag = Annotated[
    bool, typer.Option("--trusted", help="Open a file that holds foreign objects. This runs its code.")
]


def printable(text: str) -> str:
    """Spell out control characters, so that a user's text cannot steer the terminal."""
    return "".join(char if char.isprintable() or char == "\n" else repr(char)[1:-1] for char in text)


def say(text: str) -> None:
    print(printable(text))


def note(text: str) -> None:
    print(printable(text), file=sys.stderr)


def plain(value: Any) -> Any:
    """Turn NumPy values into JSON's own; a number that is not finite becomes null."""
    if hasattr(value, "tolist"):
        value = value.tolist()
    if isinstance(value, Mapping):
        return {str(key): plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return [plain(item) for item in value]
    return None if isinstance(value, float) and not math.isfinite(value) else value


def print_json(result: Any) -> None:
    print(json.dumps(plain(result), indent=2, default=str))


def print_table(header: Sequence[str], rows: Iterable[Sequence[Any]]) -> None:
    """Print aligned columns: text to the left, numbers to the right."""
    values = [plain(list(row)) for row in rows]
    lines = [[printable(str(name)) for name in header], *([_cell(value) for value in row] for row in values)]
    widths = [max(map(len, column)) for column in zip(*lines, strict=True)]
    aligns = ["<" if any(isinstance(row[at], str) for row in values) else ">" for at in range(len(header))]
    for line in lines:
        print("  ".join(map("{:{}{}}".format, line, aligns, widths, strict=True)).rstrip())


def _cell(value: Any) -> str:
    if value is None:
        return "-"
    return f"{value:.5g}" if isinstance(value, float) else printable(str(value))
