import csv

import numpy as np
import pandas as pd
import pytest

from metapick.data.files import write_csv
from metapick.data.writing import csv_line
from metapick.errors import InputError


def test_values_are_written_plainly(capfd):
    frame = pd.DataFrame(
        {
            "id": ["007", 'a,"b"', None],
            "n": [1.0, -0.1, np.nan],
            "ok": [True, False, True],
            "at": pd.to_datetime(["2024-01-02 00:00", "2024-01-02 03:04", None]),
            "Zoë": pd.array([1, None, 3], dtype="Int64"),
        }
    )
    expected = (
        'id,n,ok,at,Zoë\n007,1,True,2024-01-02,1\n"a,""b""",-0.1,False,2024-01-02 03:04:00,\n,,True,,3\n'
    )
    write_csv(None, [frame.iloc[:1], frame.iloc[:0], frame.iloc[1:]])
    assert capfd.readouterr().out == expected
    assert "".join(map(csv_line, [frame.columns, *frame.itertuples(index=False)])) == expected


@pytest.mark.parametrize("text", ["=1+1", " =A1", "+A1", "-2+3", "@SUM(A1)", "-cmd|' /C calc'!A0", "\t=1"])
def test_formulas_are_neutralised(text, tmp_path):
    write_csv(tmp_path / "out.csv", [pd.DataFrame({text: [text]})])
    with open(tmp_path / "out.csv", newline="") as file:
        assert list(csv.reader(file)) == [["'" + text]] * 2


@pytest.mark.parametrize(
    "text", ["-1", "-1.5e-3", "+1", "-5%", "-", "+", "+ve", "+44 20 7946 0000", "<=50K", "a=b"]
)
def test_ordinary_labels_are_not(text):
    assert csv_line([text]) == text + "\n"


def test_floats_come_back_exactly_and_a_missing_one_keeps_its_line(tmp_path):
    values = np.r_[np.nan, np.random.default_rng(0).normal(size=50) * 10.0 ** np.arange(-25, 25)]
    write_csv(tmp_path / "out.csv", [pd.DataFrame({"prediction": values})])
    read = pd.read_csv(tmp_path / "out.csv", dtype=object)
    np.testing.assert_array_equal([float(cell) for cell in read["prediction"]], values)


def test_a_failure_leaves_the_earlier_file(tmp_path):
    def frames():
        yield pd.DataFrame({"a": [1]})
        raise InputError("bad row")

    (tmp_path / "out.csv").write_text("earlier")
    with pytest.raises(InputError, match="bad row"):
        write_csv(tmp_path / "out.csv", frames())
    assert [path.read_text() for path in tmp_path.iterdir()] == ["earlier"]
