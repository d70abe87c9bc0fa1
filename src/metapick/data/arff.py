"""Weka's ARFF, dense or sparse, as Arrow tables."""

import itertools
import re
from collections.abc import Iterator
from dataclasses import dataclass
from typing import TextIO

import pyarrow as pa
import pyarrow.compute as pc

from metapick.data.layout import check_names
from metapick.data.numerals import parse_number
from metapick.data.opening import lines_of
from metapick.errors import InputError

_QUOTED = r"'(?:[^'\\]|\\.)*+'" + r'|"(?:[^"\\]|\\.)*+"'
_ATTRIBUTE = re.compile(rf"@attribute\s+({_QUOTED}|[^\s{{]+)\s*(\{{.*\}}|\w+)(.*)", re.IGNORECASE)
_CELL = re.compile(rf"\s*+((?:\d+\s+)?(?:{_QUOTED})|[^,%]*+)\s*+(,|%.*|$)")
_ESCAPES = {"n": "\n", "t": "\t", "r": "\r"}
_TYPES = {"numeric": "number", "real": "number", "integer": "number", "string": "text", "date": "text"}
_BATCH_CELLS = 2**20


@dataclass
class _Attribute:
    name: str
    kind: str
    # What a sparse row means by leaving the attribute out.
    zero: str | None

    def array(self, cells: tuple[str | None, ...], lines: list[int]) -> pa.Array:
        text = pa.array(cells, pa.string())
        if self.kind != "number":
            return pc.dictionary_encode(text) if self.kind == "nominal" else text
        try:
            return text.cast(pa.float64())
        except pa.ArrowInvalid:
            numbers = [parse_number(cell) for cell in cells]
        if None in numbers:
            at = numbers.index(None)
            raise InputError(f"Line {lines[at]} has {cells[at]!r} for the numeric attribute {self.name!r}.")
        return pa.array(numbers, pa.float64())


class Arff:
    """Reads the attributes at once, and the rows a batch at a time."""

    def __init__(self, text: TextIO) -> None:
        stripped = ((number, line.strip()) for number, line in enumerate(lines_of(text), 1))
        self._lines = ((number, line) for number, line in stripped if line and line[0] != "%")
        self._attributes: list[_Attribute] = []
        self.dayfirst: bool | None = None
        for number, line in self._lines:
            if line.lower().startswith("@data") and self._attributes:
                break
            if not line.lower().startswith("@relation"):
                self._attributes.append(self._attribute(number, line))
        else:
            raise InputError("It has no @data line, so it is cut short or not an ARFF file.")
        self.names = [attribute.name for attribute in self._attributes]
        check_names(self.names)

    def _attribute(self, number: int, line: str) -> _Attribute:
        parts = _ATTRIBUTE.match(line)
        if not parts or not (parts[2][0] == "{" or parts[2].lower() in _TYPES):
            raise InputError(
                f"Line {number} should declare a numeric, nominal, string or date @attribute: {line[:60]!r}."
            )
        name = _unquote(parts[1]) or parts[1]
        if parts[2][0] == "{":
            return _Attribute(name, "nominal", _unquote(_split(parts[2][1:-1])[0]))
        if parts[2].lower() == "date" and (first := re.match(r"\W*([dM])", parts[3])):
            self.dayfirst = first[1] == "d"
        kind = _TYPES[parts[2].lower()]
        return _Attribute(name, kind, "0" if kind == "number" else None)

    def tables(self) -> Iterator[pa.Table]:
        """Yield at least one table."""
        size = _BATCH_CELLS // len(self.names)
        while True:
            batch = list(itertools.islice(self._lines, size))
            rows = [self._row(number, line) for number, line in batch]
            columns = zip(*rows, strict=True) if rows else [()] * len(self.names)
            lines = [number for number, _ in batch]
            arrays = [one.array(cells, lines) for one, cells in zip(self._attributes, columns, strict=True)]
            yield pa.table(arrays, self.names)
            if len(batch) < size:
                return

    def _row(self, number: int, line: str) -> list[str | None]:
        if line[0] != "{":
            cells = _split(line)
            if len(cells) != len(self.names):
                raise InputError(f"Line {number} has {len(cells)} values for {len(self.names)} attributes.")
            return [_unquote(cell) for cell in cells]
        row = [attribute.zero for attribute in self._attributes]
        try:
            for cell in filter(None, _split(line[1 : line.rindex("}")])):
                index, value = cell.split(None, 1)
                row[range(len(row)).index(int(index))] = _unquote(value)
        except ValueError:
            raise InputError(f"Line {number} is not a sparse row such as {{0 1.5, 3 yes}}.") from None
        return row


def _split(line: str) -> list[str]:
    if "'" not in line and '"' not in line:
        return [cell.strip() for cell in line.partition("%")[0].split(",")]
    cells, start = [], 0
    while parts := _CELL.match(line, start):
        cells.append(parts[1].strip())
        if parts[2] != ",":
            break
        start = parts.end()
    return cells or [line]


def _unquote(cell: str) -> str | None:
    if len(cell) > 1 and cell[0] == cell[-1] in "'\"":
        return re.sub(r"\\(.)", lambda escape: _ESCAPES.get(escape[1], escape[1]), cell[1:-1])
    return None if cell in ("?", "") else cell
