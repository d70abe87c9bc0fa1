import numpy as np
import pytest
from streams import drive, make_stream, small

from metapick import backtest

river = pytest.importorskip("river")
from river import evaluate, linear_model, metrics, naive_bayes, optim  # noqa: E402


@pytest.mark.parametrize("delay", [None, 5])
def test_rivers_own_validation_gives_our_score(delay):
    X, y = make_stream(150)
    stream = small()
    score = evaluate.progressive_val_score(
        zip(X.to_dict("records"), y, strict=True), stream, metrics.MSE(), delay=delay
    )
    assert stream.status_["scored"] == 150
    assert score.get() == pytest.approx(stream.status_["mse"])
    expected = np.array(drive(small(), X, y, step=1, horizon=(delay or 1) - 1))[:, 0]
    assert score.get() == pytest.approx(np.mean((expected - y) ** 2))


@pytest.mark.parametrize(
    ("metric", "least"), [(metrics.MacroF1(), 0.75), (metrics.ROCAUC(pos_val="up"), 0.5)]
)
def test_rivers_classification_metrics_skip_the_cold_start(metric, least):
    X, y = make_stream(300, classifies=True)
    rows = zip(X[:150].to_dict("records"), (y == "up").tolist(), strict=False)
    score = evaluate.progressive_val_score(rows, small(True), type(metric)(), delay=3)
    assert score.get() > least


def test_learn_one_settles_the_equal_row_or_trains_unscored():
    stream = small(pool="last_label")
    for value in (1.0, 2.0, None, 2.0):
        stream.predict_one({"a": value})
    stream.learn_one({"a": 2.0}, 5.0)
    stream.learn_one({}, 6.0)
    assert list(stream.router_.waiting.tickets) == [0, 3]
    stream.learn_one({"a": 9.0}, 7.0)
    assert (stream.status_["scored"], stream.status_["waiting"]) == (2, 2)
    assert stream.predict_one({"a": 0.0}) == 7


@pytest.mark.parametrize("classifies", [False, True])
def test_a_river_model_joins_the_pool(classifies):
    X, y = make_stream(600, classifies)
    model = naive_bayes.GaussianNB() if classifies else linear_model.LinearRegression(optim.SGD(0.05))
    rows = X[:300][["a"]] if classifies else X[:300]
    result = backtest(small(classifies, pool={"river": model, "last": "last_label"}), rows, y[:300])
    assert result.best_fixed[0] == "river"
    assert result.weights["river"].iloc[-1] > 0.8
    assert result.stream.status_["failures"] == {}


def test_a_river_model_for_two_classes_sits_out_among_three():
    X = np.random.default_rng(0).normal(size=(90, 2))
    pool = {"river": pytest.importorskip("river.linear_model").LogisticRegression(), "last": "last_label"}
    status = backtest(small(True, pool=pool), X, np.arange(90) % 3).stream.status_
    assert "two classes" in status["last_errors"]["river"]


def test_a_users_model_in_a_pool_gets_one_thread():
    from lightgbm import LGBMRegressor

    from metapick.stream.adapters import seeded_clone

    copy = seeded_clone(LGBMRegressor(n_jobs=2), 5)
    assert (copy.n_jobs, copy.random_state) == (1, 5)
