"""What a single cell says: nothing, a number, yes or no, a date, or a label.

Every parser takes a value of any type and returns NaN for a missing one and None for one of another kind.
"""

import datetime as dt
import functools
import math
import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from metapick.data.archive import stored

# These mean "no value" in any column. The others do so only among numbers, dates or booleans.
EMPTY_MARKERS = frozenset(
    {"", "?", "n/a", "#n/a", "nan", "null", "<na>", "nat", "\\n"}
    | {"#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
MISSING_MARKERS = EMPTY_MARKERS | {
    "na",
    "n.a.",
    "none",
    "nil",
    "missing",
    "-",
    "--",
    "\u2013",
    "\u2014",
    ".",
    "..",
}

_BOOLEANS = {"true": 1.0, "yes": 1.0, "false": 0.0, "no": 0.0}
_SHORT_BOOLEANS = {"t": 1.0, "y": 1.0, "1": 1.0, "f": 0.0, "n": 0.0, "0": 0.0}
_WHOLE_WITH_POINT = re.compile(r"(-?\d+)\.0+")
_CURRENCY = r"(?:[$€£¥₹₩₽]|R\$|US\$|USD|EUR|GBP|CHF)"
_DECORATED = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+]?) ?(?:{_CURRENCY} ?)?(?P<inner>-?)(?P<digits>[\d.,](?:[\d.,' ]*[\d.,])?)"
    rf"(?:[eE](?P<power>[-+]?\d{{1,4}}))? ?(?:(?P<percent>%)|{_CURRENCY})?(?P<after>-?)(?(open)\))",
    re.ASCII,
)
_DIGITS = {
    point: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}})"
        rf"(?:[{point}](\d*))?"
    )
    for point, group in ((".", ","), (",", r"\."))
}
_TYPESET = str.maketrans("\u2212\u2010\u2013\u2014\u2018\u2019\u201c\u201d", "----''\"\"")
_NO_GROUPING = str.maketrans("", "", ".,' ")
_PADDED = re.compile(r"0\d+")

_MONTH_NAMES = "january february march april may june july august september october november december"
_MONTHS = {name[:size]: at for at, name in enumerate(_MONTH_NAMES.split(), 1) for size in (3, 4, 9)}
_CLOCK = (
    r"(?P<hour>\d\d?):(?P<minute>\d\d)(?::(?P<second>\d\d(?:[.,]\d+)?))? ?(?P<half>[ap]m)?"
    r" ?(?:z|utc|gmt)?(?:(?P<zone>[-+]\d\d):?(?P<zone_minutes>\d\d)?)?"
)
_PART = r"\d{1,4}|[a-z]{3,9}"
_DATE = re.compile(
    r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*,? )?"
    rf"(?P<a>{_PART})(?:st|nd|rd|th)?(?P<mark>[-/. ]) ?(?P<b>{_PART})(?:st|nd|rd|th)?"
    rf"(?:(?:(?P=mark)|,| |\.) ?(?P<c>\d{{1,4}}))?(?:(?:t|,? ){_CLOCK})?",
    re.ASCII,
)
_TIME_OF_DAY = re.compile(_CLOCK, re.ASCII)
_LONGEST_DATE = 64
_EPOCH = dt.datetime(1970, 1, 1)


@stored("notation")
@dataclass(frozen=True)
class Notation:
    """How numbers and dates are written; None where that is not known."""

    decimal: str | None = None
    dayfirst: bool | None = None

    @classmethod
    def of(cls, data: Any) -> "Notation":
        """The notation of the file that a frame or one of its columns was read from."""
        return cls(**getattr(data, "attrs", {}).get("metapick_notation", {}))

    def attach_to(self, frame: pd.DataFrame) -> None:
        frame.attrs["metapick_notation"] = {"decimal": self.decimal, "dayfirst": self.dayfirst}

    def over(self, other: "Notation") -> "Notation":
        """This notation, with its gaps filled from `other`."""
        dayfirst = other.dayfirst if self.dayfirst is None else self.dayfirst
        return Notation(self.decimal or other.decimal, dayfirst)


def fold(text: str) -> str:
    """Text without its letter case, stray spaces, typographic forms or the full stop after a word."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).translate(_TYPESET)
    text = squeeze(text).casefold()
    return text[:-1] if text[-1:] == "." and text[-3:-1].isalpha() and len(text) > 2 else text


def squeeze(text: str) -> str:
    """Text without stray spaces, and with accents in their composed form."""
    if not text.isascii():
        text = unicodedata.normalize("NFC", text.replace("\u200b", "").replace("\ufeff", ""))
    return " ".join(text.split())


def is_null(value: Any) -> bool:
    """Whether a value is one of Python's, NumPy's or pandas' own missing values."""
    if isinstance(value, float | np.floating | Decimal | np.datetime64 | np.timedelta64):
        return bool(value != value)
    return value is None or value is pd.NA or value is pd.NaT


def is_missing(value: Any) -> bool:
    """Whether a cell among numbers, dates or booleans is empty, or says so as `NA` and `-` do."""
    return value.strip().lower() in MISSING_MARKERS if isinstance(value, str) else is_null(value)


def is_padded(value: Any) -> bool:
    """Whether a value is a code with leading zeros, such as 007."""
    return isinstance(value, str) and _PADDED.fullmatch(value.strip()) is not None


def as_label(value: Any) -> str:
    """The text of a label, the same for 1, 1.0 and " 1"; empty if it is missing."""
    if is_null(value):
        return ""
    text = squeeze(value.decode(errors="replace") if isinstance(value, bytes) else str(value))
    whole = text.endswith("0") and _WHOLE_WITH_POINT.fullmatch(text)
    return whole[1] if whole else text


def is_number(value: Any) -> bool:
    """Whether a cell holds a number, in any notation."""
    number = parse_number(value)
    return number is not None and not math.isnan(number)


def parse_number(value: Any, decimal: str | None = ".") -> float | None:
    """Read a number, with any thousands separators, currency sign, percent sign or accountant's brackets.

    `decimal` settles numbers such as 1,234 and 1.234 that read either way; with None they give None.
    """
    if not isinstance(value, str):
        return _from_object(value)
    if decimal == "." and (number := _plain(value)) is not None:
        return number
    point, comma = _readings(value)
    if point is None or comma is None or point == comma or math.isnan(point):
        return comma if point is None else point
    return {".": point, ",": comma}.get(decimal or "")


def _from_object(value: Any) -> float | None:
    if is_null(value):
        return math.nan
    if isinstance(value, dt.timedelta | np.timedelta64):
        return pd.Timedelta(value).total_seconds()
    try:
        return float(value) if isinstance(value, Real | Decimal | np.bool_) else None
    except OverflowError:
        return math.inf


def _plain(text: str) -> float | None:
    try:
        return None if "_" in text else float(text)
    except ValueError:
        return None


def _readings(text: str) -> tuple[float | None, float | None]:
    """The value of some text with a decimal point, and with a decimal comma."""
    if "." not in text and (number := _plain(text)) is not None:
        return number, number
    if is_missing(text):
        return math.nan, math.nan
    parts = _DECORATED.fullmatch(text.strip() if text.isascii() else fold(text).upper())
    return (_reading(parts, "."), _reading(parts, ",")) if parts else (_plain(text), None)


def _reading(parts: re.Match[str], decimal: str) -> float | None:
    digits = _DIGITS[decimal].fullmatch(parts["digits"])
    if not digits or not (digits[1] or digits[2]):
        return None
    power = int(parts["power"] or 0) - (2 if parts["percent"] else 0)
    number = float(f"{digits[1].translate(_NO_GROUPING)}.{digits[2] or 0}e{power}")
    return -number if parts["open"] or "-" in (parts["sign"], parts["inner"], parts["after"]) else number


def parse_boolean(value: Any, *, short: bool = True) -> float | None:
    """Read true, false, yes or no as 1 or 0; with `short`, also t, f, y, n, 1 and 0."""
    if is_missing(value):
        return math.nan
    word = as_label(value).lower()
    return _BOOLEANS.get(word, _SHORT_BOOLEANS.get(word) if short else None)


def parse_date(value: Any, dayfirst: bool | None = None) -> float | None:
    """Read a date or time as seconds since 1970, in UTC if it names a zone.

    With `dayfirst=None`, a date such as 01/02/2024 that reads either way gives None.
    """
    if is_missing(value):
        return math.nan
    if isinstance(value, np.datetime64):
        return float(value.astype("M8[us]").astype(np.int64)) / 1e6
    if isinstance(value, pd.Period):
        value = value.start_time
    if isinstance(value, dt.datetime):
        return (value.replace(tzinfo=None) - (value.utcoffset() or dt.timedelta()) - _EPOCH).total_seconds()
    if not isinstance(value, str | dt.date | dt.time):
        return None
    text = squeeze(str(value)).lower()
    if len(text) > _LONGEST_DATE:
        return None
    # Timestamps are all different, but their days and their times of day repeat.
    day, _, clock = text.partition(" ")
    if (
        ":" in clock[:3]
        and ":" not in day
        and None not in (halves := (_moment(day, dayfirst), _moment(clock, None)))
    ):
        return sum(filter(None, halves), 0.0)
    return _moment(text, dayfirst)


@functools.lru_cache(maxsize=2**14)
def _moment(text: str, dayfirst: bool | None) -> float | None:
    if parts := _TIME_OF_DAY.fullmatch(text):
        return _seconds_into_day(parts)
    if not (parts := _DATE.fullmatch(text)):
        return None
    orders = (True, False) if dayfirst is None else (dayfirst,)
    days = {day for order in orders if (day := _day(parts, order)) is not None}
    seconds = _seconds_into_day(parts) if parts["hour"] else 0.0
    return None if len(days) != 1 or seconds is None else days.pop() * 86400.0 + seconds


def _day(parts: re.Match[str], dayfirst: bool) -> int | None:
    a, b, c, mark = parts["a"], parts["b"], parts["c"], parts["mark"]
    named = a in _MONTHS or b in _MONTHS
    if c is None:
        # A month: 2024-03, 03/2024 or March 2024, but not the number 2024.03 or the range 1000-5.
        year, month, day = (a, b, "1") if len(a) == 4 and a.isdigit() else (b, a, "1")
        if (
            not "1900" <= year <= "2199"
            or len(year) != 4
            or not (named or (mark in "-/" and len(month) == 2))
        ):
            return None
    elif mark == " " and not named:
        return None
    elif len(a) == 4 and a.isdigit():
        year, month, day = a, b, c
    elif b in _MONTHS or (not named and (dayfirst or mark == ".")):
        year, month, day = c, b, a
    else:
        year, month, day = c, a, b
    # 1.2.10 is a version number.
    if len(year) not in (2, 4) or (mark == "." and not named and len(year + month + day) < 6):
        return None
    try:
        century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
        return (dt.datetime(century + int(year), _MONTHS.get(month) or int(month), int(day)) - _EPOCH).days
    except ValueError:
        return None


def _seconds_into_day(parts: re.Match[str]) -> float | None:
    hour, minute, second = int(parts["hour"]), int(parts["minute"]), (parts["second"] or "0")
    if hour > (12 if parts["half"] else 24) or minute > 59:
        return None
    if parts["half"]:
        hour = hour % 12 + 12 * (parts["half"] == "pm")
    if zone := parts["zone"]:
        hour, minute = hour - int(zone), minute - int(zone[0] + (parts["zone_minutes"] or "0"))
    return hour * 3600 + minute * 60 + float(second.replace(",", "."))


def shown_notation(values: Iterable[Any]) -> Notation:
    """The notation that these cells prove: 1,5 shows a decimal comma, and 25/12/2024 the day first."""
    marks, orders = set(), set()
    for text in values:
        if not isinstance(text, str):
            continue
        point, comma = _readings(text)
        if (point is None) != (comma is None):
            marks.add("," if point is None else ".")
        elif point is None:
            day, month = parse_date(text, True), parse_date(text, False)
            if (day is None) != (month is None):
                orders.add(month is None)
    return Notation(marks.pop() if len(marks) == 1 else None, orders.pop() if len(orders) == 1 else None)
