"""What a prediction may depend on, and when."""

import numpy as np
import pandas as pd
import pytest
from sklearn.base import BaseEstimator, RegressorMixin
from streams import SELECTORS, drive, make_stream, small

from metapick import backtest
from metapick.metafeatures.describer import GROUPS

FEATURE_SETS = [{"meta_features": [group]} for group in (*GROUPS, "meta_level")]
FEATURE_SETS += [{"meta_features": "all", "morphology": "MDInd", "histogram_bins": 3}]
QUICK_POOL = ["last_label", "linear", "lagged_linear"]


def assert_blind_to_the_future(stream, classifies, seed, **protocol):
    generator = np.random.default_rng(seed)
    X, y = make_stream(200, classifies, seed)
    other_X, other_y = make_stream(200, classifies, seed + 1000)
    step, horizon = protocol.pop("step", 10), int(generator.integers(0, 12))
    # The rows before `cut` are forecast while the labels from `unknown` on have not arrived.
    cut = int(generator.integers(150, 180)) // max(step, 10) * max(step, 10) // step * step
    unknown = cut - step - horizon
    changed_X, changed_y = pd.concat([X[:cut], other_X[cut:]]), np.r_[y[:unknown], other_y[unknown:]]
    changed_X.loc[cut:, "kind"] = "never seen"
    one, other = (
        backtest(stream, rows, labels, horizon, step=step, **protocol)
        for rows, labels in ((X, y), (changed_X, changed_y))
    )
    outputs = "probabilities" if classifies else "intervals"
    pd.testing.assert_frame_equal(
        getattr(one, outputs)[:cut], getattr(other, outputs)[:cut], check_exact=True
    )
    assert list(one.predictions[cut:]) != list(other.predictions[cut:])


@pytest.mark.parametrize("classifies", [False, True])
@pytest.mark.parametrize(("seed", "selector"), list(enumerate(SELECTORS)))
def test_no_selector_sees_late_labels_or_later_rows(selector, classifies, seed):
    pool = QUICK_POOL if selector == "metastream" else "default"
    stream = small(classifies, selector=selector, pool=pool)
    assert_blind_to_the_future(stream, classifies, seed, step=[10, 7, 25][seed % 3])


@pytest.mark.parametrize("selector", ["metastream", "blend"])
@pytest.mark.parametrize(("seed", "features"), list(enumerate(FEATURE_SETS)))
def test_no_feature_set_sees_late_labels_or_later_rows(features, selector, seed):
    classifies = (seed + (selector == "blend")) % 2 == 0
    assert_blind_to_the_future(
        small(classifies, selector=selector, pool=QUICK_POOL, **features), classifies, seed
    )


def test_lookahead_sees_no_label_and_no_later_block():
    stream = small(selector="metastream", pool=["LR", "CART"], refit_every=5)
    assert_blind_to_the_future(stream, False, 3, step=1, lookahead=True)


def test_lookahead_shows_the_whole_block_and_otherwise_only_the_rows_so_far():
    X, y = make_stream(60)
    stream = small(selector="mean", pool="linear", meta_features=["attributes", "target"])
    name = "mean.X_selection[a]"
    whole = backtest(stream, X, y, 3, step=1, lookahead=True).meta_features
    first = backtest(stream, X, y, 3, step=1).meta_features
    assert whole[name].tolist() == pytest.approx(X["a"].groupby(np.arange(60) // 10).mean().tolist())
    assert first[name].tolist() == pytest.approx(X["a"][::10].tolist())
    assert whole.loc[50, "mean.X_horizon[a]"] == pytest.approx(X["a"][47:50].mean())
    assert whole.loc[50, "mean.X_train[a]"] == pytest.approx(X["a"][7:47].mean())
    assert whole.loc[50, "mean.y_train"] == pytest.approx(y[7:47].mean())


class NewestLabel(RegressorMixin, BaseEstimator):
    """Tells which rows it was trained on, if the labels count the rows."""

    def fit(self, X, y):
        self.answer_ = y[-1] + len(y) / 1000
        return self

    def predict(self, X):
        return np.full(len(X), self.answer_)


@pytest.mark.parametrize(
    ("refit_every", "expected"), [(1, range(96, 116)), (10, [89] * 3 + [99] * 10 + [109] * 7)]
)
def test_a_batch_learner_trains_on_the_window_before_the_horizon(refit_every, expected):
    stream = small(pool=[NewestLabel()], refit_every=refit_every)
    result = backtest(stream, np.zeros((120, 1)), np.arange(120.0), horizon=3, step=1)
    assert result.predictions[100:] == pytest.approx(np.array(expected) + 0.04)


def test_fit_trains_batch_learners_on_the_last_window():
    stream = small(pool=[NewestLabel()], refit_every=500).fit(np.zeros((93, 1)), np.arange(93.0))
    assert stream.forecast([[0]]) == pytest.approx([92.04])
    assert stream.status_["forecast"] == 1


def test_meta_features_use_the_predictions_stored_on_arrival():
    stream = small(pool=[NewestLabel()], meta_features=["predictions"])
    result = backtest(stream, np.zeros((120, 1)), np.arange(120.0))
    stored = result.predictions[70:110].mean()
    assert result.meta_features.loc[110, "mean.pred_train[NewestLabel]"] == pytest.approx(stored)


def test_a_meta_example_is_labelled_only_when_all_its_rows_are():
    X, y = make_stream(20)
    stream = small()
    stream.forecast(X, ids=range(20))
    examples = stream.router_.engines[0].metadata
    stream.observe(y[1:19], ids=range(1, 19))
    assert len(examples.errors) == 0
    stream.observe(y[19], ids=19)
    assert len(examples.errors) == 1


@pytest.mark.parametrize("selector", SELECTORS)
def test_predict_answers_as_forecast_would_and_leaves_no_trace(selector):
    X, y = make_stream(200)
    plain, asked = (small(selector=selector, pool=QUICK_POOL) for _ in range(2))
    for stream in (plain, asked):
        drive(stream, X, y, 7, 4, stop=154)
    asked.predict(X[:35].assign(kind="new", extra=1.0))
    what_if = asked.predict_interval(X[154:161])
    outputs = drive(asked, X, y, 7, 4, start=154)
    assert outputs == drive(plain, X, y, 7, 4, start=154)
    assert what_if.tolist() == outputs[:7]


def test_backtest_equals_the_calls_that_it_stands_for_and_spares_its_stream():
    X, y = make_stream(150)
    stream = small()
    result = backtest(stream, X, y, horizon=13, step=6)
    assert not hasattr(stream, "router_")
    assert result.predictions.tolist() == [row[0] for row in drive(stream, X, y, 6, 13)]
