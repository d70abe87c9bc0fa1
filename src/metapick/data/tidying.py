"""Giving a file's columns of text their types, and one spelling to each label."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from metapick.data.cells import Cells, kind_of, missing_labels, notation_of, sample_of_distinct, spellings_of
from metapick.data.columns import Column, DateColumn, NumberColumn
from metapick.data.identifiers import labels_identify
from metapick.data.values import Notation, as_label, fold, is_number, parse_number, squeeze

_EXACT_INTEGERS = 2**53
_MOST_SPELLINGS = 50_000
_EITHER_WAY = r"^-?[1-9]\d{0,2}[.,]\d{3}$"


@dataclasses.dataclass
class _Unsettled:
    """Numbers or dates that wait for what the other columns show of the file's notation."""

    cells: Cells
    kind: str
    shown: Notation


class Tidier:
    """Types the batches of one file. What a batch shows of the notation and spellings holds for later ones.

    `known` has the columns of a schema by their names in the file; then all others are left as text.
    """

    def __init__(
        self, asked: Notation, separator: str | None, known: Mapping[str, Column] | None, at_fit: Notation
    ) -> None:
        self._asked, self._separator, self._known, self._at_fit = asked, separator, known, at_fit
        self._marks: set[str] = set()
        self._orders: set[bool] = set()
        self._spellings: dict[str, dict[str, str]] = {}
        self._rows = 0

    @property
    def notation(self) -> Notation:
        """What was asked for, or else what the whole file agrees on."""
        decimal = next(iter(self._marks)) if len(self._marks) == 1 else None
        dayfirst = next(iter(self._orders)) if len(self._orders) == 1 else None
        return self._asked.over(Notation(decimal, dayfirst))

    def tidy(self, table: pa.Table, typed: bool) -> pa.Table:
        """`typed` says that the format has types of its own, so that its text is meant as text."""
        names = table.column_names
        drafts = [self._draft(name, column, typed) for name, column in zip(names, table.columns, strict=True)]
        arrays = [
            self._settle(name, draft) if isinstance(draft, _Unsettled) else draft
            for name, draft in zip(names, drafts, strict=True)
        ]
        self._rows += len(table)
        return pa.table(arrays, names)

    def _draft(self, name: str, column: pa.ChunkedArray, typed: bool) -> Any:
        fitted = None if self._known is None else self._known.get(name)
        as_it_was = self._known is not None and not isinstance(fitted, NumberColumn | DateColumn)
        if pa.types.is_dictionary(column.type):
            return (
                column if self._known is not None or column.type.ordered else self._categories(name, column)
            )
        if not pa.types.is_string(column.type):
            if not typed and self._separator:
                self._marks.add(".")
            return _keep_typed(column, as_it_was, typed)
        if as_it_was:
            return column
        if (typed and fitted is None) or name in self._spellings:
            return self._labels(name, column, typed)
        plain = None if isinstance(fitted, DateColumn) else self._plain_numbers(column, fitted is None)
        if plain is None and not isinstance(fitted, NumberColumn):
            plain = _iso_dates(column)
        return self._unusual(name, column, fitted) if plain is None else plain

    def _plain_numbers(self, column: pa.ChunkedArray, mind_codes: bool) -> pa.ChunkedArray | None:
        """The quick way for a column in which Arrow can read every number."""
        head = [cell for cell in column.slice(0, 4).to_pylist() if cell]
        if any(parse_number(cell) is None for cell in head) or (mind_codes and _has_padding(column)):
            return None
        numbers = _cast(column, pa.int64()) if all(cell.lstrip("-").isdigit() for cell in head) else None
        if numbers is None:
            text = _blank_as_null(column)
            mark = "," if any("," in cell for cell in head) else "."
            if mark == "," and pc.any(pc.match_substring(text, ".")).as_py():
                return None
            numbers = _cast(pc.replace_substring(text, ",", ".") if mark == "," else text, pa.float64())
            if numbers is None or not self._is_decimal_mark(mark, text):
                return None
        elif not numbers.null_count:
            return numbers
        # Long identifiers would lose digits as floats.
        too_long = mind_codes and _EXACT_INTEGERS <= (pc.max(pc.abs(numbers)).as_py() or 0) < np.inf
        return column if too_long and pc.all(pc.ascii_is_decimal(_blank_as_null(column))).as_py() else numbers

    def _is_decimal_mark(self, mark: str, text: pa.ChunkedArray) -> bool:
        if self._asked.decimal or (mark == "." and self._separator == "," and "." in self._marks):
            return mark == (self._asked.decimal or ".")
        marked = text.filter(pc.match_substring(text, mark))
        if len(marked) and pc.all(pc.match_substring_regex(marked.slice(0, 1000), _EITHER_WAY)).as_py():
            return False
        self._marks.update(mark if len(marked) else "")
        return True

    def _unusual(self, name: str, column: pa.ChunkedArray, fitted: Column | None) -> Any:
        sample = sample_of_distinct(column)
        if fitted is None and sample is not None and kind_of(sample) == "label":
            return _blank_as_null(pc.utf8_trim_whitespace(column))
        cells = Cells.of(column)
        kind = kind_of(cells) if fitted is None else fitted.kind
        if kind == "empty":
            return pa.nulls(len(column), pa.float64())
        if kind in ("label", "boolean"):
            return self._respell(name, column, cells, typed=False)
        shown = notation_of(cells, kind)
        self._marks.update(shown.decimal or "")
        self._orders.update(() if shown.dayfirst is None else (shown.dayfirst,))
        return _Unsettled(cells, kind, shown)

    def _settle(self, name: str, draft: _Unsettled) -> pa.Array:
        cells, notation = draft.cells, self._asked.over(draft.shown).over(self.notation)
        fitted = None if self._known is None else self._known[name]
        if draft.kind == "date":
            own = fitted.dayfirst if isinstance(fitted, DateColumn) else None
            dayfirst = notation.over(Notation(None, own)).over(self._at_fit).dayfirst
            seconds = cells.parse(DateColumn(name, [], dayfirst).read, "a date", name, self._rows)
            micros = np.round(np.nan_to_num(seconds) * 1e6).astype(np.int64)
            return pa.array(micros, pa.timestamp("us"), mask=np.isnan(seconds))
        decimal = self._decimal_for(cells, self._asked.over(draft.shown))
        if draft.kind == "mostly number":
            # Whether the words are missing values or labels is for the schema or the target to say.
            parsed = [(value, parse_number(value, decimal)) for value in cells.values]
            texts = [
                value if number is None else None if np.isnan(number) else as_label(number)
                for value, number in parsed
            ]
            return _take(texts, cells)
        lenient = isinstance(fitted, NumberColumn) and fitted.lenient
        return pa.array(cells.parse(NumberColumn(name, decimal, lenient).read, "a number", name, self._rows))

    def _decimal_for(self, cells: Cells, own: Notation) -> str | None:
        """The decimal mark for numbers such as 1,234, or None if the user must say."""
        unclear = (value for value in cells.values if parse_number(value, None) is None and is_number(value))
        has_point = "." in next(unclear, ".") if own.decimal is None else False
        if own.decimal or (has_point and self._separator == ","):
            return own.decimal or "."
        if self.notation.decimal or self._separator == ",":
            return self.notation.decimal or "."
        if self._at_fit.decimal == ",":
            return ","
        return "." if has_point and (self._separator != ";" or self._at_fit.decimal) else None

    def _categories(self, name: str, column: pa.ChunkedArray) -> pa.ChunkedArray:
        if not pa.types.is_string(column.type.value_type):
            return column
        text = column.cast(pa.string())
        tidy = self._labels(name, text, typed=True)
        return column if tidy is text else pc.dictionary_encode(tidy)

    def _labels(self, name: str, column: pa.ChunkedArray, typed: bool) -> pa.ChunkedArray:
        if sample_of_distinct(column) is not None:
            return column
        return self._respell(name, column, Cells.of(column), typed)

    def _respell(self, name: str, column: pa.ChunkedArray, cells: Cells, typed: bool) -> Any:
        labels = [squeeze(value) for value in cells.values]
        missing = {""} if typed else missing_labels(labels)
        earlier = self._spellings.setdefault(name, {})
        # Identifiers that differ only in case are different identifiers.
        if len(labels) <= _MOST_SPELLINGS and not labels_identify(name, len(labels), len(column)):
            spellings = spellings_of(labels, cells.counts().tolist())
            if spellings is not None:
                labels = [earlier.get(fold(label), spellings[label]) for label in labels]
                if len(earlier) < _MOST_SPELLINGS:
                    earlier.update((fold(label), label) for label in labels)
        tidy = [None if label in missing else label for label in labels]
        return column if tidy == cells.values else _take(tidy, cells)


def _keep_typed(column: pa.ChunkedArray, as_it_was: bool, typed: bool) -> pa.ChunkedArray:
    if as_it_was:
        # With nulls, pandas would turn whole numbers into floats.
        as_text = not typed or (pa.types.is_integer(column.type) and column.null_count)
        if as_text and not typed:
            return pa.array([as_label(value) for value in column.to_pylist()], pa.string())
        return column.cast(pa.string()) if as_text else column
    if pa.types.is_decimal(column.type) or pa.types.is_null(column.type):
        return column.cast(pa.float64())
    return column


def _take(texts: list[Any], cells: Cells) -> pa.Array:
    return pa.array(texts, pa.large_string()).take(pa.array(cells.codes, mask=cells.codes < 0))


def _cast(column: pa.ChunkedArray, to: pa.DataType) -> pa.ChunkedArray | None:
    try:
        # A failing cast reads on to the end of its chunk, so try a few cells first.
        column.slice(0, 64).cast(to)
        return column.cast(to)
    except pa.ArrowInvalid:
        return None


def _blank_as_null(column: pa.ChunkedArray) -> pa.ChunkedArray:
    blank = pc.equal(column, "")
    return pc.if_else(blank, pa.scalar(None, column.type), column) if pc.any(blank).as_py() else column


def _has_padding(column: pa.ChunkedArray) -> bool:
    """Whether a cell starts with 0 and goes on with no decimal mark, as 007 and 0x1F do."""
    for chunk in column.chunks:
        _, offsets, data = chunk.buffers()
        if not len(chunk) or not data:
            continue
        bounds = np.frombuffer(offsets, np.int32, len(chunk) + 1, chunk.offset * 4)
        text = np.frombuffer(data, np.uint8)
        starts = bounds[:-1][np.diff(bounds) > 1]
        if (text[starts[text[starts] == ord("0")] + 1] >= ord("0")).any():
            return True
    return False


def _iso_dates(column: pa.ChunkedArray) -> pa.ChunkedArray | None:
    if not any(cell and cell[:4].isdigit() and cell[4:5] == "-" for cell in column.slice(0, 4).to_pylist()):
        return None
    text = _blank_as_null(column)
    dates = _cast(text, pa.timestamp("us"))
    if dates is None and (zoned := _cast(text, pa.timestamp("us", "UTC"))) is not None:
        return zoned.cast(pa.timestamp("us"))
    return dates
