"""Reading a cell as a date or a time, however it is spelled."""

import datetime as dt
import functools
import math
import re
from typing import Any

import numpy as np
import pandas as pd

from metapick.data.values import is_missing, squeeze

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


def seconds_since_1970(moments: np.ndarray) -> np.ndarray:
    return np.where(np.isnat(moments), np.nan, moments.astype("M8[us]", copy=False).view(np.int64) / 1e6)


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
