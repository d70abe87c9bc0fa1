"""Encodings for rows that keep coming: columns, categories and classes are added when they first appear."""

import math
import warnings
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np

from metapick.data.archive import stored
from metapick.data.batch import Batch
from metapick.data.cells import Cells, decimal_of, kind_of, notation_of, wrong_value
from metapick.data.columns import Column, DateColumn, NumberColumn
from metapick.data.dates import seconds_since_1970
from metapick.data.frames import find_positions, match_names
from metapick.data.identifiers import counts_days, named_as_date
from metapick.data.notation import Notation, shown_notation
from metapick.data.target import Target
from metapick.data.values import EMPTY_MARKERS, as_label, is_missing
from metapick.errors import InputError, MetapickWarning, listing

MOST_COLUMNS, MOST_CATEGORIES, MOST_CLASSES = 2000, 1000, 100


@stored("column.growing")
@dataclass
class GrowingColumn(Column):
    """Categories, coded in order of first appearance. Letter case and stray spaces do not count."""

    categories: list[str] = field(default_factory=list)
    kind = "category"

    @property
    def levels(self) -> int:
        return max(len(self.categories), 1)

    @cached_property
    def _codes(self) -> dict[str, float]:
        return {label.casefold(): code for code, label in enumerate(self.categories)}

    @cached_property
    def _as_written(self) -> dict[str, float]:
        return {}

    def read(self, value: Any) -> float:
        if type(value) is str and value in self._as_written:
            return self._as_written[value]
        label = as_label(value)
        key = label.casefold()
        if key not in self._codes:
            if key in EMPTY_MARKERS or len(self.categories) >= MOST_CATEGORIES:
                return math.nan
            self._codes[key] = len(self.categories)
            self.categories.append(label)
        if label == self.categories[int(self._codes[key])]:
            self._as_written[label] = self._codes[key]
        return self._codes[key]


@stored("growing-encoder")
@dataclass
class GrowingEncoder:
    """Turns rows into floats: numbers as they are, dates as seconds, categories as codes.

    A column takes its kind from the first rows that give it a value. One that is absent is missing.
    """

    columns: list[Column] = field(default_factory=list)
    notation: Notation = field(default_factory=Notation)

    @property
    def names(self) -> list[str]:
        return [column.name for column in self.columns]

    @property
    def levels(self) -> np.ndarray:
        """For each column, its number of categories, or 0 if it is numeric."""
        return np.array([column.levels for column in self.columns], np.int64)

    @property
    def dayfirst(self) -> bool | None:
        """As was asked for, or else as the dates so far have shown."""
        shown = (column.dayfirst for column in self.columns if isinstance(column, DateColumn))
        return next((order for order in (self.notation.dayfirst, *shown) if order is not None), None)

    def column(self, name: str) -> Column:
        return self.columns[find_positions(self.names, [name], "X")[0]]

    def declare(self, batch: Batch) -> None:
        """Decide the kinds of new columns from all of these rows, as reading a file does."""
        self.columns, _ = self._place(batch)

    def encode(self, batch: Batch) -> np.ndarray:
        """If a cell cannot be read, the encoder stays as it was."""
        columns, places = self._place(batch)
        X = np.full((batch.size, len(columns)), np.nan)
        # Categories come last: they cannot fail, and reading them adds to them.
        for at, values in sorted(places, key=lambda place: columns[place[0]].kind == "category"):
            X[:, at] = _read(columns[at], values)
        X[np.isinf(X)] = np.nan
        self.columns = columns
        return X

    def _place(self, batch: Batch) -> tuple[list[Column], list[tuple[int, np.ndarray]]]:
        columns, known = list(self.columns), self.names
        names = batch.names if batch.names is not None else self._name_by_position(len(batch.arrays))
        if names == known:
            found = dict(enumerate(range(len(names))))
        else:
            match_names(names, names)
            matched = match_names(names, known)
            found = {matched[name]: at for at, name in enumerate(known) if name in matched}
        places = []
        for source, (name, values) in enumerate(zip(names, batch.arrays, strict=True)):
            at = found.get(source, len(columns))
            if at >= MOST_COLUMNS:
                message = f"A stream uses its first {MOST_COLUMNS:,} columns, and ignores the others."
                warnings.warn(message, MetapickWarning, stacklevel=2)
                continue
            if at == len(columns):
                columns.append(_EmptyColumn(name))
            if isinstance(columns[at], _EmptyColumn):
                notation = batch.notation.over(self.notation)
                columns[at] = _decide(columns[at].name, values, name in batch.declared, notation)
            elif isinstance(dated := columns[at], DateColumn) and dated.dayfirst is None:
                columns[at] = _with_day_order(dated, values, self.notation)
            places.append((at, values))
        return columns, places

    def _name_by_position(self, width: int) -> list[str]:
        if self.columns and width != len(self.columns):
            raise InputError(
                f"X has {width} unnamed columns, but the stream has {len(self.columns)}: "
                f"{listing(self.names)}. Name the columns if they come and go."
            )
        return self.names or [f"x{at}" for at in range(width)]


@stored("column.empty")
@dataclass
class _EmptyColumn(Column):
    kind = "empty"

    def read(self, value: Any) -> float:
        return math.nan


def _decide(name: str, values: np.ndarray, declared: bool, notation: Notation) -> Column:
    if declared:
        return GrowingColumn(name)
    if values.dtype.kind == "M" or (
        values.dtype.kind in "iuf" and named_as_date(name) and counts_days(values.astype(float))
    ):
        return DateColumn(name, [], notation.dayfirst)
    if values.dtype.kind in "biuf" and not np.isnan(values).all():
        return NumberColumn(name, notation.decimal or ".")
    cells = Cells.of(values)
    kind = kind_of(cells)
    if kind == "empty":
        return _EmptyColumn(name)
    if kind == "label" or (kind == "boolean" and any(isinstance(value, str) for value in cells.sample())):
        return GrowingColumn(name)
    if kind == "date":
        return DateColumn(name, [], notation_of(cells, kind).over(notation).dayfirst)
    return NumberColumn(name, decimal_of(cells, notation, name), lenient=kind == "mostly number")


def _with_day_order(column: DateColumn, values: np.ndarray, notation: Notation) -> DateColumn:
    """The first date that reads only one way settles the column."""
    dayfirst = notation.over(shown_notation(values) if values.dtype == object else notation).dayfirst
    return column if dayfirst is None else replace(column, dayfirst=dayfirst)


def _read(column: Column, values: np.ndarray) -> Any:
    if column.kind == "number" and values.dtype.kind in "biuf":
        return values
    if column.kind == "date" and values.dtype.kind == "M":
        return seconds_since_1970(values)
    numbers = [column.read(value) for value in values]
    if None in numbers:
        raise wrong_value(column.name, values[numbers.index(None)], column.expected)
    return numbers


def with_classes(target: Target, y: Any) -> Target:
    """`target`, with the classes of `y` that it lacks added at the end."""
    if target.classes is None:
        return target
    labels = np.asarray(y, dtype=object).ravel()
    for label in Cells.of(labels).values:
        if target.code_of(label) is None and label not in (math.inf, -math.inf) and as_label(label):
            classes = [*target.classes, label.item() if isinstance(label, np.generic) else label]
            if len(classes) > MOST_CLASSES:
                raise InputError(
                    f"The label {label!r} would be class number {len(classes)}; a stream takes "
                    f"{MOST_CLASSES}. Check that it is the right column, or choose regression."
                )
            target = replace(target, classes=np.fromiter(classes, object))
    return target


def lacks_label(value: Any, classifies: bool) -> bool:
    """Whether a cell of a feed's target column is empty. Among numbers, `NA` and `-` are too."""
    return as_label(value).casefold() in EMPTY_MARKERS if classifies else is_missing(value)
