import pickle
import subprocess
import sys
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pytest
from sklearn.compose import make_column_transformer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import f1_score, make_scorer, recall_score
from sklearn.model_selection import KFold, cross_val_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from tables import QUICK, Misbehaving, mixed_table

from metapick import AutoClassifier, AutoRegressor, InputError, MetapickWarning, SearchError, Workflow, load

X, amount, bought = mixed_table()
X_new, amount_new, bought_new = mixed_table(seed=1)
# As for scikit-learn's forests: repeating a row changes the random draws, and weighting it does not.
EXCUSED = {f"check_sample_weight_equivalence_on_{kind}_data": "random folds" for kind in ("dense", "sparse")}


@pytest.fixture(scope="module")
def classifier():
    return AutoClassifier(**QUICK).fit(X, bought)


@parametrize_with_checks(
    [
        kind(max_trials=2, include=["logistic", "ridge", "tree"], cv=2, n_jobs=1)
        for kind in (AutoClassifier, AutoRegressor)
    ],
    expected_failed_checks=lambda _: EXCUSED,
)
@pytest.mark.filterwarnings("ignore::metapick.MetapickWarning")
def test_scikit_learns_checks(estimator, check):
    check(estimator)


def test_the_whole_catalogue_gives_good_models_and_a_leaderboard():
    model = AutoRegressor(max_trials=6, random_state=0, cv=3).fit(X, amount)
    assert model.score(X_new, amount_new) > 0.95
    board = model.leaderboard_
    assert list(board.columns[:5]) == ["workflow", "score", "seconds", "state", "weight"]
    assert (len(board), set(board["state"])) == (6, {"ok"})
    assert board["weight"].sum() == pytest.approx(1)
    assert model.validation_score_ <= board["score"].min() + 1e-9
    assert board["flattered"][board["workflow"].str.contains("lightgbm|network|catboost")].all()


def test_it_works_inside_pipelines_and_parallel_cross_validation():
    pipeline = make_pipeline(StandardScaler(), AutoClassifier(**QUICK))
    assert cross_val_score(pipeline, X[["size", "member"]], bought, cv=2, n_jobs=2).min() > 0.75


def test_polars_gives_what_pandas_gives(classifier):
    model = AutoClassifier(**QUICK).fit(pl.from_pandas(X), pl.from_pandas(bought))
    np.testing.assert_allclose(model.predict_proba(pl.from_pandas(X_new)), classifier.predict_proba(X_new))


@pytest.mark.parametrize(
    "labels", [(False, True), (-3, 10), (0.5, 2.5), tuple(pd.to_datetime(["2020", "2021"]))]
)
def test_labels_come_back_as_they_came(labels, tmp_path):
    y = pd.Series([labels[label == "yes"] for label in bought])
    AutoClassifier(**QUICK).fit(X, y).save(tmp_path / "model")
    predicted = load(tmp_path / "model").predict(X)
    assert predicted.dtype == y.to_numpy().dtype
    assert (predicted == y).mean() > 0.9


def test_five_rows_are_enough():
    model = AutoRegressor(max_trials=8, random_state=0).fit(X[:5], amount[:5])
    assert np.isfinite(model.predict(X)).all()
    labels = ["a", "b", "a", "b", "a"]
    assert set(AutoClassifier(max_trials=8, random_state=0).fit(X[:5], labels).predict(X)) <= {"a", "b"}


def test_when_every_workflow_raises_the_error_carries_the_cause():
    with pytest.raises(SearchError, match="mine: ZeroDivisionError: the real cause"):
        AutoClassifier(include=[], extra_workflows={"mine": Misbehaving("raise")}).fit(X, bought)


def test_a_class_with_one_row_is_named_and_keeps_its_column():
    with pytest.warns(MetapickWarning, match="'rare'"):
        model = AutoClassifier(**QUICK).fit(X[:41], ["a"] * 20 + ["b"] * 20 + ["rare"])
    probabilities = model.predict_proba(X)
    assert (model.classes_.tolist(), probabilities.shape) == (["a", "b", "rare"], (300, 3))
    assert (probabilities > 0).all()
    np.testing.assert_allclose(probabilities.sum(axis=1), 1)


def test_columns_align_by_name_and_an_unseen_category_predicts(classifier):
    expected = classifier.predict_proba(X_new)
    np.testing.assert_array_equal(classifier.predict_proba(X_new[X.columns[::-1]].assign(extra=1)), expected)
    np.testing.assert_allclose(classifier.predict_proba(X_new[:1]), expected[:1])
    assert np.isfinite(classifier.predict_proba(X_new.assign(colour="mauve", shop="new"))).all()
    with pytest.raises(InputError, match="'colour'"):
        classifier.predict(X_new.drop(columns="colour"))


@pytest.mark.parametrize("bad", [np.nan, np.inf])
def test_an_unlabelled_row_is_an_error_with_the_count_and_first_rows(bad):
    with pytest.raises(InputError, match=r"2 of 300 rows.* 4, 7"):
        AutoRegressor(**QUICK).fit(X, amount.mask(amount.index.isin([4, 7]), bad))


def test_the_target_left_among_the_features_is_an_error():
    with pytest.raises(InputError, match="still holds the target column 'amount'"):
        AutoRegressor(**QUICK).fit(X.assign(amount=amount), amount)


def test_groups_of_near_twins_with_random_labels_score_near_chance():
    rng, groups = np.random.default_rng(0), np.repeat(np.arange(20), 10)
    twins = rng.normal(size=(20, 5))[groups] + rng.normal(0, 0.01, (200, 5))
    search = AutoClassifier(metric="accuracy", include=["knn"], max_trials=3, random_state=0)
    labels = rng.permutation(np.arange(20) % 2)[groups]
    assert search.fit(twins, labels).validation_score_ > 0.95
    assert search.fit(twins, labels, groups=groups).validation_score_ < 0.75


@pytest.mark.parametrize("split", [{"cv": "time"}, {"cv": KFold(3)}, {"groups": np.arange(300) // 10}])
def test_weights_follow_their_rows_through_any_split(split):
    spoiled = np.arange(300) % 3 == 0
    groups, y = split.get("groups"), amount + 100 * spoiled
    model = AutoRegressor(**QUICK, cv=split.get("cv")).fit(X, y, np.where(spoiled, 1e-9, 2), groups)
    assert model.validation_score_ < 0.6
    assert model.score(X_new, amount_new) > 0.9


def test_winners_of_a_time_split_learn_from_the_newest_rows():
    days = np.random.default_rng(0).permutation(300)
    table = pd.DataFrame({"day": (pd.Timestamp("2020") + pd.to_timedelta(days, "D")).strftime("%d %b %Y")})
    search = AutoRegressor(
        time_column="day", include=[], extra_workflows={"t": "tree(prune=0)"}, max_trials=1
    )
    model = search.fit(table, days + 100.0 * (days > 285))
    assert model.validation_score_ > 20
    assert model.predict(table[days > 290]).min() > 380


def test_custom_scorers_and_lambdas_work_with_two_workers():
    def profit(estimator, rows, labels):
        return float((rows["size"].abs() * (estimator.predict(rows) == labels)).mean())

    recall = make_scorer(recall_score, pos_label="yes")
    for metric, low, high in [
        (profit, 0.6, 1),
        (recall, 0.85, 1),
        (lambda y, guess: np.mean(y != guess), 0, 0.1),
    ]:
        model = AutoClassifier(**QUICK, metric=metric, n_jobs=2).fit(X, bought)
        assert low <= model.validation_score_ <= high


def test_a_metric_that_the_knowledge_lacks_ranks_by_the_nearest():
    def order(metric):
        board = AutoClassifier(**QUICK, metric=metric, ranker="ar").fit(X, bought).leaderboard_
        return board.sort_values("order")["workflow"].tolist()

    assert order("average_precision") == order("roc_auc")


def test_f1_moves_the_threshold_for_the_positive_class_and_leaves_the_probabilities():
    rng = np.random.default_rng(0)
    features = rng.normal(size=(3000, 2))
    y = np.where(features[:, 0] + rng.logistic(size=3000) > 3, "a", "b")
    model = AutoClassifier(**QUICK, metric="f1", positive="a").fit(features[:2000], y[:2000])
    assert f1_score(y[2000:], model.predict(features[2000:]), pos_label="a") > 0.2
    assert model.predict_proba(features)[:, 0].mean() == pytest.approx((y == "a").mean(), abs=0.02)


def test_a_saved_model_moves_to_a_new_process(classifier, tmp_path):
    classifier.save(tmp_path / "first")
    (tmp_path / "first").rename(tmp_path / "moved")
    X_new.to_parquet(tmp_path / "rows.parquet")
    script = "import metapick, numpy, pandas; numpy.save('out', metapick.load('moved').predict_proba(pandas.read_parquet('rows.parquet')))"  # noqa: E501
    subprocess.run([sys.executable, "-c", script], cwd=tmp_path, check=True)
    np.testing.assert_array_equal(np.load(tmp_path / "out.npy"), classifier.predict_proba(X_new))
    pd.testing.assert_frame_equal(load(tmp_path / "moved").leaderboard_, classifier.leaderboard_)


def test_a_users_pipeline_gets_the_table_itself_goes_first_and_loads_only_when_trusted(tmp_path):
    columns = make_column_transformer((OneHotEncoder(), ["colour"]), ("passthrough", ["size"]))
    extras = {
        "mine": make_pipeline(columns, LogisticRegression(alpha=0.01)),
        "stump": Workflow("tree", {"depth": 1}),
    }
    model = AutoClassifier(**QUICK, extra_workflows=extras, ensemble=False).fit(X, bought)
    assert model.leaderboard_.loc[0, ["workflow", "order", "weight"]].tolist() == ["mine", 1, 1]
    model.save(tmp_path / "model")
    with pytest.raises(InputError, match="trusted=True"):
        load(tmp_path / "model")
    assert (load(tmp_path / "model", trusted=True).predict(X_new) == model.predict(X_new)).all()


def test_refit_trains_the_same_workflows_on_new_rows(tmp_path):
    extras = {name: name for name in ("lightgbm", "network", "cfs+kernel_ridge(rounds=2)")}
    AutoRegressor(max_trials=3, cv=2, extra_workflows=extras, random_state=0).fit(X, amount).save(
        tmp_path / "m"
    )
    model = load(tmp_path / "m").refit(X_new, 50 - amount_new)
    assert model.score(X, 50 - amount) > 0.85


@pytest.mark.parametrize("name", ["lightgbm", "catboost", "forest", "svm_rbf", "network", "cfs+kernel_ridge"])
@pytest.mark.parametrize(
    ("kind", "y", "y_new"), [(AutoClassifier, bought, bought_new), (AutoRegressor, amount, amount_new)]
)
def test_the_best_workflow_exports_as_a_pipeline(name, kind, y, y_new):
    notes = [f"it was a {colour} one and I paid {at} for it" for at, colour in enumerate(X["colour"])]
    model = kind(max_trials=1, cv=2, extra_workflows={name: name}, random_state=0).fit(
        X.assign(note=notes), y
    )
    with warnings.catch_warnings(action="ignore"):
        pipeline = model.to_pipeline().fit(X.assign(note=notes), y)
        assert (
            pipeline.score(X_new.assign(note=[f"a {colour} one" for colour in X_new["colour"]]), y_new) > 0.6
        )
    assert (b"metapick" in pickle.dumps(pipeline)) == (name in ("network", "cfs+kernel_ridge"))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"time_budget": -1}, "time_budget must be"),
        ({"max_trials": 1.5}, "max_trials must be"),
        ({"ranker": "best"}, "no ranker 'best'"),
        ({"cv": "group"}, "cv must be"),
        ({"include": ["ridge"]}, "leave no workflow"),
        ({"extra_workflows": {"mine": LogisticRegression}}, "must be an estimator"),
        ({"time_column": "colour"}, "must hold dates or numbers"),
        ({"knowledge": "nowhere"}, "not a knowledge base"),
    ],
)
def test_a_wrong_setting_is_named(settings, words):
    with pytest.raises(InputError, match=words):
        AutoClassifier(**settings).fit(X, bought)


def test_a_long_tailed_target_gets_workflows_that_take_its_logarithm():
    price, price_new = np.exp(amount / 2), np.exp(amount_new / 2)
    search = AutoRegressor(include=["ridge"], max_trials=20, random_state=0)
    assert not search.fit(X, amount).leaderboard_["workflow"].str.contains("target=log").any()
    assert search.fit(X, price).best_workflow_.takes_logs
    assert search.predict(X_new).mean() == pytest.approx(price_new.mean(), rel=0.1)
    assert search.refit(X, price).score(X_new, price_new) > 0.8
    assert search.to_pipeline().fit(X, price).score(X_new, price_new) > 0.6


def test_an_exported_pipeline_takes_durations_with_gaps():
    waited = pd.Series(pd.to_timedelta(np.arange(60) % 17, unit="min")).mask(np.arange(60) == 3)
    table, minutes = pd.DataFrame({"waited": waited}), waited.dt.total_seconds().fillna(480) / 60
    model = AutoRegressor(include="ridge(alpha=0.001)", max_trials=1, cv=2).fit(table, minutes)
    assert model.score(table, minutes) > 0.99
    assert model.to_pipeline().fit(table, minutes).score(table, minutes) > 0.99
