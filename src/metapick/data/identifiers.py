"""Telling row numbers, identifiers and a spreadsheet's day counts from measurements."""

import re

import numpy as np

_WORDS = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+|#")
_THINGS = (
    "row|record|line|serial|seq|sequence|obs|observation|case|sample|subject|patient|customer|client|"
    "user|member|account|order|invoice|ticket|transaction|employee|student|passenger|policy|loan|phone|"
    "item|product|s|sl|sr"
)
_ID_NAME = re.compile(
    r"(.* )?(id|uuid|guid|identifier)|id .*|index|idx|key|pk|no|nr|#|row|rownames|unnamed|"
    rf"(.* )?({_THINGS}) ?(id|no|nr|num|number|code|key|ref|index|#)"
)
# Quantities that may well rise by one with each row.
_MEASURE_NAME = re.compile(
    r"(.* )?(t|x|time|year|quarter|month|week|day|hour|minute|second|period|step|trend|epoch|cycle|"
    r"age|rank|dose|size|count|depth|length|distance|temperature|level|feature)s?( .*)?"
)
_DATE_NAME = re.compile(r"(?!.* (per|to|by) )((.* )?(date|datum|timestamp|birthday)|date of .*|day|dob)")
_DAY_COUNTS = 10_000, 62_000  # 1927 to 2069
_FEWEST_ROWS = 20
_DISTINCT_SHARE = 0.9
_EXACT = 2**53  # Past this, distinct whole numbers merge as floats


def _words(name: str) -> str:
    return " ".join(_WORDS.findall(name)).lower()


def named_as_identifier(name: str) -> bool:
    return _ID_NAME.fullmatch(_words(name)) is not None


def named_as_date(name: str) -> bool:
    return _DATE_NAME.fullmatch(_words(name)) is not None


def counts_days(numbers: np.ndarray) -> bool:
    """Whether these could be a spreadsheet's dates that have lost their format."""
    return bool(
        _DAY_COUNTS[0]
        <= np.fmin.reduce(numbers, initial=np.inf)
        <= np.fmax.reduce(numbers, initial=0)
        < _DAY_COUNTS[1]
    )


def labels_identify(name: str, distinct: int, rows: int) -> bool:
    """Whether labels repeat too seldom for anything to be learned from them."""
    fewest = 3 if named_as_identifier(name) else _FEWEST_ROWS
    return rows >= fewest and distinct >= _DISTINCT_SHARE * rows


def may_identify(head: np.ndarray) -> np.ndarray:
    """From the first rows of a matrix, the columns that are worth the full test of `numbers_identify`."""
    ordered = np.sort(head, axis=0)
    whole = ~(np.floor(head) < head).any(axis=0)
    return whole & (((ordered[1:] > ordered[:-1]).sum(axis=0) * 2 >= len(head)) | (head > _EXACT).any(axis=0))


def numbers_identify(name: str, column: np.ndarray) -> bool:
    """Whether whole numbers are distinct under an identifier's name, or simply count the rows."""
    finite = np.isfinite(column)
    values = column if finite.all() else column[finite]
    if len(values) < 3:
        return False
    low, high = values.min(), values.max()
    if named_as_identifier(name):
        # Whole numbers in a narrow range must repeat, which spares a long column its sorting.
        distinct = max(high, -low) > _EXACT or (
            labels_identify(name, high - low + 1, len(values))
            and labels_identify(name, len(np.unique(values)), len(values))
        )
        return bool(distinct) and _are_whole(values)
    if len(values) < _FEWEST_ROWS or high - low != len(values) - 1 or _MEASURE_NAME.fullmatch(_words(name)):
        return False
    years = low >= 1500 and high <= 2200
    counts_rows = low in (0, 1) or low >= 1000 or (low > 0 and len(values) >= 200)
    return counts_rows and not years and _are_whole(values) and len(np.unique(values)) == len(values)


def _are_whole(values: np.ndarray) -> bool:
    return not (np.floor(values) < values).any()
