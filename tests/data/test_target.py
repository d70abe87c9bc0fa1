import datetime as dt

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.exceptions import DataConversionWarning
from sklearn.preprocessing import LabelEncoder

from metapick.data.archive import read_archive, write_archive
from metapick.data.target import Target, unlabelled
from metapick.errors import InputError


@pytest.mark.parametrize(
    "y",
    [
        ["b", "a", "B", "a"],
        np.array([3, -1, 3], np.int8),
        [True, False],
        [2.0, 1.0],
        [2**62 + 1, 2**62],
        pd.Series(["y", "x"], dtype="category"),
        pd.Series([2, 1], dtype="Int64"),
        pl.Series(["NA", "EU"]),
        [dt.date(2024, 1, 2), dt.date(2024, 1, 1)],
        np.array(["2024-01-02", "2024-01-01"], "M8[ns]"),
    ],
)
def test_classes_are_scikit_learns_and_come_back_as_they_came(y, tmp_path):
    write_archive(tmp_path / "target", "target", 1, Target.infer(y, "classification"))
    target = read_archive(tmp_path / "target", {"target": 1})[1]
    truth = LabelEncoder().fit(np.asarray(y))
    assert target.classes.tolist() == truth.classes_.tolist()
    assert target.encode(y).tolist() == truth.transform(np.asarray(y)).tolist()
    assert list(map(repr, target.decode(target.encode(y)).tolist())) == list(
        map(repr, np.asarray(y).tolist())
    )


def test_labels_of_several_types():
    target = Target.infer([1, "a", 1])
    assert target.decode(target.encode(["a", 1])).tolist() == ["a", 1]


@pytest.mark.parametrize(
    ("y", "task"),
    [
        ([0, 1, 2] * 5, "classification"),
        (list(range(200)), "regression"),
        ([0.5, 1.5, 2.25] * 5, "regression"),
        ([10, 25, 31, 47, 52], "regression"),
        (["1,5", "2,5", "4"], "regression"),
        (["01", "02", "03"], "classification"),
        (pd.Series(range(200), dtype="category"), "classification"),
    ],
)
def test_the_guess(y, task):
    target = Target.infer(y)
    assert (target.task, target.guessed) == (task, True)


def test_a_stated_task_wins():
    target = Target.infer(range(200), "classification")
    assert (target.n_classes, target.guessed) == (200, False)
    target = Target.infer([0, 1], "regression")
    assert (target.n_classes, target.classes, target.encode(["1,5"]).tolist()) == (0, None, [1.5])


@pytest.mark.parametrize(
    ("y", "asked", "positive"),
    [
        ([0, 1], None, 1),
        ([0, 1], "0", 0),
        ([True, False], "FALSE", False),
        (["Yes", "no"], None, "Yes"),
        (["fraud", "genuine"], None, "fraud"),
        (["default", "no default"], None, "default"),
        (["cat", "dog"], None, "dog"),
        (["cat", "dog"], "Cat", "cat"),
    ],
)
def test_the_positive_class(y, asked, positive):
    target = Target.infer(y, positive=asked)
    assert target.classes[target.positive] == positive


def test_labels_are_found_in_another_spelling():
    assert Target.infer([1, 2]).encode(["2", "1.0"]).tolist() == [1, 0]
    assert Target.infer(["no", "yes"]).encode([" YES", "No"]).tolist() == [1, 0]
    with pytest.raises(InputError, match="'maybe', first in row 2"):
        Target.infer(["no", "yes"]).encode(["no", "maybe"])


@pytest.mark.parametrize(
    ("y", "settings", "message"),
    [
        ([1.0, np.nan, np.inf], {}, "2 of 3 rows, first at positions 1, 2"),
        (["a", np.nan, "b"], {}, "1 of 3 rows"),
        (pd.Series([True, None], dtype="boolean"), {}, "1 of 2 rows"),
        (None, {}, "the target y is None"),
        (np.ones((3, 2)), {}, "1d array"),
        ([], {}, "0 sample"),
        (np.linspace(0, 1, 50), {"task": "classification"}, "Unknown label type: continuous"),
        ([f"c{at}" for at in range(1001)], {}, "limit is 1,000"),
        (["1", "high"], {"task": "regression"}, "row 2 of the target holds 'high'"),
        ([*map(str, range(50)), "n0ne"], {}, "row 51 of the target holds 'n0ne'"),
        (["a", "b"], {"positive": "c"}, "'c' is not one of 'a', 'b'"),
        (["a", "b", "c"], {"positive": "c"}, "two classes"),
        ([0, 1], {"task": "ranking"}, "not 'ranking'"),
    ],
)
def test_unusable_targets(y, settings, message):
    with pytest.raises(InputError, match=message):
        Target.infer(y, **settings)


def test_a_column_vector_warns_as_in_scikit_learn():
    with pytest.warns(DataConversionWarning):
        assert Target.infer(np.array([[0], [1]])).n_classes == 2


@pytest.mark.parametrize(
    ("y", "expected"),
    [
        ([1.0, np.nan, -np.inf], [0, 1, 1]),
        (["1.5", "NA", "inf", " "], [0, 1, 1, 1]),
        (["yes", "no", "NA", None], [0, 0, 1, 1]),
        (["US", "NA", "?"], [0, 0, 1]),
        (["mild", "None", "N/A"], [0, 0, 1]),
    ],
)
def test_unlabelled_rows(y, expected):
    assert unlabelled(y).tolist() == expected
