import numpy as np
import pandas as pd
import pytest
from tables import mixed_table

from metapick import AutoClassifier, AutoRegressor

X, amount, bought = mixed_table(rows=600)
MEMORISES = {"include": ["knn", "extra_trees"], "exclude": ["cfs", "mi"], "max_trials": 3, "random_state": 0}


def wandering():
    rng = np.random.default_rng(0)
    table = pd.DataFrame({"day": pd.date_range("2020", periods=900), "noise": rng.normal(size=900)})
    return table, pd.Series(rng.normal(size=900).cumsum() + np.arange(900) / 2)


@pytest.mark.parametrize("step", [1, -1])
def test_a_dated_table_that_random_folds_flatter_is_scored_on_later_rows(step):
    table, level = (part.iloc[::step] for part in wandering())
    model, told = (AutoRegressor(**MEMORISES, cv=cv).fit(table, level) for cv in (None, 5))
    assert "in order of 'day'" in model.cautions_[-1]
    assert "each later than" in model.validation_.split
    assert model.estimate_.score > 2 * told.estimate_.score
    assert not any("order" in caution for caution in told.cautions_)


def test_without_a_date_the_score_on_the_last_rows_is_named():
    table, level = wandering()
    model = AutoRegressor(**MEMORISES).fit(np.column_stack([np.arange(900) ** 1.5, table["noise"]]), level)
    assert "order of the rows matters" in model.cautions_[-1]


def test_a_column_filled_in_afterwards_is_kept_and_named():
    refund = np.where(bought == "yes", np.random.default_rng(0).uniform(5, 9, 600), np.nan)
    model = AutoClassifier(**MEMORISES).fit(X.drop(columns="size").assign(refund=refund), bought)
    (caution,) = model.cautions_
    assert "'refund' alone nearly gives the target" in caution
    assert "refund" in model.model_.schema.sources


@pytest.mark.parametrize(("kind", "y"), [(AutoClassifier, bought), (AutoRegressor, amount)])
def test_an_honest_table_raises_no_caution_however_it_is_sorted(kind, y):
    for order in (X.index, X["day"].argsort(), y.argsort()):
        assert kind(**MEMORISES).fit(X.iloc[order], y.iloc[order]).cautions_ == []
