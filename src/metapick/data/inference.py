"""Choosing the kind of each column from its training rows."""

import math
from collections import Counter
from collections.abc import Collection
from itertools import chain, compress

import numpy as np
import pandas as pd

from metapick.data.cells import Cells, decimal_of, kind_of, notation_of, sample_of_distinct, spellings_of
from metapick.data.columns import (
    BooleanColumn,
    CategoryColumn,
    Column,
    DateColumn,
    IdentifierColumn,
    NumberColumn,
    TextColumn,
)
from metapick.data.identifiers import (
    counts_days,
    labels_identify,
    may_identify,
    named_as_date,
    named_as_identifier,
    numbers_identify,
)
from metapick.data.notation import Notation
from metapick.data.numerals import parse_number
from metapick.data.threads import map_by_size
from metapick.data.values import as_label
from metapick.errors import InputError, listing

_MOST_CATEGORIES = 50_000
_HEAD_ROWS = 32


def infer_columns(
    frame: pd.DataFrame, names: list[str], notation: Notation, keep: Collection[str], named: bool
) -> tuple[list[Column], list[str]]:
    """Return a `Column` for each of the frame's, and notes on what was decided."""
    kinds = [dtype.kind for dtype in frame.dtypes]
    if "c" in kinds:
        raise InputError(f"Complex data not supported: split column {names[kinds.index('c')]!r} in two.")
    numeric = [at for at, kind in enumerate(kinds) if kind in "iuf"]
    suspects: set[int] = set()
    if named and numeric:
        head = frame.iloc[:: len(frame) // _HEAD_ROWS + 1].iloc[:, numeric].to_numpy(float, na_value=np.nan)
        suspects = set(np.compress(may_identify(head), numeric).tolist())
    notes: list[list[str]] = [[] for _ in names]

    def infer(at: int, name: str, kind: str) -> Column:
        if kind == "b":
            return BooleanColumn(name)
        if kind not in "iuf":
            return _infer(name, frame.iloc[:, at], notation, name in keep, named, notes[at])
        if named and named_as_date(name) and counts_days(_floats(frame, at)):
            notes[at].append(f"{name!r} is read as dates, from a spreadsheet's count of days.")
            return DateColumn.fit(name, frame.iloc[:, at], notation)
        if at in suspects and name not in keep:
            return _unless_identifier(NumberColumn(name), _floats(frame, at))
        return NumberColumn(name)

    columns = map_by_size(len(frame), infer, range(len(names)), names, kinds)
    return columns, list(chain.from_iterable(notes))


def _floats(frame: pd.DataFrame, at: int) -> np.ndarray:
    return frame.iloc[:, at].to_numpy(float, na_value=np.nan)


def _unless_identifier(column: Column, numbers: np.ndarray) -> Column:
    return IdentifierColumn(column.name) if numbers_identify(column.name, numbers) else column


def _infer(
    name: str, series: pd.Series, notation: Notation, keep: bool, named: bool, notes: list[str]
) -> Column:
    if series.dtype.kind == "M":
        return DateColumn.fit(name, series, notation)
    if series.dtype.kind == "m":
        return NumberColumn(name, duration=True)
    declared = isinstance(series.dtype, pd.CategoricalDtype)
    if declared and series.dtype.ordered:
        return CategoryColumn(name, [as_label(label) for label in series.dtype.categories], ordered=True)
    cells = (None if keep else sample_of_distinct(series)) or Cells.of(series)
    kind = kind_of(cells)
    if declared and cells.values and kind not in ("boolean", "date"):
        kind = "label"
    if kind == "empty":
        notes.append(f"{name!r} has no values.")
        return NumberColumn(name, lenient=True)
    if kind == "boolean":
        return BooleanColumn(name)
    if kind == "label":
        return _infer_labels(name, cells, len(series), keep, notes)
    if kind == "date":
        return DateColumn.fit(name, series, notation_of(cells, kind).over(notation))
    column = NumberColumn(name, decimal_of(cells, notation, name), lenient=kind == "mostly number")
    if column.lenient:
        stray = [parse_number(value, column.decimal) is None for value in cells.values]
        words, rows = sorted(map(str, compress(cells.values, stray))), cells.counts()[stray].sum()
        notes.append(
            f"{name!r} is read as numbers, with {listing(words, 3)} as missing in {rows:,} of {len(series):,} rows."
        )
    if keep or not named:
        return column
    return _unless_identifier(column, cells.parse(column.read, column.expected, name))


def _infer_labels(name: str, cells: Cells, length: int, keep: bool, notes: list[str]) -> Column:
    counts = _rows_per_label(cells)
    rows = sum(counts.values())
    phrases = sum(" " in label or (len(label) > 8 and label[0] >= "\u3040") for label in counts)
    varied = len(counts) >= 20 and (len(counts) * 2 > rows or _mean_words(counts) >= 5)
    if varied and phrases * 2 > len(counts) and not named_as_identifier(name):
        text = TextColumn.fit(name, list(counts), length)
        if text.vocabulary:
            return text
    if not keep and labels_identify(name, len(counts), rows):
        return IdentifierColumn(name)
    if len(counts) > _MOST_CATEGORIES:
        notes.append(f"{name!r} keeps its {_MOST_CATEGORIES:,} commonest categories; the rest are missing.")
    commonest = sorted(counts, key=lambda label: (-counts[label], label.casefold()))[:_MOST_CATEGORIES]
    return CategoryColumn(name, sorted(commonest, key=_natural_order))


def _rows_per_label(cells: Cells) -> Counter[str]:
    labels, counts = [as_label(value) for value in cells.values], cells.counts().tolist()
    spellings = spellings_of(labels, counts) or {}
    rows: Counter[str] = Counter()
    for label, count in zip(labels, counts, strict=True):
        rows[spellings.get(label, label)] += count
    rows.pop("", None)
    return rows


def _mean_words(labels: Collection[str]) -> float:
    return 1 + sum(label.count(" ") for label in labels) / len(labels)


def _natural_order(label: str) -> tuple[float, str, str]:
    number = parse_number(label)
    return (math.inf if number is None or math.isnan(number) else number), label.casefold(), label
