import itertools
import math
import time
from dataclasses import dataclass

import numpy as np
import pandas as pd
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LinearRegression
from sklearn.pipeline import make_pipeline
from tables import QUICK, mixed_table

from metapick import AutoClassifier, AutoRegressor, InputError, load
from metapick.data.schema import Schema
from metapick.data.target import Target
from metapick.search.explaining import BASE, contributions, importances
from metapick.search.model import TableModel
from metapick.search.novelty import far_notice, far_rows
from metapick.search.reference import Reference


@dataclass
class Formula(TableModel):
    formula: object = None

    def respond_to_features(self, features, table=None, n_jobs=None):
        return self.formula(features)


def model_of(X, formula=None):
    schema = Schema.infer(X)
    reference = Reference.of(schema.encode(X), schema)
    return Formula(schema, Target("regression"), [], 1.0, None, None, reference, formula=formula)


def normal(rows, columns, seed=0):
    return np.random.default_rng(seed).normal(size=(rows, columns))


def exact_shapley(formula, row, background):
    def worth(columns):
        return formula(np.where(np.isin(np.arange(len(row)), columns), row, background)).mean()

    n, values = len(row), np.zeros(len(row))
    for column, size in itertools.product(range(n), range(n)):
        for others in itertools.combinations(set(range(n)) - {column}, size):
            values[column] += (worth([*others, column]) - worth(others)) / (n * math.comb(n - 1, size))
    return values


@pytest.mark.parametrize(
    ("formula", "samples", "tolerance"),
    [
        (lambda x: x[:, 0] * x[:, 1] + np.sin(x[:, 2]) + np.maximum(x[:, 0], x[:, 3]), 12, 1e-12),
        (lambda x: np.tanh(x[:, 0] * x[:, 1] * x[:, 2]) + (x[:, 1:4].sum(axis=1) > 0), 1200, 0.02),
    ],
    ids=["pairs are exact", "triples converge"],
)
def test_contributions_are_shapley_values(formula, samples, tolerance):
    background, X = normal(12, 5), normal(4, 5, seed=1)
    found = contributions(model_of(background, formula), X, samples=samples)
    expected = [exact_shapley(formula, row, background) for row in X]
    np.testing.assert_allclose(found.drop(columns=BASE), expected, atol=tolerance)
    np.testing.assert_allclose(found[BASE], formula(background).mean())
    assert (found["x4"] == 0).all()


def test_the_default_background_is_typical():
    X, slopes = normal(5000, 6), np.arange(1.0, 7)
    found = contributions(model_of(X, lambda x: x @ slopes), X[:20]).drop(columns=BASE)
    assert np.abs(found / slopes - (X[:20] - X.mean(axis=0))).to_numpy().max() < 0.2


def test_a_row_is_explained_alike_in_any_company_and_batch(monkeypatch):
    X = np.where(normal(40, 4, seed=2) > 1, np.nan, normal(40, 4).round())
    model = model_of(X, lambda x: np.nan_to_num(x, nan=3).prod(axis=1))
    together = contributions(model, X)
    np.testing.assert_allclose(together.sum(axis=1), model.respond(X), atol=1e-12)
    np.testing.assert_allclose(contributions(model, X[7:8]), together[7:8], atol=1e-12)
    monkeypatch.setattr("metapick.search.explaining._BATCH_CELLS", 400)
    np.testing.assert_allclose(contributions(model, X), together, atol=1e-12)
    assert contributions(model, X[:0]).shape == (0, 5)


@pytest.mark.parametrize("task", ["number", "two classes", "three classes"])
def test_contributions_of_a_saved_model_sum_to_its_answer(task, tmp_path):
    X, amount, bought = mixed_table()
    X.insert(0, "customer_id", [f"C{number}" for number in range(len(X))])
    y = {"number": amount, "two classes": bought}.get(task, pd.cut(amount, 3, labels=list("abc")))
    (AutoRegressor if task == "number" else AutoClassifier)(**QUICK).fit(X, y).save(tmp_path / "model")
    model, rows = load(tmp_path / "model"), X.iloc[[9, 3, 200], ::-1]
    found, answers = contributions(model.model_, rows), model.model_.respond(rows)
    if task != "number":
        answers = answers[:, 1] if task == "two classes" else answers.max(axis=1)
    np.testing.assert_allclose(found.sum(axis=1), answers, atol=1e-12)
    assert list(found) == [*X, BASE] and list(found.index) == [9, 3, 200]
    assert (found["customer_id"] == 0).all()
    assert list(importances(model.model_, seconds=0.2).index[:2]) == ["size", "colour"]


def test_a_pipeline_that_reads_the_table_is_explained_against_given_rows():
    X, *_ = mixed_table()
    pipeline = make_pipeline(make_column_transformer(("passthrough", ["size"])), LinearRegression())
    model = (
        AutoRegressor(max_trials=1, extra_workflows={"mine": pipeline})
        .fit(X, 3 * X["size"].to_numpy())
        .model_
    )
    with pytest.raises(InputError, match="Pass some training rows as background"):
        contributions(model, X[:3])
    found = contributions(model, X[:3], background=X[10:18], samples=8)
    np.testing.assert_allclose(found["size"], 3 * (X["size"][:3] - X["size"][10:18].mean()))
    np.testing.assert_allclose(found["colour"], 0, atol=1e-12)
    assert importances(model, X, 0.2).index[0] == "size"


def test_bad_settings_are_named():
    model = model_of(normal(9, 2), lambda x: x[:, 0])
    with pytest.raises(InputError, match="samples must be a whole number"):
        contributions(model, normal(1, 2), samples=0)
    with pytest.raises(InputError, match="no rows to compare with"):
        contributions(model, normal(1, 2), background=normal(0, 2))


def test_importance_of_a_line_is_its_slope_times_the_mean_gap():
    found = importances(model_of(normal(3000, 3), lambda x: x @ [1, 0, -3]), seconds=5)
    assert list(found.index) == ["x2", "x0", "x1"]
    np.testing.assert_allclose(found, np.array([3, 1, 0]) * 2 / math.sqrt(math.pi), rtol=0.15)


def test_a_slow_wide_model_is_screened_within_its_time(monkeypatch):
    clock = [0.0]

    def slow(x):
        clock[0] += 5e-4 * len(x)
        return 2 * x[:, 1234] + x[:, 77]

    model = model_of(normal(60, 3000), slow)
    monkeypatch.setattr(time, "monotonic", lambda: clock[0])
    found = importances(model, seconds=1)
    assert list(found.index[:2]) == ["x1234", "x77"] and found.isna().sum() > 2000
    assert clock[0] <= 1.05


def test_far_rows_say_which_cell_and_why():
    X, *_ = mixed_table()
    X["size"] = np.linspace(1, 5, len(X))
    new = X[:8].astype({"member": object}).iloc[:, ::-1].set_axis(list("abcdefgh"))
    new.loc["a", ["size", "colour"]] = 5.5, " RED"
    new.loc["b", "size"], new.loc["c", "size"], new.loc["d", "colour"] = 60, -9, "purple"
    new.loc["e", "day"], new.loc["f", "member"] = pd.Timestamp("2031-01-01"), "maybe"
    new.loc["g", ["size", "colour"]] = np.nan, None
    far = far_rows(model_of(X), new)
    assert far[["row", "column"]].to_numpy().tolist() == [
        [1, "size"],
        [2, "size"],
        [3, "colour"],
        [4, "day"],
        [5, "member"],
    ]
    assert far["why"][1] == "far below the training range, 1 to 5"
    assert far.loc[2, ["value", "why"]].tolist() == ["purple", "not seen in training"]
    assert far["why"][3].endswith(f"{X['day'].min():%Y-%m-%d} to {X['day'].max():%Y-%m-%d}")
    assert far_notice(far, 8).startswith("5 of 8 rows lie far from the training data in 'size', ")
    assert far_notice(far, 8).endswith("In row 2, 'size' is 60.0: far above the training range, 1 to 5.")
    assert far_notice(far_rows(model_of(X), X), len(X)) == ""


@pytest.mark.parametrize(("rows", "columns"), [(200, 3), (300, 400), (100_000, 10)])
def test_ordinary_rows_are_seldom_far_even_with_long_tails(rows, columns):
    X = np.exp(2 * normal(rows + 2000, columns))
    assert far_rows(model_of(X[:rows]), X[rows:])["row"].nunique() < 0.025 * 2000


def test_a_typo_in_one_column_does_not_blunt_the_others():
    X = normal(300, 4)
    X[5, 0] = X[9, 1] = X[11, 2] = 1e6
    assert far_rows(model_of(X), np.array([[0, 0, 0, 9.0]]))["column"].tolist() == ["x3"]


def test_new_categories_are_expected_where_many_were_seen_once():
    X = pd.DataFrame({"town": [f"t{n}" for n in np.random.default_rng(0).zipf(1.5, 2000)], "same": 1.0})
    assert far_rows(model_of(X), pd.DataFrame({"town": ["elsewhere"], "same": [2.0]})).empty


@pytest.mark.parametrize("shape", [(1, 1), (2, 3), (200_000, 5), (30, 20_000)])
def test_the_reference_is_small(shape):
    X = normal(*shape)
    X[:, 0] = np.nan
    assert model_of(X).reference.rows.size <= min(100_000, 256 * shape[1])
