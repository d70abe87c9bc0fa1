"""Delimited text, as people save it."""

import bz2
import datetime as dt
import gzip
import lzma
import warnings
import zipfile

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.parquet
import pytest
from numpy import nan
from numpy.testing import assert_array_equal

from metapick.data import delimited, frames, limits
from metapick.data.files import ReadOptions, iter_table, read_table
from metapick.data.schema import Schema
from metapick.data.target import Target
from metapick.errors import InputError, MetapickWarning

CLEAN = """zip,country,plan,income,visits,joined
00501,NA,Basic,1234.5,3,2024-01-31
10001,US,"Pro, plus",-20.25,1200,2024-02-01
02134,DE,Basic,,7,2023-12-25
00501,NA,Basic,0.5,0,
"""
EXPECTED = {
    "zip": ["00501", "10001", "02134", "00501"],
    "country": ["NA", "US", "DE", "NA"],
    "plan": ["Basic", "Pro, plus", "Basic", "Basic"],
    "income": [1234.5, -20.25, None, 0.5],
    "visits": [3, 1200, 7, 0],
    "joined": [*pd.to_datetime(["2024-01-31", "2024-02-01", "2023-12-25"]), None],
}
GERMAN = """zip;country;plan;income;visits;joined
00501;NA;Basic;1.234,5;3;31.01.2024
10001;US;Pro, plus;-20,25;1.200;01.02.2024
02134;DE;Basic;;7;25.12.2023
00501;NA;Basic;0,5;0;
"""
HEADER, BODY = CLEAN.split("\n", 1)


def separated(separator):
    return CLEAN.replace(", ", "\0").replace(",", separator).replace("\0", ", ")


def columns(frame):
    return frame.astype(object).where(frame.notna(), None).to_dict("list")


@pytest.fixture
def save(tmp_path):
    def save(content, name="table.csv"):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        return tmp_path / name

    return save


FORMS = {
    "clean": CLEAN,
    "semicolons and decimal commas": GERMAN,
    "tabs": separated("\t"),
    "bars": separated("|"),
    "space after separator": separated(", "),
    "byte-order mark": "\ufeff" + CLEAN,
    "Windows line ends": CLEAN.replace("\n", "\r\n"),
    "old Mac line ends": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "title": "Customers, by region\n\n" + CLEAN,
    "title with commas": "Customers, plans, visits, 2024\n" + CLEAN,
    "title with a comma above semicolons": "Kunden, Stand 2024;;;;;\n;;;;;\n" + GERMAN,
    "export details": "Exported:,2024-11-18\nSource:,CRM\n" + CLEAN,
    "comments": "# made by a, b, c and d, for e\n" + CLEAN + "# end\n",
    "group names": "Who,,What,How much,,When\n" + CLEAN,
    "separator hint": "sep=;\n" + GERMAN,
    "units": f"{HEADER}\n,,,EUR,per year,\n{BODY}",
    "empty rows": CLEAN.replace("\n02134", "\n\n  \n,,,,,\n02134") + ",,,,,\n,,,,,\n",
    "totals": CLEAN + "Total,,,1214.75,1210,\n",
    "footnote": CLEAN + "\nSource: our own records\n",
    "padded footnote": CLEAN + ",,,,,\nSource: our own records,,,,,\n",
    "separator at line ends": CLEAN.replace("\n", ",\n"),
    "separator after the data only": HEADER + "\n" + BODY.replace("\n", ",\n"),
    "separator after the header only": f"{HEADER},\n{BODY}",
    "thousands": CLEAN.replace("1234.5", '"1,234.50"').replace("1200", '"1,200"'),
    "accounts": CLEAN.replace("1234.5", "$1234.50").replace("-20.25", "($20.25)"),
    "missing markers": CLEAN.replace(",,7", ",N/A,7").replace("0,\n", "0,-\n"),
    "month first": CLEAN.replace("2024-01-31", "1/31/2024").replace("2024-02-01", "2/1/2024"),
    "case and spaces": CLEAN.replace("DE,Basic", "DE , BASIC ").replace("plan", " plan "),
}


@pytest.mark.filterwarnings("ignore::metapick.errors.MetapickWarning")
@pytest.mark.parametrize("form", FORMS)
def test_every_form_gives_the_same_table(form, save):
    clean = read_table(save(CLEAN))
    schema, path = Schema.infer(clean), save(FORMS[form])
    assert columns(read_table(path)) == EXPECTED
    assert_array_equal(schema.encode(read_table(path, schema=schema)), schema.encode(clean))


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("a\n1,5\n2,5\n", {"a": [1.5, 2.5]}),
        ('a\n1\n""\n3\n', {"a": [1, None, 3]}),
        ("a,b\n,1\n 2,3\n", {"a": [None, 2], "b": [1, 3]}),
        ("a,,c\nx,y,z\nx,v,w\n", {"a": ["x", "x"], "Unnamed: 1": ["y", "v"], "c": ["z", "w"]}),
        ("a;b\n", {"a": [], "b": []}),
        (",a\n0,x\n1,y\n", {"Unnamed: 0": [0, 1], "a": ["x", "y"]}),
        ("name,2019,2020\nx,1,2\n", {"name": ["x"], "2019": [1], "2020": [2]}),
        ("# a,b\n1,2\n", {"a": [1], "b": [2]}),
        ("#,b\n1,2\n", {"#": [1], "b": [2]}),
        ("a,b\nx;y;z,1\nu;v;w,2\n", {"a": ["x;y;z", "u;v;w"], "b": [1, 2]}),
        ("size, cm;mass, kg\n1,5;2,5\n3;4\n", {"size, cm": [1.5, 3], "mass, kg": [2.5, 4]}),
        ('a,b\n5" pipe,"one\n""two"""\n', {"a": ['5" pipe'], "b": ['one "two"']}),
        ("a\tb\tc\n1\t2\n3\t4\t5\n6\t7\n", {"a": [1, 3, 6], "b": [2, 4, 7], "c": [None, 5, None]}),
        ("a,b\n1,\n,\n,2\n", {"a": [1, None, None], "b": [None, None, 2]}),
        ("a,b\n1.5,2.5\nNA,NA\n", {"a": [1.5, None], "b": [2.5, None]}),
        ("a,b\nTotal,1\nPart,2\nTotal,3\n", {"a": ["Total", "Part", "Total"], "b": [1, 2, 3]}),
        ("a,b\n9007199254740993,1\n,2\n", {"a": ["9007199254740993", None], "b": [1, 2]}),
        ("a,b\n12345678901234567890123,1\n", {"a": ["12345678901234567890123"], "b": [1]}),
        ("a,b\nTRUE,None\nFALSE,Some\nNA,?\n", {"a": ["TRUE", "FALSE", None], "b": ["None", "Some", None]}),
        ("a,b\n1.234,x\n", {"a": [1.234], "b": ["x"]}),
        ("id,b\naB,1\nAb,2\nab,3\n", {"id": ["aB", "Ab", "ab"], "b": [1, 2, 3]}),
        ("t,b\n2024-01-01T01:00+01:00,1\n", {"t": [pd.Timestamp("2024-01-01")], "b": [1]}),
    ],
)
def test_small_tables(content, expected, save):
    with warnings.catch_warnings(action="error"):
        assert columns(read_table(save(content))) == expected


def test_rows_that_are_left_out_are_announced(save):
    with pytest.warns(MetapickWarning, match="'Total'"):
        read_table(save(FORMS["totals"]))
    with pytest.warns(MetapickWarning, match="Line 7, 'Source"):
        read_table(save(FORMS["footnote"]))
    with pytest.warns(MetapickWarning, match="1 empty row"):
        read_table(save(FORMS["empty rows"]))


@pytest.mark.parametrize(
    ("content", "message", "options", "value"),
    [
        ("a,b\n01/02/2024,1\n", "--dayfirst", ReadOptions(dayfirst=True), pd.Timestamp("2024-02-01")),
        ("a,b\n01/02/2024,1\n", "--monthfirst", ReadOptions(dayfirst=False), pd.Timestamp("2024-01-02")),
        ("a;b\n1.234;1\n", "--decimal", ReadOptions(decimal=","), 1234),
        ("a;b\n1,234;1\n", "--decimal", ReadOptions(decimal=","), 1.234),
        ("a\tb\n1,234\t1\n", "--decimal", ReadOptions(decimal="."), 1234),
        ("a,b\nZoë,1\n".encode("cp1252"), "--encoding", ReadOptions(encoding="cp1252"), "Zoë"),
        ("a,b\nZoë,1\n".encode("utf-16"), "--encoding", ReadOptions(encoding="utf-16"), "Zoë"),
        ("a,b\nZoe,1\n".encode("utf-16-le"), "--encoding", ReadOptions(encoding="utf-16-le"), "Zoe"),
    ],
)
def test_an_ambiguous_file_names_the_option_that_settles_it(content, message, options, value, save):
    with pytest.raises(InputError, match=rf"table\.csv.*{message}"):
        read_table(save(content))
    assert read_table(save(content), options)["a"][0] == value


def test_one_column_settles_the_notation_of_another(save):
    frame = read_table(save("a;b;c;d\n1.234;0,5;01/02/2024;13/02/2024\n"))
    assert (frame["a"][0], frame["c"][0]) == (1234, pd.Timestamp("2024-02-01"))


def test_a_small_file_is_read_as_the_training_file_was(save):
    training = read_table(save("id;code;cost;day\n1;007;1,5;13/01/1970\n2;A1;2,5;14/01/1970\n3;A1;3;\n"))
    schema = Schema.infer(training.iloc[:, :4])
    frame = read_table(save("Day;COST;code;id;ref\n02/01/1970;1,250;7;0042;1.50\n"), schema=schema)
    assert schema.encode(frame)[0, :3].tolist() == [0, 1.25, 1]
    assert frame[["id", "ref"]].to_numpy().tolist() == [["0042", "1.50"]]
    with pytest.raises(InputError, match=r"table\.csv\. Row 2 of column 'cost' holds 'free'"):
        read_table(save("code,cost,day\n7,1,\n7,free,\n"), schema=schema)


def test_a_label_has_one_class_however_it_was_typed(save):
    y = read_table(save("x,y\n1,yes\n2, Yes\n3,yes\n4,no\n5,NO \n6,no.\n7,no\n"))["y"]
    assert Target.infer(y).classes.tolist() == ["no", "yes"]


def test_a_word_among_numbers_is_missing_and_noted(save):
    frame = read_table(save("a;b\n" + "".join(f"{at + 1},125;0,5\n" for at in range(30)) + "unknown;1\n"))
    schema = Schema.infer(frame)
    assert_array_equal(schema.encode(frame)[-2:, 0], [30.125, nan])
    assert "'unknown'" in schema.notes[0]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("", "It is empty"),
        ("a,b\n1,2\n\n3,4,5\n6,7\n", "Line 4 has 3 cell"),
        ("Title\n\na,b,c\n1,2,3\n4,5", "Line 5 has 2 cell.*cut short"),
        ("a,b,c\n1,2,3\nsee the note\n4,5,6\n", "Line 3 has 1 cell"),
        ("a,b\n1,2,5\n3,4,5\n", "Line 2 has 3 cell"),
        ('a,b\n1,"open\n2,x\n3,y\n', "Line 2 opens a quotation mark"),
        ('a,b\n1,x\n2,"open\n', "Line 3 opens a quotation mark"),
        ("1,1,0\n2,3,4\n", "its columns are '1', '1', '0'"),
        ("a," * 100_001 + "\n", "limit is 100,000"),
        ("a\n" + "x" * (2**24 + 2**19), "longer than 16,777,216"),
    ],
    ids=range(10),
)
def test_bad_files(content, message, save):
    with pytest.raises(InputError, match=rf"table\.csv.*{message}"):
        read_table(save(content))


@pytest.mark.parametrize("suffix", ["csv", "xlsx", "parquet", "arff", "csv.gz", "zip"])
def test_absent_and_damaged_files(suffix, save, tmp_path):
    with pytest.raises(InputError, match="No such file"):
        read_table(tmp_path / f"absent.{suffix}")
    with pytest.raises(InputError, match=f"Cannot read .*junk.{suffix}"):
        read_table(save(b"\xff\x00junk", f"junk.{suffix}"))


@pytest.mark.parametrize(
    ("suffix", "pack"),
    [
        ("GZ", gzip.compress),
        ("bz2", bz2.compress),
        ("xz", lzma.compress),
        ("zst", lambda data: pa.compress(data, "zstd", True)),
    ],
)
def test_compressed_files(suffix, pack, save):
    packed = pack(GERMAN.encode())
    assert columns(read_table(save(packed, f"table.csv.{suffix}"))) == EXPECTED
    with pytest.raises(InputError, match="cut short"):
        read_table(save(packed[:-12], f"table.csv.{suffix}"))


def test_a_zip_must_hold_one_file(tmp_path):
    path = tmp_path / "table.zip"
    with zipfile.ZipFile(path, "w") as archive:
        archive.writestr("data/table.csv", CLEAN)
    assert columns(read_table(path)) == EXPECTED
    with zipfile.ZipFile(path, "a") as archive:
        archive.writestr("other.csv", CLEAN)
    with pytest.raises(InputError, match="holds 2 files"):
        read_table(path)


def test_the_limit_on_unpacked_size(save, monkeypatch):
    monkeypatch.setattr(limits, "MAX_UNPACKED_BYTES", 2**20)
    with pytest.raises(InputError, match="times its size"):
        read_table(save(gzip.compress(b"a,b\n" + b"0,0\n" * 2**19), "table.csv.gz"))


@pytest.fixture
def small_blocks(monkeypatch):
    monkeypatch.setattr(delimited, "_HEAD_LENGTH", 2000)
    monkeypatch.setattr(delimited, "_BLOCK_LENGTH", 1)


@pytest.mark.usefixtures("small_blocks")
def test_batches_add_up_to_the_table(save):
    rows = [f'{at},{at}.25,"line {at % 7}\nnext"' for at in range(3000)]
    path = save("\n".join(["n,size,note", *rows]))
    whole = read_table(path)
    assert whole["size"].tolist() == [at + 0.25 for at in range(3000)]
    batches = list(iter_table(path))
    assert len(batches) > 5
    pd.testing.assert_frame_equal(pd.concat(batches), whole)


@pytest.mark.usefixtures("small_blocks")
def test_late_rows_count_for_the_type_and_are_numbered_rightly(save):
    start = "code,size\n" + "10001,1.5\n\n" * 3000
    frame = read_table(save(start + '00501,"1,000.5"\n'))
    assert frame.iloc[[0, -1]].to_numpy().tolist() == [["10001", 1.5], ["00501", 1000.5]]
    with pytest.raises(InputError, match="Line 6002 has 3"):
        read_table(save(start + "1,2,3\n"))
    with pytest.raises(InputError, match="Row 3001 of column 'size'"):
        list(iter_table(save(start + "1,big\n"), schema=Schema.infer(frame)))


def test_a_long_column_of_identifiers_is_carried_and_not_learned_from(save):
    frame = read_table(save("key,size\n" + "".join(f"k{at},{at % 9}\n" for at in range(200_000))))
    assert frame["key"].iloc[-1] == "k199999"
    assert_array_equal(Schema.infer(frame).encode(frame)[:, 0], np.arange(200_000) % 9)


def test_files_joined_end_to_end_lose_their_repeated_header(tmp_path):
    part = "size,kind\n1.5,a\n2.5,b\n"
    (tmp_path / "joined.csv").write_text(part + "\ufeff" + part, encoding="utf-8")
    with pytest.warns(UserWarning, match="repeat the column names"):
        assert read_table(tmp_path / "joined.csv").to_dict("list") == {
            "size": [1.5, 2.5] * 2,
            "kind": ["a", "b"] * 2,
        }


def test_sparks_date_for_no_end_stays_in_its_year(tmp_path):
    ends = pa.table({"end": pa.array([dt.datetime(9999, 12, 31)], pa.timestamp("us"))})
    pyarrow.parquet.write_table(ends, tmp_path / "ends.parquet", use_deprecated_int96_timestamps=True)
    assert read_table(tmp_path / "ends.parquet")["end"][0].year == 9999


def test_long_text_is_cast_in_parts(monkeypatch):
    monkeypatch.setattr(frames, "_CHUNK_BYTES", 100)
    words = [f"word {at}" for at in range(50)]
    plain = frames.with_plain_types(pa.table({"text": pa.array(words, pa.large_string())}))["text"]
    assert plain.to_pylist() == words and plain.num_chunks > 1
