"""Rows from a feed of CSV or JSON Lines, each as soon as its line is complete."""

import csv
import io
import json
from collections.abc import Iterator
from typing import Any, BinaryIO

from metapick.data import limits
from metapick.data.delimited import separator_of, split_lines
from metapick.data.frames import match_names
from metapick.data.notation import shown_notation
from metapick.data.numerals import parse_number
from metapick.data.options import ReadOptions
from metapick.data.values import squeeze
from metapick.errors import InputError


class LineReader:
    """A first line that starts with a brace means JSON Lines; any other is the header of CSV.

    A row is one line, so that a bad one cannot swallow those after it.
    """

    def __init__(self, source: BinaryIO, options: ReadOptions) -> None:
        self._text = io.TextIOWrapper(source, options.encoding or "utf-8-sig", "surrogateescape")
        self._separator, self.decimal = options.separator or "", options.decimal
        self.header: list[str] | None = None
        self.is_json = False
        self.number = 0

    def __iter__(self) -> Iterator[str]:
        """The lines that are not blank. One that is too long is cut, and `parse` refuses it."""
        while line := self._text.readline(limits.MAX_LINE_LENGTH + 1):
            self.number += 1
            rest = line
            while len(rest) > limits.MAX_LINE_LENGTH and not rest.endswith("\n"):
                rest = self._text.readline(limits.MAX_LINE_LENGTH + 1)
            if line.strip():
                yield line

    def start(self, line: str) -> None:
        """Tell the format from the first line."""
        self.is_json = _checked(line).lstrip().startswith("{")
        if not self.is_json:
            self._separator = self._separator or separator_of(line)
            self.header = [squeeze(name) for name in self._split(line)]
            named = [name for name in self.header if name]
            match_names(named, named)
            self.decimal = self.decimal or ("." if self._separator == "," else None)

    def parse(self, line: str) -> dict[str, Any] | None:
        """The row on a line; None for the header again, or for a line of empty cells."""
        _checked(line)
        if self.header is None:
            return _json_row(line)
        cells = self._split(line)
        if not any(cells) or [squeeze(cell) for cell in cells] == self.header:
            return None
        if len(cells) < len(self.header) or any(cells[len(self.header) :]):
            raise InputError(f"It has {len(cells)} cells, but the header has {len(self.header)}.")
        self.decimal = self.decimal or shown_notation(cells).decimal
        if self.decimal != ".":
            cells = [self._with_point(cell) for cell in cells]
        return {name: cell for name, cell in zip(self.header, cells, strict=False) if name}

    def _split(self, line: str) -> list[str]:
        try:
            return next(split_lines([line], self._separator, strict=True))
        except csv.Error as error:
            raise InputError(f"Its quotes are not those of CSV ({error}).") from error

    def _with_point(self, cell: str) -> str:
        number = parse_number(cell, ",") if "," in cell or "." in cell else None
        if number is None or (self.decimal is None and "," not in cell):
            return cell
        if self.decimal is None:
            raise InputError(f"{cell!r} may hold a decimal comma or a thousands separator. Pass --decimal.")
        return repr(number)


def _checked(line: str) -> str:
    if len(line) > limits.MAX_LINE_LENGTH:
        raise InputError(f"It is longer than {limits.MAX_LINE_LENGTH:,} characters.")
    try:
        line.encode()
    except UnicodeEncodeError as error:
        raise InputError("It is not UTF-8 text. Name its encoding with --encoding.") from error
    return line


def _json_row(line: str) -> dict[str, Any]:
    try:
        row = json.loads(line)
        json.dumps(row, ensure_ascii=False).encode()  # An escape may stand for half a character.
    except (ValueError, RecursionError) as error:
        raise InputError(f"It is not JSON ({error}).") from error
    if not isinstance(row, dict):
        raise InputError('It is not a JSON object, such as {"column": 1}.')
    return dict(_flattened(row, ""))


def _flattened(row: dict[str, Any], prefix: str) -> Iterator[tuple[str, Any]]:
    for name, value in row.items():
        if isinstance(value, dict):
            yield from _flattened(value, f"{prefix}{name}.")
        else:
            yield prefix + name, json.dumps(value) if isinstance(value, list) else value
