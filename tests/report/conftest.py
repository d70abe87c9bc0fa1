import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyClassifier, DummyRegressor
from sklearn.linear_model import LinearRegression
from sklearn.naive_bayes import GaussianNB
from tables import QUICK, mixed_table

from metapick import AutoClassifier, AutoRegressor, StreamClassifier, StreamRegressor, backtest
from metapick.ranking.evaluation import evaluate

MARKUP = '<img src=x onerror="alert(1)"></style><b>&amp;'
DOLLARS = r"_cost $\frac{ in $"


@pytest.fixture(scope="session")
def odd_names():
    return [MARKUP, DOLLARS, "顧客の年齢" * 12, "عمر\x00{{ 7*7 }}", "W" * 400]


@pytest.fixture(scope="session")
def classifier(odd_names):
    X, _, bought = mixed_table()
    X.columns = [*odd_names, "day"]
    return AutoClassifier(metric="f1", positive=DOLLARS, **QUICK).fit(
        X, bought.map({"yes": DOLLARS, "no": MARKUP}).rename(MARKUP)
    )


@pytest.fixture(scope="session")
def regressor():
    X, amount, _ = mixed_table()
    return AutoRegressor(**QUICK).fit(X, amount, np.arange(len(X)) % 3)


def shifting_rows():
    """The target's level jumps at row 700."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"a": rng.normal(size=1200), "b": rng.normal(size=1200)})
    return X, X["a"] + rng.normal(0, 0.3, 1200) + 5 * (X.index >= 700)


def small_stream(kind, **settings):
    learners = (
        (GaussianNB(), DummyClassifier())
        if kind is StreamClassifier
        else (LinearRegression(), DummyRegressor())
    )
    return kind(
        60,
        20,
        pool=dict(zip([MARKUP, DOLLARS], learners, strict=True)),
        selector="blast",
        random_state=0,
        **settings,
    )


@pytest.fixture(scope="session")
def replayed():
    return backtest(small_stream(StreamRegressor), *shifting_rows())


@pytest.fixture(scope="session")
def replayed_backwards_by_key():
    X, y = shifting_rows()
    X["when"] = pd.date_range("2024-01-01", periods=len(X), freq="h")
    X = pd.concat([X.assign(site="steady"), X.assign(site="shifting")], ignore_index=True)
    y = pd.concat([y - 5 * (y.index >= 700), y], ignore_index=True)
    return backtest(small_stream(StreamRegressor, time="when", by="site"), X[::-1], y[::-1])


@pytest.fixture(scope="session")
def replayed_classes():
    X, y = shifting_rows()
    return backtest(small_stream(StreamClassifier), X, np.where(y > 0.5, MARKUP, DOLLARS))


@pytest.fixture(scope="session")
def evaluation():
    rng = np.random.default_rng(0)
    table = pd.DataFrame(
        [(dataset, f"w{n}") for dataset in [MARKUP, *"abcdefg"] for n in range(12)],
        columns=["dataset", "workflow"],
    )
    table = table.assign(score=rng.uniform(0.5, 1, len(table)), seconds=rng.lognormal(0, 1, len(table)))
    return evaluate(table, ["ar", "ar-star", "oracle"])
