"""CSV, TSV and their kin as Arrow tables of text and plain numbers.

Arrow parses each block of lines. A block that is irregular goes to Python's slower parser, which can say
which line is at fault.
"""

import csv
import io
import itertools
import re
from collections import deque
from collections.abc import Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from functools import partial
from typing import NamedTuple, TextIO

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
import pyarrow.csv

from metapick.data.layout import (
    HEAD_ROWS,
    UNNAMED,
    Row,
    blank_rows,
    filled,
    find_header,
    is_comment,
    tell_left_out,
    usual_length,
)
from metapick.data.limits import MAX_LINE_LENGTH, check_width
from metapick.data.numerals import is_number
from metapick.data.opening import lines_of, read_block
from metapick.errors import InputError, listing

_SEPARATORS = "\t;|,"
_HEAD_LENGTH = 2**18
_BLOCK_LENGTH = 2**23
_BLOCKS_AHEAD = 2
_LINES_IN_CELL = 200
_NULLS = ["", "NA", "N/A", "?", "null", "NULL"]
# No other notation reads these digits differently, as one does 1.234.
_FRACTION = re.compile(r"-?(0\.\d+|\d+\.(\d\d?|\d{4,}))([eE][-+]?\d+)?")


def split_lines(lines: Iterable[str], separator: str, strict: bool = False) -> Iterator[list[str]]:
    """The cells of each row."""
    csv.field_size_limit(max(csv.field_size_limit(), MAX_LINE_LENGTH))
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def separator_of(text: str) -> str:
    """The separator that splits the first lines of a file, or its header alone, most evenly."""
    lines = list(itertools.islice((line for line in io.StringIO(text) if line.strip()), HEAD_ROWS))

    def evenness(separator: str) -> tuple[bool, float, int]:
        rows = [row for row in split_lines(lines, separator) if len(row) > 1 or not is_comment(row)]
        length = usual_length(rows)
        even = [row for row in rows if len(row) == length]
        # Decimal commas split rows evenly too, but not the names above them.
        has_names = bool(even) and not any(map(is_number, even[0][1:]))
        splits = length > 1 and (even[0] is rows[0] or (has_names and len(even) > 1))
        return splits, len(even) / len(rows) if splits else 0, length if len(rows) == 1 else 0

    best = {separator: evenness(separator) for separator in _SEPARATORS if separator in text}
    separator = max(best, key=best.__getitem__, default=",")
    if best and best[separator][0]:
        return separator
    # One column, or a table with no header: commas in its cells must not be taken for separators.
    decimal_commas = len(lines) > 1 and all(is_number(line) for line in lines[1:])
    return ";" if decimal_commas and "," in text else separator if best and _headless(lines) else ","


def _headless(lines: list[str]) -> bool:
    return not any(character.isalpha() for line in lines[:1] for character in line)


class _Parsed(NamedTuple):
    table: pa.Table
    lines: int


class DelimitedText:
    """Reads the header at once, and the rows a block at a time."""

    def __init__(self, text: TextIO, separator: str | None) -> None:
        self._text = text
        head = read_block(text, _HEAD_LENGTH).removeprefix("\ufeff")
        head += "".join(itertools.islice(lines_of(text), max(0, 4 - head.count("\n"))))
        if "\0" in head[:4]:
            raise UnicodeError
        self._line = 0
        if hint := re.match(r'"?sep=([ -~\t])"?[,;]*\n', head):
            separator, head, self._line = separator or hint[1], head[hint.end() :], 1
        check_width(max(map(head.partition("\n")[0].count, separator or _SEPARATORS)) + 1)
        self.separator = separator or separator_of(head)
        lines = io.StringIO(head)
        rows, ends = [], []
        for row in itertools.islice(split_lines(lines, self.separator), HEAD_ROWS):
            rows.append(row)
            ends.append(lines.tell())
        header = find_header(rows)
        self.names = header.names
        start = ends[header.end - 1]
        self._first_block = head[start:]
        self._line += head.count("\n", 0, start)
        self._body = [row for row in rows[header.end :] if filled(row)]
        # Some programs leave out the empty cells at the end of every row.
        short = sum(1 < len(row) < len(self.names) for row in self._body)
        self._pads = short > 1 and all(row[-1].strip() for row in self._body)

    def tables(self, as_text: Iterable[str] = ()) -> Iterator[pa.Table]:
        """Yield at least one table. Columns of fractions come as floats, unless `as_text` names them."""
        text_types = dict.fromkeys(self.names, pa.string())
        columns = zip(*(row for row in self._body if len(row) == len(self.names)), strict=True)
        fractions = {name for name, cells in zip(self.names, columns, strict=False) if _are_fractions(cells)}
        number_types = dict.fromkeys(fractions - set(as_text), pa.float64())
        attempts = [text_types | number_types, text_types] if number_types else [text_types]
        size = max(_BLOCK_LENGTH, len(self.names) * 2**11)
        ahead: deque[tuple[str, Future[_Parsed | None]]] = deque()
        with ThreadPoolExecutor(_BLOCKS_AHEAD) as threads:
            for block in self._blocks(size):
                parses = map(partial(self._parse_quickly, block), attempts)
                ahead.append((block, threads.submit(next, filter(None, parses), None)))
                # A quoted cell may run past its block, and then the text after it must still be unread.
                while len(ahead) > (0 if '"' in block or pa.cpu_count() == 1 else _BLOCKS_AHEAD):
                    yield self._table_of(*ahead.popleft())
            while ahead:
                yield self._table_of(*ahead.popleft())

    def _blocks(self, size: int) -> Iterator[str]:
        """At least one. A block that seems to end inside a quoted cell takes a few more lines."""
        block = self._first_block + read_block(self._text, size)
        while True:
            if '"' in block and block.count('"') % 2:
                for line in itertools.islice(lines_of(self._text), _LINES_IN_CELL):
                    block += line
                    if line.count('"') % 2:
                        break
            yield block
            if not (block := read_block(self._text, size)):
                return

    def _table_of(self, block: str, attempt: Future[_Parsed | None]) -> pa.Table:
        if (parsed := attempt.result()) is None:
            return self._parse_carefully(block)
        self._line += parsed.lines
        return parsed.table

    def _parse_quickly(self, block: str, types: dict[str, pa.DataType]) -> _Parsed | None:
        # In Arrow's own memory: a reader thread that frees Python's while the interpreter exits aborts it.
        text = pa.scalar(block, pa.large_string())
        quoted = '"' in block
        regular = quoted and pc.match_substring_regex(text, _regular_rows(self.separator)).as_py()
        try:
            table = pyarrow.csv.read_csv(
                text.as_buffer(),
                pyarrow.csv.ReadOptions(column_names=self.names, block_size=max(2**20, len(types) * 2**10)),
                pyarrow.csv.ParseOptions(delimiter=self.separator, newlines_in_values=regular),
                pyarrow.csv.ConvertOptions(column_types=types, null_values=_NULLS, check_utf8=False),
            )
        except pa.ArrowInvalid:
            return None
        if quoted and not regular and any(map(_has_odd_quotes, table.itercolumns())):
            return None
        # As floats, a row of NA cannot be told from an empty row.
        if pa.float64() in types.values() and blank_rows(table).any():
            return None
        return _Parsed(table, int(np.count_nonzero(np.frombuffer(text.as_buffer(), np.uint8) == ord("\n"))))

    def _parse_carefully(self, block: str) -> pa.Table:
        width = len(self.names)
        rows: list[Row] = []
        footnote: tuple[int, Row] | None = None
        for line, row in self._rows(block):
            if len(row) != width:
                if not filled(row) or is_comment(row):
                    continue
                if len(row) == 1 and not is_number(row[0]) and " " in row[0].strip() and width > 2:
                    footnote = footnote or (line, row)
                    continue
                if filled(row[width:]) or (len(row) < width and not self._may_omit(len(row))):
                    raise self._ragged(line, row)
            if footnote and filled(row):
                raise self._ragged(*footnote)
            rows.append(row if len(row) == width else (row + [""] * width)[:width])
        if footnote:
            tell_left_out(f"Line {footnote[0]}, {footnote[1][0][:60]!r}, was left out as a footnote.")
        columns = zip(*rows, strict=True) if rows else [()] * width
        return pa.table([pa.array(column, pa.string()) for column in columns], self.names)

    def _may_omit(self, length: int) -> bool:
        return self._pads or all(name.startswith(UNNAMED) for name in self.names[length:])

    def _rows(self, block: str) -> Iterator[tuple[int, list[str]]]:
        """Each row with its line number. A quoted cell that the block cuts is read to its end."""
        lines, taken = io.StringIO(block), []

        def take() -> Iterator[str]:
            for line in itertools.chain(lines, lines_of(self._text)):
                taken.append(line)
                yield line

        rows = split_lines(take(), self.separator)
        try:
            while lines.tell() < len(block):
                row = next(rows)
                if len(taken) > 1 or (row and row[-1].endswith("\n")):
                    next(split_lines(taken, self.separator, strict=True))
                yield self._line + 1, row
                self._line += len(taken)
                taken.clear()
        except csv.Error:
            raise InputError(
                f'Line {self._line + 1} opens a quotation mark that is not closed. Close it, or write "" for '
                "a quotation mark inside a quoted cell."
            ) from None

    def _ragged(self, line: int, row: Row) -> InputError:
        advice = (
            f"Put quotes around cells that hold {self.separator!r}, or pass the right --separator."
            if len(row) > len(self.names)
            else "Complete the line or remove it; the file may have been cut short."
        )
        return InputError(
            f"Line {line} has {len(row)} cell(s), but there are {len(self.names)} columns "
            f"({listing(self.names, 4)}). {advice}"
        )


def _are_fractions(cells: Row) -> bool:
    return any(map(_FRACTION.fullmatch, cells[:8])) and all(
        cell in _NULLS or cell.lstrip("-").replace(".", "", 1).isdigit() or _FRACTION.fullmatch(cell)
        for cell in cells[:8]
    )


def _regular_rows(separator: str) -> str:
    """The pattern of text in which quotation marks enclose whole cells, so that all parsers read it alike."""
    ends = rf"\n\x{{{ord(separator):x}}}"
    cell = rf'(?:(?:"[^"]*")+|[^"{ends}]*)'
    return rf"^{cell}(?:[{ends}]{cell})*$"


def _has_odd_quotes(column: pa.ChunkedArray) -> bool:
    """Whether a cell runs over several lines or has a space before its quote, which Arrow may misread."""
    if not pa.types.is_string(column.type):
        return False
    texts = (chunk.buffers()[2].to_pybytes() for chunk in column.chunks if len(chunk))
    return any(b"\n" in text or b' "' in text for text in texts)
