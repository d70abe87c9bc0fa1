import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from metapick.errors import InputError, MetapickWarning
from metapick.ranking.results import LEAST_SCORE
from metapick.ranking.table import results_of


def table(**changes):
    columns = {"dataset": ["x", "x", "y", "y"], "workflow": ["a", "b", "a", "b"]}
    return pd.DataFrame(columns | {"score": [0.9, 0.6, 0.7, 0.8], "seconds": [1.0, 2, 3, 4]} | changes)


def test_row_order_case_padding_and_other_columns_change_nothing():
    messy = table(dataset=[" x", "x ", "y", "y"], note="hi").rename(columns={"score": " Score"})[::-1]
    results = results_of(messy)
    assert (results.datasets, results.workflows) == (("x", "y"), ("a", "b"))
    assert_array_equal(results.scores, [[0.9, 0.6], [0.7, 0.8]])
    assert_array_equal(results.seconds, [[1, 2], [3, 4]])


def test_a_failure_keeps_its_time_and_an_untried_workflow_has_none():
    results = results_of(table(state=["ok", "Timeout", "cancelled", None]))
    assert_array_equal(results.scores, [[0.9, np.nan], [np.nan, 0.8]])
    assert_array_equal(results.seconds, [[1, 2], [np.nan, 4]])
    assert_array_equal(results.failed, [[False, True], [False, False]])


def test_a_failure_without_a_time_costs_as_much_as_the_slowest_trial():
    results = results_of(table(state=["ok", "failed", "ok", "ok"], seconds=[5, None, 3, 4]))
    assert results.seconds[0, 1] == 5


@pytest.mark.parametrize(
    ("changes", "options"),
    [
        ({"score": [1, 4, 3, 2]}, {"lower_is_better": True}),
        ({"score": [-1, -4, -3, -2]}, {}),
        ({"score": [1, 4, 3, 2], "metric": "RMSE"}, {}),
        ({"score": [-1, -4, -3, -2], "metric": "neg_log_loss"}, {}),
    ],
)
def test_losses_become_the_share_of_the_worst_loss_removed(changes, options):
    scores = results_of(table(**changes), **options).scores
    assert_allclose(scores, [[0.75, LEAST_SCORE], [LEAST_SCORE, 1 / 3]])


def test_the_constant_model_sets_the_scale_of_losses():
    losses = table(workflow=["a", "constant"] * 2, score=[1, 4, 3, 2], metric="mae")
    assert_allclose(results_of(losses).scores[:, 0], [0.75, LEAST_SCORE])


def test_several_metrics_need_a_choice_unless_each_dataset_has_one():
    both = pd.concat([table(metric="accuracy"), table(metric="f1", score=0.5)])
    with pytest.raises(InputError, match="several metrics: 'accuracy', 'f1'"):
        results_of(both)
    with pytest.raises(InputError, match="no metric 'auc'"):
        results_of(both, metric="auc")
    assert (results_of(both, metric="f1").scores == 0.5).all()
    assert_allclose(results_of(table(metric=["f1", "f1", "rmse", "rmse"])).scores[:, 0], [0.9, 0.125])


def test_a_time_of_zero_counts_as_half_the_least():
    with pytest.warns(MetapickWarning, match="count as 1 s"):
        assert results_of(table(seconds=[0, 2, 3, 4])).seconds[0, 0] == 1


@pytest.mark.parametrize(
    ("bad", "message"),
    [
        (table().drop(columns="seconds"), "'seconds'; the columns found are 'dataset'"),
        (table(workflow=["a", "a", "a", "b"]), "rows 1, 2 repeat"),
        (table(workflow=["a", None, "a", "b"]), "rows 2 name no workflow"),
        (table(score=[0.9, "high", 0.7, 0.8]), "rows 2 have a 'score' that is not a number"),
        (table(seconds=[1, 2, -3, None]), "rows 3, 4 have a missing, negative"),
        (table(state=["ok", "ok", "ok", "great"]), "rows 4 have an unknown state"),
        (table(family=["p", "q", "p", "p"]), "two families"),
        (table(state="failed"), "no finished trial"),
        (table(score=[1, -1, 1, 1], metric="rmse"), "rows 2 have a negative loss"),
    ],
)
def test_bad_tables_are_explained(bad, message):
    with pytest.raises(InputError, match=message):
        results_of(bad)


def test_meta_features_are_matched_by_dataset_however_its_id_is_typed():
    features = pd.DataFrame({"dataset": [31.0, 7.0], "rows": [1000, 5], "kind": ["a", "b"]})
    results = results_of(table(dataset=[31, 31, 40, 40]), features=features)
    assert results.feature_names == ("rows",)
    assert_array_equal(results.features, [[1000], [np.nan]])
