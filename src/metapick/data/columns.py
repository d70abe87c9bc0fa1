"""The kinds of column, and how each turns its cells into numeric features."""

import itertools
import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, ClassVar

import numpy as np
import pandas as pd
import pyarrow as pa

from metapick.data.archive import stored
from metapick.data.cells import Cells, LabelIndex, wrong_value
from metapick.data.dates import parse_date, seconds_since_1970
from metapick.data.notation import Notation
from metapick.data.numerals import is_number, parse_number
from metapick.data.values import as_label, parse_boolean

_CALENDAR = ("time", "month", "day", "weekday", "hour")
_WORD = re.compile(r"[\u3040-\u30ff\u4e00-\u9fff]|[^\W_\u3040-\u30ff\u4e00-\u9fff]+")
_ASCII_WORDS = "".join(letter.lower() if letter.isalnum() else " " for letter in map(chr, range(128)))
_SPREADSHEET_DAYS_TO_1970 = 25_569
_FEWEST_WORDS, _MOST_WORDS, _TEXT_CELLS = 32, 256, 2**25
_MOST_TEXTS = 10_000


@dataclass
class Column:
    """One input column. A subclass says how one cell is read, and may add a faster way for typed data."""

    name: str
    kind: ClassVar[str]
    expected: ClassVar[str] = ""

    @property
    def feature_names(self) -> list[str]:
        return [self.name]

    @property
    def levels(self) -> int:
        """The number of categories, or 0 if the features are numeric."""
        return 0

    def read(self, value: Any) -> float | None:
        """The cell as a number: NaN if it is missing, None if it does not belong here."""
        raise NotImplementedError

    def encode_one(self, value: Any) -> Sequence[float]:
        number = self.read(value)
        if number is None:
            raise wrong_value(self.name, value, self.expected)
        return (number,)

    def encode(self, column: pd.Series, offset: int = 0) -> np.ndarray:
        """A row of features for each cell. Messages count `offset` rows before the first."""
        return Cells.of(column).parse(self.read, self.expected, self.name, offset)[:, None]


@stored("column.identifier")
@dataclass
class IdentifierColumn(Column):
    kind = "identifier"

    @property
    def feature_names(self) -> list[str]:
        return []


@stored("column.number")
@dataclass
class NumberColumn(Column):
    """`lenient` reads other text as missing. It is set if training had such text, or no value at all."""

    decimal: str | None = "."
    lenient: bool = False
    duration: bool = False  # It came as durations, which are read as seconds
    kind = "number"
    expected = "a number"

    def read(self, value: Any) -> float | None:
        number = parse_number(value, self.decimal)
        if number is not None or is_number(value):
            return number
        number = parse_boolean(value, short=False)
        return math.nan if number is None and self.lenient else number


@stored("column.boolean")
@dataclass
class BooleanColumn(Column):
    kind = "boolean"
    expected = "true or false"

    def read(self, value: Any) -> float | None:
        # A third answer, such as "maybe", is like a category that training never saw.
        flag = parse_boolean(value)
        return math.nan if flag is None else flag


@stored("column.category")
@dataclass
class CategoryColumn(Column):
    """A code is a position in `categories`. Ordered categories give a numeric feature: their rank."""

    categories: list[str]
    ordered: bool = False
    kind = "category"

    @property
    def levels(self) -> int:
        return 0 if self.ordered else len(self.categories)

    @cached_property
    def _index(self) -> LabelIndex:
        return LabelIndex(self.categories)

    def read(self, value: Any) -> float:
        code = self._index.find(value)
        return math.nan if code is None else code


@stored("column.date")
@dataclass
class DateColumn(Column):
    """Days since 1970, and those of the calendar's parts that varied in training."""

    parts: list[str]
    dayfirst: bool | None = None
    kind = "date"
    expected = "a date"

    @classmethod
    def fit(cls, name: str, column: pd.Series, notation: Notation) -> DateColumn:
        parts = {"time"}
        # In a long column, a sample mostly shows what varies; only the other parts need every row.
        for rows in (column.iloc[:: len(column) // 1000 + 1], column):
            if open_parts := [part for part in _CALENDAR if part not in parts]:
                features = cls(name, open_parts, notation.dayfirst).encode(rows)
                parts.update(
                    itertools.compress(open_parts, np.fmax.reduce(features) > np.fmin.reduce(features))
                )
        return cls(name, [part for part in _CALENDAR if part in parts], notation.dayfirst)

    @property
    def feature_names(self) -> list[str]:
        return [f"{self.name} ({part})" for part in self.parts]

    def read(self, value: Any) -> float | None:
        seconds = parse_date(value, self.dayfirst)
        # A spreadsheet that has lost a date's format shows its count of days.
        if seconds is None and 10_000 <= (days := parse_number(value) or 0) < 100_000:
            return round((days - _SPREADSHEET_DAYS_TO_1970) * 86400)
        return seconds

    def encode_one(self, value: Any) -> Sequence[float]:
        return self._features(np.array(super().encode_one(value), dtype=float))[0].tolist()

    def encode(self, column: pd.Series, offset: int = 0) -> np.ndarray:
        if column.dtype.kind != "M":
            return self._features(super().encode(column, offset)[:, 0])
        if isinstance(column.dtype, pd.ArrowDtype):
            moments = pa.array(column).cast(pa.timestamp("us"), safe=False).to_numpy(zero_copy_only=False)
        else:
            moments = column.to_numpy("M8[us]")
        return self._features(seconds_since_1970(moments))

    def _features(self, seconds: np.ndarray) -> np.ndarray:
        missing = np.isnan(seconds)
        time = seconds / 86400
        days = np.floor(np.where(missing, 0, time)).astype(np.int64)
        features = np.empty((len(self.parts), len(seconds)))
        for feature, part in zip(features, self.parts, strict=True):
            if part == "time":
                feature[:] = time
            elif part == "hour":
                feature[:] = np.round(seconds - days * 86400, 3) / 3600
            else:
                feature[:] = _calendar_part(part, days)
        if missing.any():
            features[:, missing] = np.nan
        return features.T


def _calendar_part(part: str, days: np.ndarray) -> np.ndarray:
    if len(days) > 1000 and np.ptp(days) < len(days) // 2:  # look each day up only once
        first = days.min()
        return _calendar_part(part, np.arange(first, days.max() + 1))[days - first]
    if part == "weekday":
        return (days + 3) % 7
    months = days.view("M8[D]").astype("M8[M]")
    return (
        months.view(np.int64) % 12 + 1
        if part == "month"
        else days - months.astype("M8[D]").view(np.int64) + 1
    )


@stored("column.text")
@dataclass
class TextColumn(Column):
    """The number of words in a cell, and whether it has each word of the vocabulary."""

    vocabulary: list[str]
    kind = "text"

    @classmethod
    def fit(cls, name: str, texts: list[str], rows: int) -> TextColumn:
        sample = sorted(texts)[:: len(texts) // _MOST_TEXTS + 1]
        counts = Counter(word for text in sample for word in set(_words(text)))
        # The words that split the texts most evenly can say the most.
        shared = [word for word, count in counts.items() if 1 < count < len(sample)]
        shared.sort(key=lambda word: (abs(2 * counts[word] - len(sample)), word))
        return cls(name, shared[: min(max(_TEXT_CELLS // rows, _FEWEST_WORDS), _MOST_WORDS)])

    @property
    def feature_names(self) -> list[str]:
        return [f"{self.name} (words)", *(f"{self.name} (has {word})" for word in self.vocabulary)]

    @cached_property
    def _places(self) -> dict[str, int]:
        return {word: at for at, word in enumerate(self.vocabulary, 1)}

    def encode_one(self, value: Any) -> Sequence[float]:
        return self._features([value])[0].tolist()

    def encode(self, column: pd.Series, offset: int = 0) -> np.ndarray:
        cells = Cells.of(column)
        return self._features([*cells.values, None])[cells.codes]

    def _features(self, values: list[Any]) -> np.ndarray:
        width, places = len(self.vocabulary) + 1, self._places
        lengths: list[float] = []
        present: list[int] = []
        for start, value in zip(itertools.count(0, width), values):
            words = _words(as_label(value))
            lengths.append(len(words) or math.nan)
            present.extend([start + places[word] for word in words if word in places])
        features = np.zeros((len(values), width), np.float32)
        features.put(present, 1)
        features[:, 0] = lengths
        return features


def _words(text: str) -> list[str]:
    return text.translate(_ASCII_WORDS).split() if text.isascii() else _WORD.findall(text.casefold())
