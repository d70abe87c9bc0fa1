"""What a single cell says: nothing, yes or no, or a label. numerals.py and dates.py read the other kinds.

Every parser takes a value of any type and returns NaN for a missing one and None for one of another kind.
"""

import math
import re
import unicodedata
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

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
_TYPESET = str.maketrans("\u2212\u2010\u2013\u2014\u2018\u2019\u201c\u201d", "----''\"\"")
_PADDED = re.compile(r"0\d+")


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


def parse_boolean(value: Any, *, short: bool = True) -> float | None:
    """Read true, false, yes or no as 1 or 0; with `short`, also t, f, y, n, 1 and 0."""
    if is_missing(value):
        return math.nan
    word = as_label(value).lower()
    return _BOOLEANS.get(word, _SHORT_BOOLEANS.get(word) if short else None)
