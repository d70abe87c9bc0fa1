import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from scipy import sparse

from metapick.data.frames import as_frame, find_column
from metapick.errors import InputError

COLUMNS = {"size": [1.5, 2.5], "kind": ["a", "b"]}


@pytest.mark.parametrize(
    "table",
    [
        COLUMNS,
        pl.DataFrame(COLUMNS),
        pl.LazyFrame(COLUMNS),
        pa.table(COLUMNS),
        pd.DataFrame(COLUMNS).to_dict("records"),
    ],
)
def test_named_tables(table):
    assert as_frame(table).to_dict("list") == COLUMNS


def test_rows_keep_their_numbers_beside_text():
    assert as_frame([[1.5, "a"], [2.5, "b"]]).to_dict("list") == {0: [1.5, 2.5], 1: ["a", "b"]}


def test_sparse_and_masked_arrays():
    assert as_frame(sparse.eye_array(2)).to_numpy().tolist() == [[1, 0], [0, 1]]
    assert as_frame(np.ma.masked_equal([[1, 9]], 9)).isna().to_numpy().tolist() == [[False, True]]


@pytest.mark.parametrize(
    ("table", "message"),
    [
        (np.ones(3), "Reshape your data"),
        (np.ones((2, 2), complex), "Complex data not supported"),
        ([[1, 2], [3]], "same columns in every row"),
        ("churn.csv", "read_table"),
        (sparse.coo_array((10**6, 10**6)), "once it is dense"),
    ],
)
def test_what_is_no_table(table, message):
    with pytest.raises(InputError, match=message):
        as_frame(table)


def test_find_column_prefers_the_exact_name():
    assert find_column(["Age", "age"], "age") == "age"
    assert find_column([" Customer  ID", 2020], "customer_id") == " Customer  ID"
    assert find_column(["a", 2020], "2020") == 2020
    with pytest.raises(InputError, match="could mean any of 'Age', 'age'"):
        find_column(["Age", "age"], "AGE")
    with pytest.raises(InputError, match=r"no column 'left' in churn\.csv\. Its columns are 'a', 'b'"):
        find_column(["a", "b"], "left", "churn.csv")
