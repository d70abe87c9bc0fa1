"""Reading a cell as a number, however it is decorated."""

import datetime as dt
import math
import re
from decimal import Decimal
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from metapick.data.values import fold, is_missing, is_null

CURRENCY = r"(?:[$€£¥₹₩₽]|R\$|US\$|USD|EUR|GBP|CHF)"
_DECORATED = re.compile(
    rf"(?P<open>\()?(?P<sign>[-+]?) ?(?:{CURRENCY} ?)?(?P<inner>-?)(?P<digits>[\d.,](?:[\d.,' ]*[\d.,])?)"
    rf"(?:[eE](?P<power>[-+]?\d{{1,4}}))? ?(?:(?P<percent>%)|{CURRENCY})?(?P<after>-?)(?(open)\))",
    re.ASCII,
)
_DIGITS = {
    point: re.compile(
        rf"(\d*|[1-9]\d{{0,2}}(?:[{group}' ]\d{{3}})+|[1-9]\d?(?:{group}\d\d)+{group}\d{{3}})"
        rf"(?:[{point}](\d*))?"
    )
    for point, group in ((".", ","), (",", r"\."))
}
_NO_GROUPING = str.maketrans("", "", ".,' ")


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
    point, comma = both_readings(value)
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


def both_readings(text: str) -> tuple[float | None, float | None]:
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
