"""One sheet of a spreadsheet as an Arrow table of text and numbers."""

import datetime as dt
import re
import warnings
import zipfile
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook, PasswordError, SheetTypeEnum, SheetVisibleEnum

from metapick.data.frames import match_names
from metapick.data.layout import HEAD_ROWS, find_header
from metapick.data.limits import MAX_SHEET_CELLS, check_unpacked
from metapick.data.numerals import parse_number
from metapick.data.values import as_label
from metapick.errors import InputError, listing

_PROTECTED = "It is protected by a password. Save a copy without one."
_EXTENT = re.compile(rb'<dimension ref="\w+:([A-Z]+)(\d+)"')


def read_sheet(path: Path, sheet: str | None) -> pa.Table:
    """Read the sheet with this name or number, or else the only one that holds a table."""
    _check_size(path)
    try:
        with warnings.catch_warnings():
            # Newer releases ask for an argument, about merged cells, that older ones do not take.
            warnings.simplefilter("ignore", DeprecationWarning)
            with CalamineWorkbook.from_path(path) as workbook:
                rows = (
                    _only_table(workbook) if sheet is None else _rows(workbook, _find(workbook, str(sheet)))
                )
    except PasswordError:
        raise InputError(_PROTECTED) from None
    except CalamineError as error:
        raise InputError(f"It is damaged or not a workbook ({error}). Save it again.") from error
    header = find_header([[_text(cell) for cell in row] for row in rows[:HEAD_ROWS]])
    body = rows[header.end :]
    columns = zip(*body, strict=True) if body else [()] * len(header.names)
    return pa.table([_array(column) for column in columns], header.names)


def _check_size(path: Path) -> None:
    packed_size = path.stat().st_size
    if not zipfile.is_zipfile(path):
        return
    with zipfile.ZipFile(path) as archive:
        check_unpacked(sum(member.file_size for member in archive.infolist()), packed_size)
        if any(member.flag_bits & 1 for member in archive.infolist()):
            raise InputError(_PROTECTED)
        for name in archive.namelist():
            with archive.open(name) as member:
                extent = _EXTENT.search(member.read(4096))
            # The reader sets memory aside for every cell up to the farthest one, filled or not.
            if extent and _column_number(extent[1]) * int(extent[2]) > MAX_SHEET_CELLS:
                raise InputError(
                    f"A sheet reaches to cell {extent[1].decode()}{int(extent[2])}; the limit is "
                    f"{MAX_SHEET_CELLS:,} cells. Delete the stray cells, or save the table as CSV."
                )


def _column_number(letters: bytes) -> int:
    return sum((letter - 64) * 26**at for at, letter in enumerate(reversed(letters)))


def _find(workbook: CalamineWorkbook, sheet: str) -> str:
    names = workbook.sheet_names
    if found := match_names(names, [sheet]):
        return names[found[sheet]]
    if sheet.isdecimal() and 1 <= int(sheet) <= len(names):
        return names[int(sheet) - 1]
    raise InputError(f"It has no sheet {sheet!r}. Its sheets are {listing(names)}.")


def _only_table(workbook: CalamineWorkbook) -> list[list[Any]]:
    sheets = {
        about.name: _rows(workbook, about.name)
        for about in workbook.sheets_metadata
        if about.typ == SheetTypeEnum.WorkSheet and about.visible == SheetVisibleEnum.Visible
    }
    # A few lines of notes are no rival to a table.
    tables = [name for name, rows in sheets.items() if sum(len(row) - row.count("") > 1 for row in rows) > 1]
    tables = tables or [name for name, rows in sheets.items() if rows]
    if len(tables) > 1:
        raise InputError(f"It has tables on the sheets {listing(tables)}. Choose one with --sheet.")
    return sheets[tables[0]] if tables else []


def _rows(workbook: CalamineWorkbook, name: str) -> list[list[Any]]:
    try:
        return workbook.get_sheet_by_name(name).to_python()
    except BaseException as error:  # A panic in the reader's Rust is no Exception, and cannot be imported
        if not isinstance(error, OverflowError) and type(error).__name__ != "PanicException":
            raise
        raise InputError(
            f"The sheet {name!r} has a cell formatted as a date or time that cannot be one ({error}). "
            "Format it as a number."
        ) from error


def _array(cells: Sequence[Any]) -> pa.Array:
    if all(type(cell) in (float, int) or cell == "" for cell in cells):
        whole = all(cell != "" and cell % 1 == 0 and abs(cell) < 2**53 for cell in cells)
        numbers = pa.array([None if cell == "" else float(cell) for cell in cells], pa.float64())
        return numbers.cast(pa.int64()) if whole else numbers
    texts = [_text(cell) for cell in cells]
    if any("," in text for text in texts):
        # Beside text with decimal commas, a true 1.234 must not pass for a thousand and more.
        texts = [
            text + "0" if isinstance(cell, float) and parse_number(text, None) is None else text
            for cell, text in zip(cells, texts, strict=True)
        ]
    return pa.array(texts, pa.string())


def _text(cell: Any) -> str:
    if isinstance(cell, bool):
        return str(cell).upper()
    if isinstance(cell, dt.timedelta):
        return as_label(cell.total_seconds())
    return cell if isinstance(cell, str) else as_label(cell)
