"""Any input gives a table or an InputError, and the quick paths agree with the rules for one cell."""

import contextlib
import csv
import datetime as dt
import math

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from metapick.data.casting import cast_dates, cast_numbers, split_moments
from metapick.data.dates import parse_date
from metapick.data.files import read_table, write_csv
from metapick.data.numerals import parse_number
from metapick.data.schema import Schema
from metapick.data.values import parse_boolean
from metapick.errors import InputError

pytestmark = pytest.mark.filterwarnings("ignore::metapick.errors.MetapickWarning", "error::RuntimeWarning")
quick = settings(max_examples=150, deadline=None, derandomize=True, database=None)


def made_of(*pieces, most=8):
    return st.lists(st.sampled_from(pieces), max_size=most).map("".join)


NUMBERS = made_of(
    "0", "1", "25", "234", ".", ",", "-", "+", "e", " ", "NA", "inf", "x", "%", "9" * 18, most=5
)
DATES = made_of(
    "2024", "-01", "-31", "/", "1", "13", ".", " ", "T", "10:30", ":59", "Z", "+02:00", "jan", "pm"
)
CELLS = st.one_of(NUMBERS, DATES, st.text(max_size=5), st.sampled_from(["Total", "yes", "no", '"', "# ", ""]))


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return tmp_path_factory.mktemp("fuzz")


def read_and_encode(path):
    """What a schema was inferred from must read back, with that schema, to the same features."""
    with contextlib.suppress(InputError):
        frame = read_table(path)
        schema = Schema.infer(frame)
        features = schema.encode(frame)
        assert not np.isinf(features).any()
        np.testing.assert_array_equal(schema.encode(read_table(path, schema=schema)), features)


@quick
@given(CELLS)
def test_any_cell_parses_or_is_declined(text):
    for parse in (parse_number, parse_boolean, parse_date):
        assert isinstance(parse(text), float | None)


@quick
@given(st.decimals(-(10**12), 10**12, places=2), st.sampled_from([",.", ".,", " ,", "'."]))
def test_formatted_numbers_come_back(number, marks):
    assert parse_number(f"{number:,}".translate(str.maketrans(",.", marks)), None) == float(number)


@quick
@given(
    st.datetimes(dt.datetime(1900, 1, 1), dt.datetime(2200, 1, 1)),
    st.sampled_from(
        ["%Y-%m-%dT%H:%M:%S", "%d/%m/%Y %H:%M:%S", "%d %B %Y %I:%M:%S %p", "%a, %b %d, %Y %H:%M:%S"]
    ),
)
def test_formatted_dates_come_back(moment, pattern):
    expected = moment.replace(microsecond=0, tzinfo=dt.UTC).timestamp()
    assert parse_date(moment.strftime(pattern), dayfirst=True) == expected


@quick
@given(st.lists(NUMBERS, min_size=1, max_size=3), st.sampled_from([None, ".", ","]))
def test_quick_numbers_agree_with_the_rules(cells, decimal):
    if cast := cast_numbers(pa.chunked_array([cells]), decimal):
        numbers, shown = cast
        expected = [parse_number(cell, decimal or shown) for cell in cells]
        np.testing.assert_array_equal(
            numbers.to_numpy().astype(float), [float(number) for number in expected]
        )


@quick
@given(DATES.map("2024-01".__add__))
def test_quick_dates_agree_with_the_rules(text):
    if (dates := cast_dates(pa.chunked_array([[text]]))) is not None:
        assert math.isclose(
            dates.cast(pa.int64())[0].as_py() / 1e6, parse_date(text), abs_tol=1e-5, rel_tol=0
        )


@quick
@given(
    st.one_of(
        st.binary(max_size=30),
        made_of("a", "b", "1", ".5", ",", ";", "\n", "\r", '"', " ", "#", "\0", most=30).map(str.encode),
    )
)
@example(content=b"\t")
def test_any_bytes_as_csv(folder, content):
    (folder / "a.csv").write_bytes(content)
    read_and_encode(folder / "a.csv")


@quick
@given(st.lists(st.tuples(CELLS, NUMBERS, DATES), max_size=5), st.sampled_from(",;\t"))
def test_any_cells_as_csv(folder, rows, separator):
    with open(folder / "a.csv", "w", encoding="utf-8", newline="") as file:
        csv.writer(file, delimiter=separator).writerows(["abc", *rows])
    read_and_encode(folder / "a.csv")


@quick
@given(
    made_of(
        "{", "}", "0 ", "1 ", "1", "x", ",", "'", "\\", "?", "%", "\n", "@attribute c ", "@data\n", most=14
    )
)
def test_any_arff(folder, text):
    start = "@attribute a real\n@attribute b {x, 'y'}\n"
    for content in (start + text, start + "@data\n" + text):
        (folder / "a.arff").write_text(content)
        read_and_encode(folder / "a.arff")


@quick
@given(st.lists(made_of("a", "é", ",", ";", '"', "\n", " ", "1").map("k".__add__), min_size=1, max_size=5))
def test_identifiers_pass_through_unchanged(folder, ids):
    write_csv(folder / "a.csv", [pd.DataFrame({"ref": ids, "size": 1.5})])
    assert read_table(folder / "a.csv", schema=Schema.infer({"size": [1.0]}))["ref"].tolist() == ids


@quick
@given(
    st.lists(
        st.tuples(
            made_of("-", "$", "EUR", " ", most=2),
            st.sampled_from(["5", "1,234", "1.234", "1,234.50", "0,5", "12.345,6", "7.25", ".5", "3."]),
            made_of(" ", "%", "€", "-", most=2),
        ).map("".join),
        min_size=1,
        max_size=2,
    ),
    st.sampled_from([None, ".", ","]),
)
def test_quick_amounts_and_percentages_agree_with_the_rules(cells, decimal):
    if cast := cast_numbers(pa.chunked_array([cells]), decimal):
        assert cast[0].to_pylist() == pytest.approx(
            [parse_number(cell, decimal or cast[1]) for cell in cells], rel=0, abs=0, nan_ok=True
        )


@quick
@given(
    st.sampled_from(["25.12.2024", "1/2/24", "3-Jan-2024"]),
    st.sampled_from(["", " 0:00", " 12:30", " 9:05:59", " 23:59:07.25", " 25:00"]),
    st.sampled_from(["", " PM", "am", "Z", " +01:00", "-0530", ":10", ",5", " later"]),
)
def test_days_and_clocks_add_up_to_what_the_rules_read(day, clock, suffix):
    cells = ["31.01.2024 10:15", day + clock + suffix, "NA"]
    if moments := split_moments(pa.chunked_array([cells])):
        days, seconds = moments
        read = days.spread(parse_date(value, True) for value in days.values) + seconds
        np.testing.assert_array_equal(read, np.array([parse_date(cell, True) for cell in cells], float))
    else:
        assert suffix or "25:" in clock
