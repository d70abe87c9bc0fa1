"""Metrics, estimators and splits that the user brings."""

import os
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import polars as pl
import pytest
from catboost import CatBoostClassifier
from sklearn import metrics
from sklearn.compose import ColumnTransformer, make_column_transformer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import TimeSeriesSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from tables import QUICK, mixed_table
from threadpoolctl import threadpool_info, threadpool_limits

from metapick import AutoClassifier, AutoRegressor, InputError, load

X, amount, bought = mixed_table()


def alone(estimator):
    return AutoClassifier(max_trials=1, include=[], cv=2, extra_workflows={"mine": estimator})


def rmse(truth, guess):
    return np.mean((truth - guess) ** 2) ** 0.5


@pytest.mark.parametrize("metric", [rmse, lambda truth, guess: 1 - pd.Series(truth).corr(pd.Series(guess))])
@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_a_loss_is_minimised_whatever_its_name_or_its_value_for_a_constant(metric):
    model = AutoRegressor(metric=metric, include=["ridge", "constant"], max_trials=9).fit(X, amount)
    assert model.score(X, amount) > 0.9


def test_scikit_learns_log_loss_function_gives_the_built_in_score():
    ours, theirs = (AutoClassifier(**QUICK, metric=m).fit(X, bought) for m in ("log_loss", metrics.log_loss))
    assert theirs.validation_score_ == pytest.approx(ours.validation_score_)


def test_a_trial_that_the_metric_cannot_score_fails_alone():
    extras = {name: name for name in ("ridge", "knn(k=5)")}
    search = AutoRegressor(metric="neg_mean_gamma_deviance", max_trials=2, extra_workflows=extras)
    board = search.fit(X, np.exp(amount)).leaderboard_
    assert board["state"].tolist() == ["ok", "failed"]
    assert "neg_mean_gamma_deviance failed" in board["note"][1]


def test_class_weights_name_the_users_labels():
    y = np.where(bought == "yes", 2, 1)
    plain, weighted = (LogisticRegression(alpha=100, class_weight=weights) for weights in (None, {1: 20}))
    shares = [np.mean(alone(each).fit(X, y).predict(X) == 1) for each in (plain, weighted)]
    assert shares[1] > shares[0] + 0.05


def test_an_estimator_for_the_other_task_is_refused():
    with pytest.raises(InputError, match="'mine' cannot do regression"):
        AutoRegressor(extra_workflows={"mine": LogisticRegression()}).fit(X, amount.round())


def test_a_pipeline_that_picks_columns_takes_polars_and_loosely_matched_names():
    pipeline = make_pipeline(make_column_transformer(("passthrough", ["size"])), LogisticRegression())
    model = alone(pipeline).fit(pl.from_pandas(X), bought)
    assert model.score(X.rename(columns=str.upper), bought) > 0.8


def test_a_users_catboost_leaves_no_logs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert alone(CatBoostClassifier(iterations=20)).fit(X, bought).score(X, bought) > 0.8
    assert os.listdir() == []


def test_a_journal_refuses_a_split_that_differs_only_in_its_training_rows(tmp_path):
    AutoRegressor(**QUICK, cv=TimeSeriesSplit(2), journal=tmp_path).fit(X, amount)
    with pytest.raises(InputError, match="another split"):
        AutoRegressor(**QUICK, cv=TimeSeriesSplit(2, gap=50), journal=tmp_path).fit(X, amount)


def test_interval_labels_are_saved_and_odd_columns_export(tmp_path):
    table = pd.DataFrame({5: X["size"], 3: pd.array([None, 1, 2] * 100, "Int64")})
    bands = pd.cut(amount, 3)
    model = AutoClassifier(**QUICK).fit(table, bands)
    model.save(tmp_path / "model")
    assert (load(tmp_path / "model").predict(table) == bands).mean() > 0.7
    assert model.to_pipeline("logistic").fit(table, bought).score(table, bought) > 0.8


def test_predicting_from_several_threads_leaves_the_thread_limits_as_they_were():
    model, many = AutoRegressor(**QUICK).fit(X, amount), pd.concat([X] * 4)
    with threadpool_limits(2):
        before = threadpool_info()
        with ThreadPoolExecutor(4) as threads:
            answers = list(threads.map(model.predict, [many] * 12))
        assert threadpool_info()[: len(before)] == before
    np.testing.assert_allclose(answers[-1][:300], model.predict(X))


def test_a_pipeline_that_uses_polars_runs_after_polars_has_run_here():
    polars = pytest.importorskip("polars")
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(60, 2)), columns=["a", "b"])
    polars.from_pandas(X).select(polars.all().sum())
    steps = ColumnTransformer([(name, StandardScaler(), [name]) for name in X]).set_output(transform="polars")
    own = {"mine": make_pipeline(steps, Ridge())}
    model = AutoRegressor(40, include=[], extra_workflows=own, cv=2, n_jobs=1).fit(X, X["a"] * 2)
    assert model.leaderboard_["state"].tolist() == ["ok"]
