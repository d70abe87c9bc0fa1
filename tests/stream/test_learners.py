import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.neighbors import KNeighborsRegressor
from streams import make_stream, small

from metapick import backtest
from metapick.stream.demo import make_demand
from metapick.stream.lags import describe_past
from metapick.stream.least_squares import LeastSquares
from metapick.stream.online import _vote
from metapick.stream.seasons import find_periods


def test_recursive_least_squares_is_weighted_ridge_regression():
    generator = np.random.default_rng(0)
    X, Y = generator.normal(size=(200, 4)) + 1e6, generator.normal(size=(200, 2))
    fit = LeastSquares.blank(4, 2, half_life=50, penalty=3)
    for rows in np.split(np.arange(200), [1, 30, 150]):
        fit.learn(X[rows], Y[rows])
    ridge = Ridge(3).fit(X, Y, sample_weight=0.5 ** (np.arange(200)[::-1] / 50))
    assert fit.predict(X) == pytest.approx(ridge.predict(X), abs=1e-6)


def test_neighbours_match_scikit_learn():
    generator = np.random.default_rng(0)
    points, queries = generator.normal(size=(2, 50, 3)).astype("f4")
    labels = generator.normal(size=(50, 2))
    expected = KNeighborsRegressor(5, weights=lambda gaps: gaps**-2).fit(points, labels).predict(queries)
    assert _vote(queries, points.T.copy(), labels, 5) == pytest.approx(expected, abs=1e-3)


def test_lags_go_by_the_clock_and_stop_at_the_last_known_label():
    clock = np.delete(np.arange(100.0), [85, 86])
    lags = describe_past(clock[:, None].copy(), clock, np.array([10.0, 0]), np.array([97]), np.array([85]))[0]
    assert lags[:3].tolist() == [87, 84, np.mean([87, 84, 83, 82])]
    assert lags[5:8].tolist() == [79, np.mean([79, 69, 59, 49, 39, 29, 19]), 77]


@pytest.mark.parametrize(
    ("make", "expected"),
    [
        (lambda t, noise: np.sin(2 * np.pi * t / 37) + noise, [37, 0]),
        (
            lambda t, noise: np.sin(2 * np.pi * t / 24) * (1 + (t // 24 % 7 < 5)) + (t // 24 % 7 < 5) + noise,
            [24, 168],
        ),
        (lambda t, noise: noise, [0, 0]),
        (lambda t, noise: t / 100 + noise, [0, 0]),
    ],
)
def test_seasons_are_found_from_the_labels(make, expected):
    generator = np.random.default_rng(0)
    t = np.flatnonzero(generator.random(3000) > 0.1).astype(float)
    assert find_periods(t, make(t, generator.normal(0, 0.3, len(t))), dated=False).tolist() == expected


@pytest.fixture(scope="module")
def demand():
    return backtest(small(window=336, block=24), *make_demand(3000))


def test_blend_beats_every_learner_of_its_pool_on_drifting_demand(demand):
    assert demand.scores["nmse"] < demand.best_fixed[1] < 0.2 * demand.learner_scores["last_label"]


def test_intervals_keep_their_coverage_through_drift(demand):
    assert 0.88 < demand.scores["coverage"] < 0.92
    generator = np.random.default_rng(0)
    y = generator.exponential(size=4000) * np.repeat([1, 10, 0.1, 3], 1000)
    result = backtest(
        small(pool="recent_mean", window=400, coverage=0.8, block=20), np.zeros((4000, 1)), y, 30
    )
    assert result.scores["coverage"] == pytest.approx(0.8, abs=0.02)


def test_probabilities_are_calibrated_even_if_the_learner_is_overconfident():
    generator = np.random.default_rng(0)
    y = np.cumsum(generator.random(4000) < 0.2) % 2
    result = backtest(
        small(True, pool="last_label", selector="mean", block=100), np.zeros((4000, 1)), y, step=1
    )
    assert result.probabilities[2000:].max(axis=1).mean() == pytest.approx(0.8, abs=0.04)


def test_on_a_random_walk_blend_is_as_good_as_the_last_label():
    generator = np.random.default_rng(0)
    result = backtest(
        small(window=200), generator.normal(size=(3000, 3)), generator.normal(size=3000).cumsum()
    )
    assert result.scores["nmse"] < 1.04 * result.learner_scores["last_label"]


def test_pandas_polars_and_dicts_give_the_same_answers():
    polars = pytest.importorskip("polars")
    X, y = make_stream(80)
    X["when"] = pd.date_range("2024-01-01", periods=80, freq="h")
    forms = [X, polars.from_pandas(X), X.to_dict("records"), X.astype({"kind": "category", "when": str})]
    first, *others = (backtest(small(), form, y).predictions.tolist() for form in forms)
    assert others == [first] * 3
