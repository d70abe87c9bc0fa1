"""Quick ways through columns of text that are regular enough for Arrow to convert.

Each gives what the rules in numerals.py and dates.py would, or None to leave the column to them.
"""

import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from metapick.data.cells import Cells, kind_of
from metapick.data.dates import parse_date
from metapick.data.notation import shown_notation
from metapick.data.numerals import CURRENCY, is_number
from metapick.data.values import MISSING_MARKERS, is_missing

_HEAD_CELLS = 8
_MARKERS = pa.array(sorted(MISSING_MARKERS))
_DIGITS = r"([\d.,]*\d)"
# For each sign beside a number: its cells, and their plain form.
_SIGNS = {
    "%": (rf"^ *(-?){_DIGITS} ?% *$", r"\1\2e-2"),
    CURRENCY: (rf"^ *(-?)(?:{CURRENCY} ?)?{_DIGITS} ?{CURRENCY}? *$", r"\1\2"),
}
_DAY_AND_CLOCK = (
    r"^(?P<day>\d[^ :]*)(?: (?P<minutes>\d\d?:\d\d)(?::(?P<seconds>\d\d(?:\.\d+)?))?(?P<suffix>[^:].*)?)?$"
)


def cast_numbers(column: pa.ChunkedArray, decimal: str | None) -> tuple[pa.ChunkedArray, str | None] | None:
    """Return the numbers, and the decimal mark if they prove one. `decimal` is the mark, if it is known."""
    head = [cell for cell in column.slice(0, _HEAD_CELLS).to_pylist() if not is_missing(cell)]
    if not all(map(is_number, head)):
        return None
    for sign, rewriting in _SIGNS.items():
        if re.search(sign, "".join(head)):
            column = pc.replace_substring_regex(column, *rewriting)
    if all(map(str.isdigit, head)) and (numbers := _cast(column, pa.int64())) is not None:
        return numbers, None
    shown = shown_notation(head).decimal
    mark = decimal or shown or "."
    numbers = _floats(column, mark)
    if numbers is None:
        column = _without_markers(column)
        numbers = _floats(column, mark)
    if numbers is None and (decimal or shown):
        numbers = _grouped(column, mark)
    if numbers is None:
        return None
    if not shown and len(marked := column.filter(pc.match_substring(column, "."))):
        shown = shown_notation(marked.slice(0, 200).unique().to_pylist()).decimal
        if not shown and not decimal:
            return None
    whole = None if shown else _cast(column, pa.int64())
    return (numbers if whole is None else whole), shown


def _floats(column: pa.ChunkedArray, mark: str) -> pa.ChunkedArray | None:
    if mark == ",":
        if pc.any(pc.match_substring(column, ".")).as_py():
            return None
        column = pc.replace_substring(column, ",", ".")
    return _cast(column, pa.float64())


def _grouped(column: pa.ChunkedArray, mark: str) -> pa.ChunkedArray | None:
    group = "," if mark == "." else "."
    pattern = rf"^-?(\d+|[1-9]\d{{0,2}}([{group}]\d{{3}})+)([{mark}]\d+)?(e-2)?$"
    if not pc.all(pc.match_substring_regex(column, pattern)).as_py():
        return None
    return _floats(pc.replace_substring(column, group, ""), mark)


def cast_dates(column: pa.ChunkedArray) -> pa.ChunkedArray | None:
    """Dates and times in ISO 8601; in UTC if they name a zone."""
    head = column.slice(0, _HEAD_CELLS).to_pylist()
    if not any(cell and re.match(r" *\d{4}-", cell) for cell in head):
        return None
    dates = _cast(column, pa.timestamp("us"))
    if dates is None:
        column = _without_markers(column)
        dates = _cast(column, pa.timestamp("us")) or _cast(column, pa.timestamp("us", "UTC"))
    return None if dates is None else dates.cast(pa.timestamp("us"))


def split_moments(column: pa.ChunkedArray) -> tuple[Cells, np.ndarray] | None:
    """Each cell's day, and its seconds into that day. Moments all differ, but their days and minutes repeat."""
    if not any(cell and ":" in cell for cell in column.slice(0, _HEAD_CELLS).to_pylist()):
        return None
    text = _without_markers(column)
    parts = pc.extract_regex(text, _DAY_AND_CLOCK)
    if parts.null_count > text.null_count:
        return None
    day, minutes, seconds, suffix = parts.flatten()
    days, clocks = Cells.of(day), Cells.of(pc.binary_join_element_wise(minutes, suffix, ""))
    if kind_of(days) != "date" or None in (times := [parse_date(clock) for clock in clocks.values]):
        return None
    seconds = _null_where(pc.equal(seconds, ""), seconds).cast(pa.float64()).fill_null(0)
    return days, np.nan_to_num(clocks.spread(times)) + seconds.to_numpy()


def has_padding(column: pa.ChunkedArray) -> bool:
    """Whether a cell starts with 0 and goes on with no decimal mark, as 007 and 0x1F do."""
    for chunk in column.chunks:
        _, offsets, data = chunk.buffers()
        if not len(chunk) or not data:
            continue
        bounds = np.frombuffer(offsets, np.int32, len(chunk) + 1, chunk.offset * 4)
        text = np.frombuffer(data, np.uint8)
        first = np.where(np.diff(bounds) > 1, text.take(bounds[:-1], mode="clip"), 0)
        if (first == ord(" ")).any():
            return has_padding(pc.ascii_ltrim_whitespace(column))
        if (text[bounds[np.flatnonzero(first == ord("0"))] + 1] >= ord("0")).any():
            return True
    return False


def trimmed(column: pa.ChunkedArray) -> pa.ChunkedArray:
    """Text without spaces around it, and null where nothing is left."""
    text = pc.utf8_trim_whitespace(column)
    return _null_where(pc.equal(text, ""), text)


def _without_markers(column: pa.ChunkedArray) -> pa.ChunkedArray:
    text = pc.ascii_trim_whitespace(column)
    return _null_where(pc.is_in(pc.ascii_lower(text), _MARKERS), text)


def _null_where(missing: pa.ChunkedArray, text: pa.ChunkedArray) -> pa.ChunkedArray:
    return pc.if_else(missing, pa.scalar(None, text.type), text) if pc.any(missing).as_py() else text


def _cast(column: pa.ChunkedArray, to: pa.DataType) -> pa.ChunkedArray | None:
    try:
        # A failing cast reads on to the end of its chunk, so try a few cells first.
        column.slice(0, 64).cast(to)
        return column.cast(to)
    except pa.ArrowInvalid:
        return None
