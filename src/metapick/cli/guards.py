"""Refusals that come before the work: outputs that would destroy something, and copies of the target."""

import zipfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Any

from metapick.errors import InputError, listing

if TYPE_CHECKING:
    import pandas as pd

_NOT_CSV = (".xlsx", ".xls", ".ods", ".parquet", ".json", ".gz", ".zip")
_LEAK_ROWS = 50_000  # A copy shows in a sample too, and on a large table the budget has better uses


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


def refuse_copies(X: pd.DataFrame, y: pd.Series, target: Any, kept: Sequence[Any]) -> None:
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
