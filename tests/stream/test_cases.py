"""What real feeds do to a stream."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from sklearn.dummy import DummyRegressor
from sklearn.linear_model import LinearRegression
from streams import SELECTORS, drive, make_stream, small

from metapick import InputError, MetapickWarning, backtest


@pytest.mark.parametrize("settings", [{}, {"selector": "metastream", "pool": ["LR", "CART"]}])
def test_a_column_that_appears_is_learned_and_one_that_vanishes_is_missing(settings):
    X, _ = make_stream(500)
    y, stream = 3 * X["b"].to_numpy(), small(**settings)
    drive(stream, X[["a", "kind"]], y, stop=150)
    outputs = np.array(drive(stream, X[["b", "kind"]], y, start=150))
    assert np.isfinite(outputs).all()
    assert np.mean((outputs[-100:, 0] - y[-100:]) ** 2) < 0.05 * y.var()
    assert stream.status_["failures"] == {}


def test_columns_are_matched_by_name_and_unnamed_ones_must_keep_their_number():
    X, y = make_stream(100)
    stream = small().fit(X, y)
    assert stream.predict(X[["kind", "b", "a"]][:5]).tolist() == stream.predict(X[:5]).tolist()
    assert stream.predict(X[:5].to_numpy()).tolist() == stream.predict(X[:5]).tolist()
    with pytest.raises(InputError, match="2 unnamed columns"):
        stream.forecast(np.zeros((1, 2)))


@pytest.mark.parametrize("pool", ["default", ["CART", "NB"]])
def test_a_new_class_and_a_new_category_are_learned(pool):
    X, y = make_stream(400, classifies=True)
    late = (np.arange(400) > 150) & (X["b"] > 0)
    X.loc[late, "kind"], y = "w", np.where(late, "brand new", y)
    result = backtest(small(True, pool=pool), X, y)
    assert result.stream.classes_.tolist() == ["brand new", "down", "up"]
    assert np.mean(result.predictions[300:][late[300:]] == "brand new") > 0.9
    assert result.probabilities[10:].sum(axis=1).tolist() == pytest.approx([1] * 390)
    assert result.stream.status_["failures"] == {}


class FailsOnMarker(LinearRegression):
    def fit(self, X, y):
        if y[-1] == 99:
            raise ArithmeticError("singular")
        return super().fit(X, y)


@pytest.mark.parametrize("selector", SELECTORS)
def test_a_learner_that_raises_sits_out_and_is_counted(selector):
    X, y = make_stream(200)
    y = np.where(np.arange(200) == 79, 99, y)
    result = backtest(small(selector=selector, pool={"frail": FailsOnMarker(), "mean": "recent_mean"}), X, y)
    assert np.isfinite(result.predictions).all()
    assert result.errors.index[result.errors["frail"].isna()].tolist() == [0, 80]
    assert result.weights.loc[80].tolist() == [0, 1]
    assert result.stream.status_["failures"] == {"frail": 1}
    assert result.stream.status_["last_errors"] == {"frail": "ArithmeticError: singular"}


def test_before_any_label_a_regressor_says_zero_and_a_classifier_names_no_class():
    X, _ = make_stream(2)
    assert small().forecast_interval(X).tolist() == [[0, -np.inf, np.inf]] * 2
    stream = small(True)
    assert pd.isna(stream.forecast(X)).all()
    assert stream.status_["before_first_label"] == 2
    assert stream.observe([7]).forecast(X).tolist() == [7, 7]
    assert small(True, classes=["b", "a"]).forecast_proba(X).tolist() == [[0.5, 0.5]] * 2


@pytest.mark.parametrize("labels_come", [True, False])
def test_the_checkpoint_stops_growing(tmp_path, labels_come):
    generator, sizes = np.random.default_rng(0), []
    stream = small(window=100, block=500, meta_window=10, max_waiting=2000, pool=["linear", "autoregression"])
    for start in range(0, 100_000, 500):
        ids = range(start, start + 500)
        stream.forecast({"a": generator.normal(size=500), "serial": [f"n{at}" for at in ids]}, ids)
        if labels_come:
            stream.observe(generator.normal(size=500), ids)
        if start + 500 in (10_000, 100_000):
            stream.save(tmp_path / "stream")
            sizes.append((tmp_path / "stream").stat().st_size)
    assert sizes[1] < 1.15 * sizes[0]
    assert len(stream.router_.engines[0].history.buffers["y"]) < 4000
    assert stream.status_["expired"] == (0 if labels_come else 97_500)


def test_expiry_spares_the_rows_of_the_call_itself_and_warns_once():
    X, y = make_stream(100)
    stream = small(max_waiting=20)
    stream.forecast(X[:50])
    stream.observe(y[:15])
    with pytest.warns(MetapickWarning, match="expired"):
        stream.forecast(X[50:60])
    stream.observe(y[30:60])
    assert (stream.status_["expired"], stream.status_["waiting"]) == (15, 0)
    assert stream.router_.engines[0].blocks == {}


def test_labels_are_matched_by_id_in_any_order():
    X, y = make_stream(120)
    ordered, shuffled, generator = small(), small(), np.random.default_rng(0)
    for start in range(0, 120, 10):
        rows = np.arange(start, start + 10)
        ids = np.array([f"row {at}" for at in rows])
        assert ordered.forecast(X.iloc[rows]).tolist() == shuffled.forecast(X.iloc[rows], ids).tolist()
        order = generator.permutation(10)
        ordered.observe(y[rows])
        shuffled.observe(y[rows][order], ids[order])


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda s, X: s.observe([1, 2], ids=[3, 0]), "No row with the id 0"),
        (lambda s, X: s.observe([1, 2], ids=[3, "other"]), "No row with the id 'other'"),
        (lambda s, X: s.observe([1, 2], ids=[3, 3]), "given twice"),
        (lambda s, X: s.observe([1, 2], ids=[3]), "1 ids for 2 labels"),
        (lambda s, X: s.observe([1, np.nan]), "missing"),
        (lambda s, X: s.observe([1, "high"]), "high"),
        (lambda s, X: s.observe(range(5)), "5 labels, but 4 rows"),
        (lambda s, X: s.forecast(X[:1], ids=[4]), "already waiting"),
        (lambda s, X: s.forecast(X[:1].assign(kind="new", b="oops", more=1)), "'b' holds 'oops'"),
        (lambda s, X: s.partial_fit(X[:2], [1, np.inf]), "infinite"),
        (lambda s, X: s.fit(X[:2], [1]), "2 rows, but y has 1"),
    ],
)
def test_a_refused_call_changes_nothing(tmp_path, call, message):
    import zipfile

    X, _ = make_stream(5)
    stream = small()
    stream.forecast(X, ids=range(5))
    stream.observe([1.0], ids=[0]).save(tmp_path / "before")
    with pytest.raises(InputError, match=message):
        call(stream, X)
    stream.save(tmp_path / "after")
    with zipfile.ZipFile(tmp_path / "before") as before, zipfile.ZipFile(tmp_path / "after") as after:
        assert all(before.read(name) == after.read(name) for name in before.namelist())


@pytest.mark.parametrize("selector", ["blend", "metastream", "default", "blast", "mlpol"])
def test_after_a_change_of_level_the_choice_moves_once(selector):
    generator = np.random.default_rng(1)
    y = np.where(np.arange(900) < 300, 0, 10) + generator.normal(size=900)
    pool = {name: DummyRegressor(strategy="constant", constant=at) for name, at in (("low", 0), ("high", 10))}
    choices = backtest(
        small(selector=selector, pool=pool, meta_window=20), generator.normal(size=(900, 2)), y
    ).choices
    assert choices.iloc[2] == "low"
    moves = np.flatnonzero(choices != choices.shift())
    assert choices.iloc[-1] == "high"
    # MetaStream's forest may waver while it has only a few examples of the new level.
    assert np.ptp(moves[moves > 2]) <= (3 if selector == "metastream" else 0)


@pytest.mark.parametrize("change", [600, 602, 607])
def test_the_default_pool_follows_a_change_of_level_at_once(change):
    generator = np.random.default_rng(1)
    y = np.where(np.arange(900) < change, 0, 50) + generator.normal(size=900)
    predictions = backtest(small(window=100), generator.normal(size=(900, 2)), y).predictions
    assert np.abs(predictions[610:] - 50).mean() < 1.5
    assert np.abs(predictions[610:] - 50).max() < 12


def test_one_wild_reading_does_not_spoil_its_column():
    X, _ = make_stream(400)
    y = 3 * X["a"].to_numpy()
    X.loc[150, "a"] = -1e200
    predictions = backtest(small(pool="linear"), X, y).predictions
    assert np.mean((predictions[300:] - y[300:]) ** 2) < 0.05 * y.var()


def test_a_wide_window_is_described_in_bounded_memory():
    X = np.random.default_rng(0).normal(size=(420, 500))
    stream = small(window=400, block=200, pool=["linear", "last_label"], meta_features="paper")
    stream.fit(X[:400], X[:400, 7])
    tracemalloc.start()
    predictions = stream.forecast(X[400:])
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 100 * 2**20
    assert len(stream.router_.engines[0].metadata.names) < 50_000
    assert np.corrcoef(predictions, X[400:, 7])[0, 1] > 0.95


@pytest.mark.parametrize(("scale", "offset"), [(1, 1e9), (1e-9, 0), (1e12, 0)])
def test_units_and_offsets_do_not_matter(scale, offset):
    X, y = make_stream(300)
    plain = backtest(small(), X, y - 20).scores["nmse"]
    moved = backtest(small(), X.assign(a=X["a"] * scale + offset), (y - 20) * scale - offset).scores["nmse"]
    assert moved == pytest.approx(plain, rel=0.1)


@pytest.mark.parametrize("classifies", [False, True])
@pytest.mark.parametrize("X", [np.ones((120, 2)), np.full((120, 1), np.nan), pd.DataFrame(index=range(120))])
def test_constant_labels_and_useless_columns_trouble_no_learner(X, classifies):
    result = backtest(small(classifies), X, np.full(120, 3))
    assert result.predictions[10:].tolist() == pytest.approx([3] * 110)
    assert result.stream.status_["failures"] == {}


@pytest.mark.parametrize(
    "settings",
    [
        {"window": 0},
        {"block": 2.5},
        {"window": "soon"},
        {"window": "3d"},
        {"selector": "best"},
        {"pool": []},
        {"pool": ["XGB"]},
        {"pool": [LinearRegression]},
        {"meta_features": ["colour"]},
        {"meta_learner": LinearRegression()},
        {"meta_target": "all"},
        {"coverage": 90},
        {"time": "when"},
        {"by": "route"},
    ],
)
def test_a_bad_setting_is_named(settings):
    X, _ = make_stream(2)
    ((name, value),) = settings.items()
    word = {"meta_features": "colour", "time": value, "by": value, "pool": "pool|XGB"}.get(name, name)
    with pytest.raises(InputError, match=word):
        small(**settings).forecast(X)
