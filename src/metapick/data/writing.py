"""CSV output: UTF-8 with commas and decimal points, and safe to open in a spreadsheet."""

import datetime as dt
import re
import sys
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from metapick.data.atomic import PathLike, atomic_write
from metapick.data.cells import Cells
from metapick.data.numerals import is_number
from metapick.data.values import as_label, is_null

_FORMULA_START = re.compile(r"\s*[-+=@\uff1d\uff0b\uff0d\uff20]")
# Signed labels that compute nothing: -, ++, +ve, +44 20 7946 0000.
_HARMLESS = re.compile(r"\s*(?:[-+=/ ]*|[-+] ?(?:[^\W\d_]+|[\d. ]+))\s*")
_NEEDS_QUOTES = re.compile(r'[",;\t\r\n]')
_BATCH_CELLS = 2**20


def write_csv(path: PathLike | None, frames: Iterable[pd.DataFrame]) -> None:
    """Write frames one below the other to a file, which appears only when complete, or to standard output."""
    if path is None:
        sys.stdout.flush()
        sys.stdout.buffer.writelines(_blocks(frames))
        sys.stdout.buffer.flush()
    else:
        with atomic_write(path) as file:
            file.writelines(_blocks(frames))


def csv_line(values: Iterable[Any]) -> str:
    """One row as `write_csv` would write it, with its line end."""
    return (",".join(map(_cell, values)) or '""') + "\n"


def _blocks(frames: Iterable[pd.DataFrame]) -> Iterator[bytes]:
    for index, frame in enumerate(frames):
        if index == 0:
            yield csv_line(frame.columns).encode()
        step = _BATCH_CELLS // max(frame.shape[1], 1) + 1
        for start in range(0, len(frame), step):
            cells = [_cells(column) for _, column in frame.iloc[start : start + step].items()]
            lines = pc.binary_join_element_wise(*cells, ",", null_handling="replace").to_pylist()
            # A reader would skip an empty line, and the rows after it would shift.
            yield "".join([(line or '""') + "\n" for line in lines]).encode()


def _cells(column: pd.Series) -> pa.Array:
    if column.dtype.kind in "iuf":
        return pa.array(column, from_pandas=True).cast(pa.string())
    cells = Cells.of(column)
    return pa.array([*map(_cell, cells.values), ""], pa.string()).take(cells.codes % (len(cells.values) + 1))


def _cell(value: Any) -> str:
    if not isinstance(value, str):
        if is_null(value):
            return ""
        if isinstance(value, np.datetime64 | dt.datetime):
            return str(pd.Timestamp(value)).removesuffix(" 00:00:00")
        value = as_label(value)
    if _FORMULA_START.match(value) and not _HARMLESS.fullmatch(value) and not is_number(value):
        value = "'" + value
    return '"' + value.replace('"', '""') + '"' if _NEEDS_QUOTES.search(value) else value
