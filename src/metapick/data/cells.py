"""What a whole column of cells holds. Each distinct value is parsed once."""

import math
import re
from collections import Counter
from collections.abc import Callable, Collection, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from metapick.data.dates import parse_date
from metapick.data.notation import Notation, shown_notation
from metapick.data.numerals import is_number, parse_number
from metapick.data.values import EMPTY_MARKERS, as_label, fold, is_missing, is_padded, parse_boolean
from metapick.errors import InputError

Parser = Callable[[Any], float | None]

_SAMPLE = 300
_LONG_SAMPLE, _RUN = 50_000, 1000
_EURO_THOUSANDS = re.compile(r"[1-9]\d*\.\d{3}\s*(€|EUR)")
_SHORT_CODE = re.compile(r"[A-Z]{2,5}")
# Numbers with a few words among them ("unknown", a typing slip) are still numbers.
_FEWEST_NUMBERS = 10
_STRAY_SHARE = 0.05


@dataclass
class Cells:
    """A column as its distinct values, and the index of each row's value (-1 for a null)."""

    values: list[Any]
    codes: np.ndarray

    @classmethod
    def of(cls, column: Any) -> Cells:
        if isinstance(column, pa.ChunkedArray):
            encoded = column.dictionary_encode().combine_chunks()
            return cls(encoded.dictionary.to_pylist(), encoded.indices.fill_null(-1).to_numpy())
        try:
            codes, values = pd.factorize(column)
        except TypeError, NotImplementedError:  # lists or dicts in the cells
            return cls.of(pd.Series(column, dtype=object).map(_hashable))
        # As Python values, float32 would gain digits and nanosecond dates would become integers.
        as_numpy = isinstance(values.dtype, np.dtype) and values.dtype.kind in "fmM"
        return cls(list(np.asarray(values)) if as_numpy else values.tolist(), codes)

    def counts(self) -> np.ndarray:
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def spread(self, results: Iterable[Any], null: Any = math.nan, dtype: Any = float) -> np.ndarray:
        """Give each row the result of its distinct value."""
        return np.array([*results, null], dtype=dtype)[self.codes]

    def sample(self) -> list[Any]:
        """Some of the values that are not missing, from all over the column."""
        return [value for value in self.values[:: len(self.values) // _SAMPLE + 1] if not is_missing(value)]

    def first_row(self, index: int) -> int:
        """The first row that holds a value, counted from 1."""
        return int(np.argmax(self.codes == index)) + 1

    def parse(self, parser: Parser, what: str, name: str, offset: int = 0) -> np.ndarray:
        """Parse every row, or name the first one that is not `what`."""
        results = [parser(value) for value in self.values]
        if None in results:
            at = results.index(None)
            raise wrong_value(name, self.values[at], what, offset + self.first_row(at))
        return self.spread(results)


def _hashable(value: Any) -> Any:
    return value if pd.api.types.is_scalar(value) else str(value)


def wrong_value(name: str, value: Any, what: str, row: int | None = None) -> InputError:
    place = f"Column {name!r}" if row is None else f"Row {row} of column {name!r}"
    shown = f"{str(value)[:60]!r}"
    if what == "a date" and parse_date(value, True) is not None and parse_date(value, False) is not None:
        return InputError(
            f"{place} holds {shown}, which may have the day or the month first. "
            "Pass --dayfirst or --monthfirst, or in Python convert the column with pandas.to_datetime."
        )
    if what == "a number" and is_number(value):
        return InputError(
            f"{place} holds {shown}, where the mark may set off decimals or thousands. "
            "Name the decimal mark with --decimal ',' or --decimal '.'."
        )
    return InputError(f"{place} holds {shown}, which is not {what}. Correct it or leave the cell empty.")


def kind_of(cells: Cells) -> str:
    """One of "empty", "boolean", "number", "mostly number", "date" and "label"."""
    sample = cells.sample()
    if not sample and all(map(is_missing, cells.values)):
        return "empty"
    if all(parse_boolean(value, short=False) is not None for value in cells.values):
        return "boolean"
    if sum(map(_is_number, sample)) * 2 >= len(sample):
        return _kind_of_numbers(cells)
    return "date" if sum(map(_is_date, sample)) > (1 - _STRAY_SHARE) * len(sample) else "label"


def _kind_of_numbers(cells: Cells) -> str:
    if any(map(is_padded, cells.values)):
        return "label"
    stray = np.array([not _is_number(value) for value in cells.values])
    if not stray.any():
        return "number"
    counts = cells.counts()
    few = stray.sum() <= 2 or counts[stray].sum() <= _STRAY_SHARE * counts.sum()
    return "mostly number" if few and (~stray).sum() >= _FEWEST_NUMBERS else "label"


def _is_number(value: Any) -> bool:
    return parse_number(value) is not None


def _is_date(value: Any) -> bool:
    return parse_date(value, True) is not None or parse_date(value, False) is not None


def notation_of(cells: Cells, kind: str) -> Notation:
    """The notation that a column of numbers or dates proves. All is read only if a sample leaves doubt."""
    parse: Callable[[Any, Any], float | None] = parse_date if kind == "date" else parse_number
    sample = cells.sample()
    shown = shown_notation(sample)
    if shown == Notation() and any(parse(value, None) is None for value in cells.values):
        shown = shown_notation(cells.values)
    return Notation(dayfirst=shown.dayfirst) if kind == "date" else Notation(shown.decimal)


def decimal_of(cells: Cells, known: Notation, name: str) -> str:
    """The decimal mark of numbers that are given as text. Where nothing shows it, Python's own."""
    decimal = notation_of(cells, "number").over(known).decimal
    if decimal is None and (
        unclear := [value for value in cells.sample() if _EURO_THOUSANDS.search(str(value))]
    ):
        raise InputError(
            f"Column {name!r} holds {unclear[0]!r}, where the point may set off decimals or thousands. "
            "Convert it to numbers, or read the file with metapick.read_table."
        )
    return decimal or "."


def sample_of_distinct(column: pd.Series | pa.ChunkedArray) -> Cells | None:
    """A sample of a long column of labels that hardly ever repeat; None for any other column."""
    if len(column) < 4 * _LONG_SAMPLE:
        return None
    # Whole runs of rows, so that repeats show whether they stand together or far apart.
    starts = np.linspace(0, len(column) - _RUN, _LONG_SAMPLE // _RUN).astype(int)
    if isinstance(column, pd.Series):
        cells = Cells.of(pd.concat([column.iloc[at : at + _RUN] for at in starts]))
    else:
        cells = Cells.of(pa.chunked_array([part for at in starts for part in column.slice(at, _RUN).chunks]))
    return cells if len(cells.values) >= 0.995 * _LONG_SAMPLE and kind_of(cells) == "label" else None


def missing_labels(labels: Collection[str]) -> set[str]:
    """The labels in a file that stand for no value. `NA` is a label among codes such as US and EMEA."""
    markers = {label for label in labels if is_missing(label)}
    others = [label for label in labels if label not in markers]
    if len(others) < 20 and {parse_boolean(label, short=False) for label in others} == {0, 1}:
        return markers
    is_code = not others or any(_SHORT_CODE.fullmatch(label) for label in others)
    return {label for label in markers if label.lower() in EMPTY_MARKERS or (label == "NA" and not is_code)}


def spellings_of(labels: list[str], counts: list[int]) -> dict[str, str] | None:
    """Map each label to its commonest spelling; None where case is the point: an alphabet, or AA, Aa, aa."""
    letters = Counter(fold(label) for label in set(labels) if len(label) == 1)
    alleles = (
        all(len(label) <= 2 for label in labels) and len({fold(label) for label in labels if label}) == 1
    )
    if alleles or sum(count > 1 for count in letters.values()) > 8:
        return None
    rows: Counter[str] = Counter()
    for label, count in zip(labels, counts, strict=True):
        rows[label] += count
    commonest: dict[str, str] = {}
    ranked = sorted(sorted(rows), key=rows.__getitem__, reverse=True)
    return {label: commonest.setdefault(fold(label), label) for label in ranked}


class LabelIndex:
    """Finds a label among known ones however it is written: 7 for 007, "1" for 1.0, TRUE for true."""

    def __init__(self, labels: Iterable[Any]) -> None:
        self._labels = [as_label(label) for label in labels]
        self._exact = {label: at for at, label in enumerate(self._labels)}
        self._looser: list[tuple[Callable[[str], Any], dict[Any, int | None]]] = []

    def find(self, value: Any) -> int | None:
        if isinstance(value, str) and value in self._exact:
            return self._exact[value]
        label = as_label(value)
        if not label or label in self._exact:
            return self._exact.get(label)
        if not self._looser:
            self._looser = [(key, self._index(key)) for key in (fold, _meaning)]
        for key, index in self._looser:
            if (found := index.get(key(label))) is not None:
                return found
        return None

    def _index(self, key: Callable[[str], Any]) -> dict[Any, int | None]:
        index: dict[Any, int | None] = {}
        for at, label in enumerate(self._labels):
            loose = key(label)
            index[loose] = None if loose in index else at
        return index


def _meaning(label: str) -> Any:
    if label.isascii() and label.isdigit() and len(label) > 15:  # too long for a float to tell apart
        return label.lstrip("0")
    for meaning in (parse_number(label), parse_boolean(label, short=False)):
        if meaning is not None and math.isfinite(meaning):
            return meaning
    return label
