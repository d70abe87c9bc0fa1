"""Parquet, ARFF and workbooks."""

import datetime as dt
from decimal import Decimal

import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from metapick.data.files import ReadOptions, iter_table, read_table
from metapick.data.schema import Schema
from metapick.errors import InputError

ARFF = r"""% A comment
@RELATION weather

@attribute 'wind speed' REAL % in knots
@attribute sky{'partly, cloudy', 1, "it's clear"}
@ATTRIBUTE note string
@attribute day date "dd/MM/yyyy"
@data
1.5, 'partly, cloudy', 'it\'s 50% wet', 01/02/2024
?,1,'?',? % a remark
% between rows
{1 "it's clear", 2 'a, b'}
{}
"""


def rows(frame):
    return frame.astype(object).where(frame.notna(), None).to_numpy().tolist()


def test_arff_dense_and_sparse(tmp_path):
    (tmp_path / "a.arff").write_text(ARFF)
    frame = read_table(tmp_path / "a.arff")
    assert list(frame) == ["wind speed", "sky", "note", "day"]
    assert rows(frame) == [
        [1.5, "partly, cloudy", "it's 50% wet", "01/02/2024"],
        [None, "1", "?", None],
        [0, "it's clear", "a, b", None],
        [0, "partly, cloudy", None, None],
    ]
    schema = Schema.infer(frame)
    assert [column.kind for column in schema.columns] == ["number", "category", "category", "date"]
    assert schema.encode(frame)[0, -1] == (dt.date(2024, 2, 1) - dt.date(1970, 1, 1)).days


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (ARFF + "1,2\n", "Line 14 has 2 values for 4"),
        (ARFF + "fast,1,a,?\n", "Line 14 has 'fast'"),
        (ARFF + "{9 1}\n", "Line 14 is not a sparse row"),
        (ARFF.replace("string", "relational"), "Line 6 should declare"),
        (ARFF.partition("@data")[0], "no @data"),
    ],
    ids=range(5),
)
def test_bad_arff(content, message, tmp_path):
    (tmp_path / "a.arff").write_text(content)
    with pytest.raises(InputError, match=message):
        read_table(tmp_path / "a.arff")


def test_parquet_keeps_its_types_and_drops_an_unnamed_index(tmp_path):
    frame = pd.DataFrame(
        {
            "code": ["007", "NA", "007"],
            "grade": pd.Categorical(["low", "high", "low"], ["low", "high"], ordered=True),
            "label": pd.Categorical(["yes", "YES ", "yes"]),
            "price": [Decimal("1.50"), None, Decimal("2.25")],
            "tags": [[1], [2, 3], [1]],
        },
        index=[5, 3, 9],
    )
    frame.to_parquet(tmp_path / "a.parquet")
    read = read_table(tmp_path / "a.parquet")
    assert rows(read.iloc[:2, :4]) == [["007", "low", "yes", 1.5], ["NA", "high", "yes", None]]
    assert Schema.infer(read).encode(read)[:2, 1].tolist() == [0, 1]
    assert list(read) == list(frame)


def test_parquet_from_polars(tmp_path):
    table = pl.DataFrame({"a": ["x", "y"], "b": [dt.date(2024, 1, 1), None]}).with_columns(
        c=pl.col("a").cast(pl.Categorical)
    )
    table.write_parquet(tmp_path / "a.parquet")
    assert rows(read_table(tmp_path / "a.parquet")) == [["x", pd.Timestamp("2024"), "x"], ["y", None, "y"]]


def test_parquet_in_batches_carries_long_identifiers(tmp_path):
    ids = [None, *range(2**60, 2**60 + 69_999)]
    pq.write_table(pa.table({"ref": ids, "size": [1.5] * 70_000}), tmp_path / "a.parquet")
    batches = list(iter_table(tmp_path / "a.parquet", schema=Schema.infer({"size": [1.0]})))
    assert len(batches) == 2
    assert str(batches[0]["ref"][2]) == str(2**60 + 1)
    assert batches[1].index[-1] == 69_999


def workbook(path, **sheets):
    book = openpyxl.Workbook()
    book.remove(book.active)
    for name, lines in sheets.items():
        sheet = book.create_sheet(name)
        for line in lines:
            sheet.append(line)
    book.save(path)
    return path


def test_a_sheet_as_people_lay_it_out(tmp_path):
    table = [
        ["Sales"],
        [],
        [None, "zip", "rate", "mixed", "day", "won", 2024],
        [None, "00501", 1.234, "2,5", dt.datetime(2024, 2, 1, 9, 30), True, 1],
        [None, 10001, None, 1.234, "2024-02-02", False, 2],
    ]
    frame = read_table(workbook(tmp_path / "a.xlsx", notes=[["Read me"], ["Made in 2024"]], data=table))
    assert list(frame) == ["zip", "rate", "mixed", "day", "won", "2024"]
    assert rows(frame) == [
        ["00501", 1.234, 2.5, pd.Timestamp("2024-02-01 09:30"), "TRUE", 1],
        ["10001", None, 1.234, pd.Timestamp("2024-02-02"), "FALSE", 2],
    ]
    assert frame["2024"].dtype.kind == "i"


def test_choosing_a_sheet(tmp_path):
    path = workbook(tmp_path / "a.xlsx", Train=[["a", "b"], [1, 2]], Test=[["a", "b"], [3, 4]])
    with pytest.raises(InputError, match=r"'Train', 'Test'\. Choose one with --sheet"):
        read_table(path)
    assert (
        rows(read_table(path, ReadOptions(sheet="test")))
        == rows(read_table(path, ReadOptions(sheet="2")))
        == [[3, 4]]
    )
    with pytest.raises(InputError, match="no sheet 'Other'"):
        read_table(path, ReadOptions(sheet="Other"))


def test_a_stray_far_cell_is_refused_before_it_takes_the_memory(tmp_path):
    book = openpyxl.Workbook()
    book.active["A1"], book.active["XFD100000"] = "a", "stray"
    book.save(tmp_path / "a.xlsx")
    with pytest.raises(InputError, match="XFD100000"):
        read_table(tmp_path / "a.xlsx")
