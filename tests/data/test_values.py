import datetime as dt
import math
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from metapick.data.dates import parse_date
from metapick.data.notation import Notation, shown_notation
from metapick.data.numerals import parse_number
from metapick.data.values import as_label, fold, parse_boolean


@pytest.mark.parametrize(
    ("text", "number"),
    [
        (" 12 ", 12), ("1e-3", 0.001), ("1,5", 1.5), ("1,234.5", 1234.5), ("1.234,5", 1234.5),
        ("1\u00a0234,5", 1234.5), ("1'234.50", 1234.5), ("1,234,567", 1234567), ("12,34,567", 1234567),
        ("0,123", 0.123), ("$1,200.00", 1200), ("-$5", -5), ("12,5 €", 12.5), ("12.5%", 0.125),
        ("(3.5)", -3.5), ("3.5-", -3.5), ("\u22123.5", -3.5), ("\uff11\uff12", 12),
        (Decimal("1.5"), 1.5), (True, 1), (dt.timedelta(minutes=2), 120),
    ],
)  # fmt: skip
@pytest.mark.parametrize("decimal", [".", ",", None])
def test_numbers_that_read_one_way(text, number, decimal):
    assert parse_number(text, decimal) == number


@pytest.mark.parametrize(("text", "point", "comma"), [("1,234", 1234, 1.234), ("-12.345", -12.345, -12345)])
def test_numbers_that_read_either_way_need_the_mark(text, point, comma):
    assert [parse_number(text, mark) for mark in (".", ",", None)] == [point, comma, None]


@pytest.mark.parametrize(
    "text", ["12kg", "1_000", "1,2,3", "1.2.3", "$", "2024-01-02", "10-20", "1 2", ",", [1]]
)
def test_what_is_not_a_number(text):
    assert parse_number(text) is None


@pytest.mark.parametrize("parse", [parse_number, parse_boolean, parse_date])
@pytest.mark.parametrize("value", ["", " NA ", "n/a", "?", "-", "#DIV/0!", None, np.nan, pd.NA, pd.NaT])
def test_missing_values_are_nan(parse, value):
    assert math.isnan(parse(value))


@pytest.mark.parametrize(
    "text",
    [
        "2024-01-31", "2024/1/31", "31/01/2024", "1/31/2024", "1/31/24", "31.01.2024", "31-01-2024",
        "31-Jan-24", "January 31, 2024", "Wed, 31st January 2024", "2024-01-31T00:00:00Z", "31. 1. 2024",
        "2024-01-31 02:00+02:00", "2024-01-30 22:30:00-0130", "1/31/2024 12:00 AM", dt.date(2024, 1, 31),
        "31 Jan 2024", np.datetime64("2024-01-31"), pd.Timestamp("2024-01-31 01:00", tz="Europe/Paris"),
    ],
)  # fmt: skip
def test_date_spellings(text):
    assert parse_date(text) == dt.datetime(2024, 1, 31, tzinfo=dt.UTC).timestamp()


def test_day_or_month_first_is_never_guessed():
    assert parse_date("01/02/2024") is None
    assert parse_date("01/02/2024", dayfirst=True) == parse_date("01.02.2024") == parse_date("2024-02-01")
    assert parse_date("01/02/2024", dayfirst=False) == parse_date("2024-01-02")


@pytest.mark.parametrize(
    "text", ["2024-02-30", "1.2.10", "10-20", "2024", "2024.03", "1 2 2024", "may", "25:61"]
)
def test_what_is_not_a_date(text):
    assert parse_date(text, dayfirst=True) is None


def test_cells_prove_their_notation():
    assert shown_notation(["1,234", "2,5", "01/02/2024", "13/02/2024"]) == Notation(",", True)
    assert shown_notation(["1,234", "01/02/2024", "7"]) == Notation()
    assert shown_notation(["1,5", "2.5"]) == Notation()


def test_labels_ignore_how_a_value_is_typed():
    assert {as_label(value) for value in (1, 1.0, " 1", "1.00", np.int8(1), b"1")} == {"1"}
    assert as_label("007") == "007"
    assert fold(" CAFE\u0301  Noir.") == fold("café noir")
