import pickle

import numpy as np
import pandas as pd
import polars as pl
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from metapick.data.archive import read_archive, write_archive
from metapick.data.batch import Batch
from metapick.data.growing import GrowingEncoder
from metapick.data.schema import Schema
from metapick.errors import InputError


@pytest.fixture
def frame():
    random, rows = np.random.default_rng(0), 80
    frame = pd.DataFrame(
        {
            "customer_id": random.permutation(10 * rows)[:rows],
            "size": random.normal(size=rows),
            "visits": pd.array(random.integers(0, 9, rows), dtype="Int64"),
            "plan": random.choice(["basic", "pro", "team"], rows),
            "zip": pd.Categorical(random.choice(["007", "010", "123"], rows)),
            "active": random.random(rows) < 0.5,
            "seen": pd.Timestamp("2024-01-01") + pd.to_timedelta(random.integers(0, 10**7, rows), "s"),
            "wait": pd.to_timedelta(random.integers(0, 100, rows), "s"),
            "review": [
                " ".join(random.choice(["good", "bad", "slow", "cheap", "fine"], 6)) for _ in range(rows)
            ],
        }
    )
    frame.loc[2, ["size", "visits", "plan", "zip", "seen", "wait", "review"]] = None
    return frame


def encoded(fit, predict):
    return Schema.infer(pd.DataFrame({"a": fit})).encode(pd.DataFrame({"a": predict}))[:, 0]


def test_kinds_levels_and_sources(frame):
    schema = Schema.infer(frame)
    kinds = "identifier number number category category boolean date number text"
    assert [column.kind for column in schema.columns] == kinds.split()
    assert schema.levels[:5].tolist() == [0, 0, 3, 3, 0]
    assert schema.sources[schema.feature_names.index("review (has slow)")] == "review"
    assert "'customer_id'" in schema.notes[0]
    assert schema.encode(frame).shape == (80, len(schema.levels))


def test_every_way_in_gives_the_same_features(frame):
    schema = Schema.infer(frame)
    whole = schema.encode(frame)
    assert whole.flags.c_contiguous
    for other in (pl.from_pandas(frame), frame.to_dict("records"), frame.to_numpy(), frame.convert_dtypes()):
        assert_array_equal(schema.encode(other), whole)
    for at, row in enumerate(frame.head().to_dict("records")):
        assert_array_equal(schema.encode(frame.iloc[[at]])[0], whole[at])
        assert_array_equal(schema.encode(pl.from_pandas(frame)[at])[0], whole[at])
        assert_array_equal(schema.encode([row])[0], whole[at])
        assert_array_equal(schema.encode_row(row), whole[at])
    assert schema.encode(frame.iloc[:0]).shape == (0, whole.shape[1])


def test_a_long_table_is_encoded_as_its_parts_are(frame):
    frame = frame.drop(columns="review")
    schema = Schema.infer(frame)
    rows = np.arange(210_000) % len(frame)
    assert_array_equal(schema.encode(frame.iloc[rows]), schema.encode(frame)[rows])


def test_row_order_does_not_matter(frame):
    assert Schema.infer(frame.iloc[::-1]) == Schema.infer(frame)


def test_a_stored_schema_encodes_alike(frame, tmp_path):
    schema = Schema.infer(frame)
    expected = schema.encode(frame)
    write_archive(tmp_path / "schema", "schema", 1, schema)
    for restored in (read_archive(tmp_path / "schema", {"schema": 1})[1], pickle.loads(pickle.dumps(schema))):
        assert_array_equal(restored.encode(frame), expected)


def test_columns_align_by_name(frame):
    schema = Schema.infer(frame)
    other = frame.iloc[:, :0:-1].assign(extra=1).rename(columns={"size": " SIZE "})
    assert_array_equal(schema.encode(other), schema.encode(frame))
    with pytest.raises(InputError, match="no column 'plan'"):
        schema.encode(frame.drop(columns="plan"))
    assert np.isnan(schema.encode_row({"size": "2.5", "new": 1})).sum() > 8


def test_arrays_align_by_position_and_are_left_untouched():
    X = np.array([[1, np.inf], [3, 4]])
    schema = Schema.infer(X)
    assert schema.feature_names == ["x0", "x1"]
    assert_array_equal(schema.encode(X), [[1, nan], [3, 4]])
    assert np.isinf(X[0, 1])
    with pytest.raises(InputError, match="X has 1 features, but metapick is expecting 2 features as input"):
        schema.encode(X[:, :1])


@pytest.mark.parametrize("repeats", [1, 20])
@pytest.mark.parametrize(
    ("fit", "predict", "expected"),
    [
        (["b", "a", "b"], [" B", "a", "new", None], [1, 0, nan, nan]),
        (["Pro", "pro ", "Basic"], ["PRO", "basic"], [1, 0]),
        (["007", "010"], [7, 10], [0, 1]),
        (["007", "7"], ["7", "007"], [1, 0]),
        (["NA", "US"], ["NA", ""], [0, nan]),
        (pd.Categorical([10, 2, 1]), [1.0, "2", 10], [0, 1, 2]),
        (["1", "x"], [1.0], [0]),
        ([True, False], ["TRUE", "no", 1, "maybe"], [1, 0, 1, nan]),
        (["yes", "No", None], [True, False], [1, 0]),
        ([1.5, 2.5], ["007", "1,5", "NA", "inf"], [7, 1.5, nan, nan]),
        (["1.5", " ", "2"], [3], [3]),
        ([None, None], ["3", "text"], [3, nan]),
        ([*map(str, range(0, 40, 2)), "unknown"], ["4", "refused"], [4, nan]),
        (pd.Categorical(["low", "high"], ["low", "mid", "high"], ordered=True), ["high", "mid"], [2, 1]),
        (["13/01/1970", "14/01/1970"], ["02/01/1970", "1970-01-03", 25572], [1, 2, 3]),
    ],
)
def test_a_column_keeps_its_type_from_fit(fit, predict, expected, repeats):
    assert_array_equal(encoded(fit, predict * repeats), expected * repeats)


def test_alphabets_and_genotypes_keep_their_letter_case():
    assert Schema.infer({"gene": ["AA", "Aa", "aa"]}).levels.tolist() == [3]
    assert Schema.infer({"letter": list("abcdefghijABCDEFGHIJ" * 2)}).levels.tolist() == [20]


def test_text_in_a_column_of_numbers_is_named():
    with pytest.raises(InputError, match="Row 31 of column 'a' holds 'lots'"):
        encoded([1.0, 2.0], ["1"] * 30 + ["lots"])


def test_calendar_parts_agree_with_pandas():
    seconds = np.random.default_rng(0).integers(-(10**7), 10**7, 3000)
    moments = pd.Series(pd.to_datetime(seconds, unit="s"), name="at")
    at = moments.dt
    expected = [
        seconds / 86400,
        at.month,
        at.day,
        (at.strftime("%u").astype(int) - 1),
        at.hour + at.minute / 60 + at.second / 3600,
    ]
    np.testing.assert_allclose(Schema.infer(moments.to_frame()).encode(moments.to_frame()).T, expected)


@pytest.mark.parametrize(
    "dtype", ["date32[pyarrow]", "timestamp[ns][pyarrow]", "period[D]", "datetime64[s, UTC]"]
)
def test_dates_of_any_type(dtype):
    days = pd.Series([pd.Timestamp("1970-01-03"), None] * 10, dtype=dtype)
    assert_array_equal(encoded(days, days), [2, nan] * 10)


def test_only_the_calendar_parts_that_vary_are_kept():
    mondays = pd.DataFrame({"at": pd.date_range("2024-01-01", periods=4, freq="7D")})
    assert Schema.infer(mondays).feature_names == ["at (time)", "at (day)"]


def test_free_text_gives_a_bounded_number_of_features():
    words = np.random.default_rng(0).integers(0, 3000, (500, 30))
    schema = Schema.infer({"body": [" ".join(f"w{word}" for word in row) for row in words]})
    assert 50 < len(schema.feature_names) <= 257


@pytest.mark.parametrize(
    ("name", "values", "left_out"),
    [
        ("Unnamed: 0", np.arange(50), True),
        ("n", np.arange(1, 51), True),
        ("PassengerId", np.arange(50)[::-1] * 7, True),
        ("invoice no", [str(1000 + 3 * at) for at in range(50)], True),
        ("reference", [f"A-{at}" for at in range(50)], True),
        ("store_id", np.arange(50) % 10, False),
        ("price", np.arange(50) ** 2, False),
        ("paid", np.arange(50) * 3, False),
        ("height", np.arange(150, 200), False),
        ("built", np.arange(1950, 2000), False),
        ("day", np.arange(1, 51), False),
        ("reynolds number", np.arange(50) * 100, False),
        ("id", np.linspace(0, 1, 50), False),
    ],
)
def test_identifiers_are_left_out_and_measurements_are_not(name, values, left_out):
    frame = pd.DataFrame({name: values, "other": np.linspace(0, 1, 50)})
    assert (name not in Schema.infer(frame).sources) == left_out
    assert name in Schema.infer(frame, keep=[name.upper()]).sources
    assert Schema.infer(frame[[name]]).sources == [name]


def test_an_unnamed_column_of_numbers_is_never_an_identifier():
    assert Schema.infer(np.c_[np.arange(50), np.ones(50)]).sources == ["x0", "x1"]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (np.empty((0, 3)), r"0 sample\(s\)"),
        (np.empty((12, 0)), r"0 feature\(s\) \(shape=\(12, 0\)\) while a minimum of 1 is required."),
        (np.ones((1, 100_001)), "limit is 100,000"),
        (pd.DataFrame([[1, 2]], columns=["a", "a"]), "More than one column is called 'a'"),
        (pd.DataFrame({"z": [1j]}), "Complex data not supported"),
        (pd.DataFrame({"at": ["01/02/2024", "03/04/2024"]}), "day or the month first"),
    ],
)
def test_unusable_tables(table, message):
    with pytest.raises(InputError, match=message):
        Schema.infer(table)


def test_day_counts_under_the_name_of_a_date_are_dates():
    dates = pd.DataFrame({"OrderDate": pd.date_range("2023-08-17", periods=40, freq="11D")})
    counts = pd.DataFrame({"OrderDate": 45155 + 11 * np.arange(40)})
    assert np.array_equal(Schema.infer(counts).encode(dates), Schema.infer(dates).encode(dates))
    assert np.array_equal(*(GrowingEncoder().encode(Batch.of(table)) for table in (counts, dates)))
    for other in (counts.set_axis(["sales to date"], axis=1), counts - 45000):
        assert Schema.infer(other).columns[0].kind == "number"


def test_euros_with_an_unclear_point_are_refused_until_a_cell_settles_it():
    with pytest.raises(InputError, match="decimals or thousands"):
        Schema.infer(pd.DataFrame({"price": ["71.400 €", "55.800 €"]}))
    clear = pd.DataFrame({"price": ["71.400 €", "1.055.800 €"]})
    assert Schema.infer(clear).encode(clear)[:, 0].tolist() == [71_400, 1_055_800]


@pytest.mark.parametrize("columns", [["shop", "size"], ["shop", "size", "town"]])
def test_a_row_alone_keeps_a_code_that_a_float_would_round(columns):
    shops = pd.Categorical([2**60 + 1, 2**60 + 2, 2**60 + 3] * 10)
    table = pd.DataFrame({"shop": shops, "size": np.arange(30) / 7, "town": ["Ayr", "Ely"] * 15})[columns]
    schema = Schema.infer(table)
    alone = np.vstack([schema.encode(table[at : at + 1]) for at in range(3)])
    assert_array_equal(alone, schema.encode(table)[:3])
    assert sorted(alone[:, 0]) == [0, 1, 2]
