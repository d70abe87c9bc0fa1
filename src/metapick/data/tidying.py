"""Giving a file's columns of text their types, and one spelling to each label."""

import dataclasses
from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from metapick.data.casting import cast_dates, cast_numbers, has_padding, split_moments, trimmed
from metapick.data.cells import Cells, kind_of, missing_labels, notation_of, sample_of_distinct, spellings_of
from metapick.data.columns import Column, DateColumn, NumberColumn
from metapick.data.identifiers import labels_identify
from metapick.data.notation import Notation
from metapick.data.numerals import is_number, parse_number
from metapick.data.threads import map_by_size
from metapick.data.values import as_label, fold, is_missing, squeeze

_EXACT_INTEGERS = 2**53
_MOST_SPELLINGS = 50_000


@dataclasses.dataclass
class _Unsettled:
    """Numbers or dates that wait for what the other columns show of the file's notation."""

    cells: Cells
    kind: str
    shown: Notation
    seconds_into_day: np.ndarray | float = 0.0  # Of dates whose cells hold only the day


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
        drafts = map_by_size(len(table), self._draft, names, table.columns, [typed] * len(names))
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
        quick = None if isinstance(fitted, DateColumn) else self._numbers(column, mind_codes=fitted is None)
        if quick is None and not isinstance(fitted, NumberColumn):
            quick = cast_dates(column)
        return self._unusual(name, column, fitted) if quick is None else quick

    def _numbers(self, column: pa.ChunkedArray, mind_codes: bool) -> pa.ChunkedArray | None:
        cast = cast_numbers(column, self._asked.decimal)
        if cast is None or (mind_codes and has_padding(column)):
            return None
        numbers, shown = cast
        self._marks.update(shown or "")
        # Long identifiers would lose digits as floats.
        as_floats = numbers.null_count or pa.types.is_floating(numbers.type)
        if mind_codes and as_floats and not shown and (pc.max(numbers).as_py() or 0) >= _EXACT_INTEGERS:
            return trimmed(column)
        return numbers

    def _unusual(self, name: str, column: pa.ChunkedArray, fitted: Column | None) -> Any:
        moments = None if isinstance(fitted, NumberColumn) else split_moments(column)
        if not moments and fitted is None and sample_of_distinct(column):
            return trimmed(column)
        cells, seconds_into_day = moments or (Cells.of(column), 0.0)
        kind = kind_of(cells) if fitted is None else fitted.kind
        if kind == "empty":
            return pa.nulls(len(column), pa.float64())
        if kind in ("label", "boolean"):
            return self._respell(name, column, cells, typed=False)
        shown = notation_of(cells, kind)
        self._marks.update(shown.decimal or "")
        self._orders.update(() if shown.dayfirst is None else (shown.dayfirst,))
        return _Unsettled(cells, kind, shown, seconds_into_day)

    def _settle(self, name: str, draft: _Unsettled) -> pa.Array:
        cells, notation = draft.cells, self._asked.over(draft.shown).over(self.notation)
        fitted = None if self._known is None else self._known[name]
        if draft.kind == "date":
            own = fitted.dayfirst if isinstance(fitted, DateColumn) else None
            dayfirst = notation.over(Notation(None, own)).over(self._at_fit).dayfirst
            seconds = cells.parse(DateColumn(name, [], dayfirst).read, "a date", name, self._rows)
            micros = np.round((np.nan_to_num(seconds) + draft.seconds_into_day) * 1e6).astype(np.int64)
            return pa.array(micros, pa.timestamp("us"), mask=np.isnan(seconds))
        decimal = self._decimal_for(cells, self._asked.over(draft.shown))
        if draft.kind == "mostly number":
            # Whether the words are missing values or labels is for the schema or the target to say.
            return _take([_spelled_clearly(name, value, decimal) for value in cells.values], cells)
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


def _keep_typed(column: pa.ChunkedArray, as_it_was: bool, typed: bool) -> Any:
    if as_it_was and not typed:
        return pa.array([as_label(value) for value in column.to_pylist()], pa.string())
    if as_it_was:
        # With nulls, pandas would turn whole numbers into floats.
        return column.cast(pa.string()) if pa.types.is_integer(column.type) and column.null_count else column
    if pa.types.is_decimal(column.type) or pa.types.is_null(column.type):
        return column.cast(pa.float64())
    return column


def _spelled_clearly(name: str, text: str, decimal: str | None) -> str | None:
    """A cell in a form that reads the same whatever the decimal mark."""
    if is_missing(text):
        return None
    if parse_number(text, None) is not None or not is_number(text):
        return squeeze(text)
    (number,) = NumberColumn(name, decimal).encode_one(text)
    return f"{number}0"


def _take(texts: list[Any], cells: Cells) -> pa.Array:
    return pa.array(texts, pa.large_string()).take(pa.array(cells.codes, mask=cells.codes < 0))
