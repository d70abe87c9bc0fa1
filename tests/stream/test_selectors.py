import numpy as np
import pandas as pd
import pytest
from scipy.optimize import minimize
from sklearn.dummy import DummyRegressor
from sklearn.metrics import cohen_kappa_score
from sklearn.tree import DecisionTreeClassifier
from streams import make_stream, small

from metapick import InputError, backtest
from metapick.stream.blend import least_error_weights
from metapick.stream.metadata import Advice
from metapick.stream.selectors import Selector

LEVELS = {
    name: DummyRegressor(strategy="constant", constant=at) for at, name in enumerate(["zero", "one", "two"])
}


def signalled(n_blocks=90):
    """In each block one level is right, at random, and the column `signal` says which."""
    generator = np.random.default_rng(0)
    level = generator.integers(3, size=n_blocks).repeat(10)
    X = pd.DataFrame(generator.normal(size=(len(level), 2)), columns=["signal", "noise"])
    X["signal"] = level + 0.1 * X["signal"]
    return X, level + generator.normal(0, 0.1, len(level))


def on_levels(**settings):
    return small(**{"pool": LEVELS, "refit_every": 1000, "meta_features": ["attributes"], **settings})


@pytest.mark.parametrize(
    "settings",
    [
        {"meta_learner": "rf"},
        {"meta_learner": DecisionTreeClassifier()},
        {"meta_target": "best", "morphology": "MDInd"},
        {"meta_target": "errors"},
        {"meta_target": "ranking"},
        {"meta_learner": "svm", "meta_features": {"signal": lambda window: window.selection[:, 0].mean()}},
    ],
)
def test_metastream_learns_what_the_attributes_signal(settings):
    blocks = backtest(on_levels(selector="metastream", **settings), *signalled()).blocks[-40:]
    assert (blocks["choice"] == blocks["best"]).mean() > 0.85


def test_blend_trusts_advice_that_has_been_right():
    advised = backtest(on_levels(meta_refit_every=10), *signalled(), warm_up=500)
    alone = backtest(on_levels(meta_features=[]), *signalled(), warm_up=500)
    assert advised.scores["mse"] < 0.3 * alone.scores["mse"]


def test_default_and_blast_follow_their_definitions():
    X, y = signalled(40)
    two = {name: LEVELS[name] for name in ("zero", "two")}
    default = backtest(small(selector="default", pool=two, meta_window=5), X, y)
    winners = default.errors.dropna().idxmin(axis=1)
    assert default.choices[6:].tolist() == [winners[at : at + 5].mode()[0] for at in range(34)]
    blast = backtest(small(selector="blast", pool=LEVELS), X, y)
    recent = blast.errors.rolling(4).sum().shift()[5:].idxmin(axis=1)
    assert blast.choices[5:].tolist() == recent.tolist()


@pytest.mark.parametrize(("selector", "expected"), [("mean", 1.0), ("mlpol", 1.6), ("blend", 1.6)])
def test_weights_reach_the_best_mix(selector, expected):
    y = np.random.default_rng(0).normal(1.6, 0.1, 600)
    predictions = backtest(
        on_levels(selector=selector, meta_features=[]), np.zeros((600, 1)), y, step=2
    ).predictions
    assert predictions[-100:].mean() == pytest.approx(expected, abs=0.05)


@pytest.mark.parametrize("seed", range(5))
def test_convex_weights_match_scipy(seed):
    generator = np.random.default_rng(seed)
    errors = generator.normal(size=(40, 6)) * generator.uniform(0.3, 2, 6) + generator.normal(size=(40, 1))
    products, present = errors.T @ errors / 40, np.arange(6) != seed
    best = minimize(
        lambda w: w @ products @ w,
        present / 5,
        bounds=[(0, int(flag)) for flag in present],
        constraints={"type": "eq", "fun": lambda w: w.sum() - 1},
        tol=1e-12,
    )
    assert least_error_weights(products, present) == pytest.approx(best.x, abs=2e-3)


def test_scores_kappa_and_oracle_match_a_direct_count():
    X, y = signalled(60)
    result = backtest(
        on_levels(selector="blast", pool={name: LEVELS[name] for name in ("zero", "two")}), X, y
    )
    truth, blocks = y[40:], result.blocks[4:]
    assert result.scores["nmse"] == pytest.approx(
        np.mean((result.predictions[40:] - truth) ** 2) / truth.var()
    )
    assert result.kappa["zero/two"] == pytest.approx(cohen_kappa_score(blocks["choice"], blocks["best"]))
    per_block = ((truth[:, None] - [0, 2]) ** 2).reshape(-1, 10, 2).mean(axis=1) / truth.var()
    assert result.oracle == pytest.approx(per_block.min(axis=1).mean())
    assert result.learner_scores.tolist() == pytest.approx(per_block.mean(axis=0).tolist())
    assert result.best_fixed == (
        ["zero", "two"][per_block.mean(axis=0).argmin()],
        pytest.approx(per_block.mean(axis=0).min()),
    )


def test_meta_level_features_count_the_labelled_meta_examples():
    result = backtest(on_levels(selector="blast", meta_features="meta_level", meta_window=10), *signalled(30))
    past, features = result.blocks[-11:-1], result.meta_features.iloc[-1]
    ones = past[past["best"] == "one"]
    assert features["class_share.meta[one]"] == len(ones) / 10
    assert features["class_error_rate.meta[one]"] == (ones["choice"] != "one").mean()
    assert features[f"last_predicted.meta[{past['choice'].iloc[-1]}]"] == 1
    assert features["last_correct.meta"] == (past["choice"] == past["best"]).iloc[-1]


def test_importance_finds_the_signal_and_tells_dependent_from_independent():
    measures = {"centre": lambda window: window.selection.mean(axis=0), "rows": lambda window: len(window.y)}
    X, y = signalled()
    X = X.assign(
        wide=100 * X["noise"][::-1].to_numpy(), mirror=lambda frame: -frame["wide"], noise=X["noise"] * 100
    )
    result = backtest(on_levels(selector="mean", meta_features=measures), X, y)
    ranked = result.importance(("zero", "two"))
    assert ranked.index[0] == "centre[signal]"
    assert ranked["dependent"].iloc[0]
    assert ranked["importance"].iloc[0] > 0.15 > 0.03 > ranked["importance"].iloc[1:].abs().max()
    assert ranked.attrs["independent_share"] == 0
    with pytest.raises(InputError, match="no learner 'three'"):
        result.importance(("zero", "three"))


def test_a_selector_of_ones_own():
    class Last(Selector):
        def advise(self, features, metadata):
            return Advice(np.eye(len(metadata.learners))[-1])

    assert set(backtest(on_levels(selector=Last()), *signalled(5)).predictions[10:]) == {2}


@pytest.mark.parametrize("classifies", [False, True])
def test_the_papers_pool_runs(classifies):
    X, y = make_stream(240, classifies)
    result = backtest(small(classifies, pool="paper", selector="default", refit_every=40), X[:120], y[:120])
    assert set(result.errors) == ({"RF", "SVM", "CART"} | ({"NB"} if classifies else {"PPR", "MARS", "LR"}))
    assert result.stream.status_["failures"] == {}
    assert result.scores["accuracy"] > 0.8 if classifies else result.scores["nmse"] < 0.2


def test_a_time_column_of_numbers_is_no_meta_feature():
    X, y = signalled(5)
    result = backtest(on_levels(time="Tick"), X.assign(tick=np.arange(len(X))), y)
    assert "mean.X_train[signal]" in result.meta_features
    assert not [name for name in result.meta_features if "tick" in name]
