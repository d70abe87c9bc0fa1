import time

import numpy as np
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from sklearn.linear_model import Ridge
from tables import QUICK, mixed_table

from metapick import AutoRegressor
from metapick.errors import InputError
from metapick.search.ensemble import greedy_weights

X, amount, _ = mixed_table()


class SlowToAnswer(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        self.model_ = Ridge().fit(X, y)
        return self

    def predict(self, X):
        time.sleep(0.03)
        return self.model_.predict(X)


def fitted(latency_ms, **settings):
    settings = {"include": ["constant"], "max_trials": 2, "cv": 5, "random_state": 0} | settings
    return AutoRegressor(**settings, extra_workflows={"slow": SlowToAnswer()}, latency_ms=latency_ms).fit(
        X, amount
    )


def models_of(model):
    return {member.workflow.name: len(member.models) for member in model.model_.members}


def test_a_cap_takes_fold_models_first_and_then_the_member():
    assert models_of(fitted(None))["slow"] == 5
    assert 1 <= models_of(fitted(110))["slow"] <= 2
    tight = fitted(25)
    assert "slow" not in models_of(tight) and "slow" in set(tight.leaderboard_["workflow"])
    assert tight.estimate_.score > 0.9 * amount.std()  # That of the constant, and not of the slow leader


def test_a_cap_that_nothing_meets_gives_the_quickest_workflow_and_says_so():
    model = fitted(1e-3)
    assert list(models_of(model).values()) == [1] and "slow" not in models_of(model)
    assert any(
        "No workflow is sure to answer a row within 0.001 ms" in caution for caution in model.cautions_
    )
    with pytest.raises(InputError, match="latency_ms must be a number of milliseconds above zero"):
        fitted(0)


def test_a_journal_without_timings_is_run_again_under_a_cap(tmp_path):
    plain = AutoRegressor(**QUICK, journal=tmp_path).fit(X, amount)
    capped = AutoRegressor(**QUICK, journal=tmp_path, latency_ms=500).fit(X, amount)
    assert not capped.cautions_ and capped.score(X, amount) > plain.score(X, amount) - 0.02


def test_the_chosen_prices_never_add_up_to_more_than_one():
    rng = np.random.default_rng(0)
    for _ in range(50):
        errors, prices = rng.normal(size=(12, 80)), rng.uniform(0.05, 1, 12)
        weights = greedy_weights(errors, np.ones(80), np.square, 20, prices)
        assert weights.sum() == pytest.approx(1) and prices[weights > 0].sum() <= 1 + 1e-9
