"""Finding the table among the titles, units, totals and footnotes that people put around it."""

import re
import warnings
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from metapick.data.limits import check_width
from metapick.data.numerals import is_number
from metapick.data.values import as_label, fold, is_missing, squeeze
from metapick.errors import InputError, MetapickWarning, listing

Row = Sequence[str]

HEAD_ROWS = 60
UNNAMED = "Unnamed: "

_TOTALS = frozenset({"total", "totals", "grand total", "sum", "summe", "gesamt", "totaal", "totale", "合计"})
_MOST_FOOTER_ROWS = 10


@dataclass
class Header:
    """The column names, and the index of the first row below them and their units."""

    names: list[str]
    end: int


def filled(row: Row) -> int:
    return sum(1 for cell in row if cell.strip())


def usual_length(rows: Sequence[Row]) -> int:
    """The commonest number of cells in a row, where a longer row counts for more."""
    lengths = Counter(len(row) for row in rows if filled(row))
    return max(lengths, key=lambda length: (lengths[length] * min(length, 3) ** 2, length), default=0)


def find_header(rows: Sequence[Row]) -> Header:
    """Find the column names among the first rows of a file."""
    top = _row_of_names(rows)
    names = [squeeze(cell) or f"{UNNAMED}{at}" for at, cell in enumerate(rows[top])]
    if is_comment(rows[top]) and not any(" " in name for name in (names[0][2:], *names[1:])):
        names[0] = names[0][2:] or names[0]  # as NumPy's savetxt writes a header
    check_names(names)
    below = [row for row in rows[top + 1 :] if len(row) == len(names)]
    if len(below) > 3 and below[0] is rows[top + 1] and _are_units(below[0], below[1:]):
        tell_left_out(
            f"The row below the column names was left out as units: {listing(filter(None, below[0]), 4)}."
        )
        return Header(names, top + 2)
    return Header(names, top + 1)


def _row_of_names(rows: Sequence[Row]) -> int:
    """The first row that fills over half the table's width, unless a fuller row of names follows it."""
    length = usual_length(rows)
    if not length:
        raise InputError("It is empty.")
    check_width(length)
    # A table saved with its index has no name in the first cell.
    fills = [
        filled(row) + (not row[0].strip() and filled(row) == len(row) - 1 > 0) if row else 0 for row in rows
    ]
    widest = max(fill for fill, row in zip(fills, rows, strict=True) if len(row) == length)
    wide = [at for at, row in enumerate(rows) if fills[at] * 2 > widest]
    first, *later = [at for at in wide if len(rows[at]) == length or not is_comment(rows[at])]
    fuller = next((at for at in later if fills[at] > fills[first]), None)
    if fuller is None or fills[fuller] != widest or not _could_be_names(rows[fuller], rows[fuller + 1 :]):
        return first
    is_title = fills[first] <= 2 or len(rows[first]) < length
    names_groups = fuller == later[0] and filled(rows[first][1:widest]) < widest - 1
    return fuller if is_title or names_groups else first


def _could_be_names(row: Row, below: Sequence[Row]) -> bool:
    """Names are no numbers, and do not come up again among their columns' values."""
    repeats = (name and name == cell for line in below for name, cell in zip(row, line, strict=False))
    return not any(map(is_number, row)) and not any(repeats)


def check_names(names: list[str]) -> None:
    check_width(len(names))
    if twice := [name for name, count in Counter(names).items() if count > 1]:
        raise InputError(
            f"More than one column is called {listing(twice)}. The first row must give each column its own "
            f"name; its columns are {listing(names)}."
        )


def is_comment(row: Row) -> bool:
    return bool(row) and re.match(r"#(\s|#|$)|```", row[0]) is not None


def _are_units(row: Row, body: Sequence[Row]) -> bool:
    """Whether a row has words such as `kg` or `-` above the columns of numbers, and little else."""
    if any(map(is_number, row)):
        return False
    above_numbers, others = [], []
    for cell, column in zip(row, zip(*body, strict=True), strict=True):
        values = [value for value in column if not is_missing(value)]
        if cell.strip() and values and all(map(is_number, values)):
            above_numbers.append(cell.strip())
        elif cell.strip(" -") and cell.strip()[0] not in "([":
            others.append(cell)
    units = [cell for cell in above_numbers if not is_missing(cell)]
    if others:
        return len(set(units)) >= 3
    seen_below = any(cell.strip() in above_numbers for line in body for cell in line)
    return bool(units or "-" in above_numbers) and not seen_below


def data_rows(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """Pass tables on, less empty rows, repeated names, and the totals and footnotes at the end of the last."""
    tables = map(_without_empty_rows, map(_without_repeated_names, tables))
    last = next(tables)
    for table in tables:
        if len(table) > _MOST_FOOTER_ROWS:
            yield last
            last = table
        else:
            last = concatenate([last, table])
    while len(last) > 1 and last.num_columns > 1 and (label := _footer_label(last)):
        tell_left_out(f"The last row, {label[:60]!r}, was left out as a total or footnote.")
        last = last.slice(0, len(last) - 1)
    yield last


def blank_rows(table: pa.Table) -> np.ndarray:
    blank = np.ones(len(table), bool)
    for column in table.itercolumns():
        if not blank.any():
            break
        blank &= _blank_cells(column)
    return blank


def _blank_cells(column: pa.ChunkedArray) -> np.ndarray:
    is_text = pa.types.is_string(column.type)
    return (pc.equal(pc.ascii_trim_whitespace(column), "") if is_text else column.is_null()).to_numpy()


def _without_repeated_names(table: pa.Table) -> pa.Table:
    """Files that were joined end to end each bring their header."""
    if table.num_columns < 2 or not all(map(pa.types.is_string, table.schema.types)):
        return table
    repeats = np.ones(len(table), bool)
    for name, column in zip(table.column_names, table.columns, strict=True):
        cells = pc.utf8_trim(column, " \ufeff")
        repeats &= pc.fill_null(pc.equal(cells, "" if name.startswith(UNNAMED) else name), False).to_numpy()
        if not repeats.any():
            return table
    tell_left_out(f"{repeats.sum():,} row(s) that repeat the column names were left out.")
    return table.filter(~repeats)


def _without_empty_rows(table: pa.Table) -> pa.Table:
    """An empty row is data only where any cell may be empty: every column has other gaps, or there is one."""
    blank = blank_rows(table)
    if not blank.any() or table.num_columns == 1:
        return table
    end = len(table) - int(np.argmin(blank[::-1]))
    if all((_blank_cells(column) & ~blank).any() for column in table.itercolumns()):
        return table if end >= len(table) - 1 else table.slice(0, end)
    if between := int(blank[int(np.argmin(blank)) : end].sum()):
        tell_left_out(f"{between:,} empty row(s) between the data rows were left out.")
    return table.filter(~blank)


def _footer_label(table: pa.Table) -> str | None:
    cells = ((at, as_label(column[-1].as_py())) for at, column in enumerate(table.itercolumns()))
    present = ((at, cell) for at, cell in cells if cell)
    at, label = next(present, (0, ""))
    if not pa.types.is_string(table.field(at).type):
        return None
    above = table.column(at).slice(0, len(table) - 1)
    if fold(label).rstrip(":") in _TOTALS:
        rest = [cell for _, cell in present]
        is_total = bool(rest) and all(is_number(cell) or is_missing(cell) for cell in rest)
        return label if is_total and pc.index(above, label).as_py() < 0 else None
    # A footnote is a lone phrase, in a column whose own values are no phrases.
    if at or " " not in label or table.num_columns < 3 or next(present, None):
        return None
    spaces = pc.count_substring(above.slice(0, max(1, len(above) - _MOST_FOOTER_ROWS)), " ")
    return label if label.count(" ") > (pc.max(spaces).as_py() or 0) else None


def concatenate(tables: list[pa.Table]) -> pa.Table:
    """Join tables. A column that is numbers in one and text in another becomes text."""
    first = tables[0].schema
    if differing := [table.schema for table in tables if table.schema != first]:
        fields = [
            field if all(other.field(at) == field for other in differing) else field.with_type(pa.string())
            for at, field in enumerate(first)
        ]
        tables = [table.cast(pa.schema(fields)) for table in tables]
    return pa.concat_tables(tables)


def tell_left_out(message: str) -> None:
    warnings.warn(message, MetapickWarning, stacklevel=2)
