import numpy as np
import pandas as pd
import pytest
from streams import drive, make_stream, small

from metapick import InputError, backtest
from metapick.stream.sizes import Pace, seconds_of, suggest_sizes

QUICK_POOL = ["last_label", "linear"]


def hourly(n_rows=200):
    X, y = make_stream(n_rows)
    return X.assign(when=pd.date_range("2024-01-01", periods=n_rows, freq="h")), y


def test_durations_equal_the_rows_that_they_hold():
    X, y = hourly()
    by_rows = backtest(small(window=48, block=12), X, y, horizon=5)
    by_time = backtest(small(window="2d", block=pd.Timedelta(hours=12)), X, y, horizon="6h")
    assert by_time.predictions.tolist() == by_rows.predictions.tolist()


def test_a_live_stream_settles_its_durations_once_rows_have_come():
    X, y = hourly()
    stream = small(window="2d", block="12h", pool=QUICK_POOL)
    outputs = np.array(drive(stream, X, y, step=1, horizon=2))
    assert (stream.status_["window"], stream.status_["block"], stream.status_["scored"]) == (48, 12, 198)
    assert np.mean((outputs[170:, 0] - y[170:]) ** 2) < 0.3 * y.var()


@pytest.mark.parametrize(
    ("text", "seconds"), [("90min", 5400), ("2 Days", 172_800), ("1.5h", 5400), ("250ms", 0.25)]
)
def test_durations_as_typed(text, seconds):
    assert seconds_of("window", text) == seconds


def test_sizes_are_suggested_from_the_pace():
    assert suggest_sizes(10_000, Pace(np.arange(10_000) * 3600.0)) == (672, 24)
    assert suggest_sizes(10_000, None) == (1000, 20)
    assert suggest_sizes(100, None) == (25, 6)


def test_each_label_comes_when_it_became_known():
    X, _ = hourly(8)
    X["done"] = X["when"] + pd.to_timedelta([3.5, 0.5, 3, np.nan, 0, 9, 1, 1], "h")
    y = [10, 11, 12, np.nan, 14, 15, 16, 17]
    result = backtest(small(pool="last_label"), X, y, known="done", step=1, warm_up=0)
    assert result.predictions.tolist() == [0, 0, 11, 11, 11, 14, 14, 16]
    assert result.scored.sum() == 7
    assert "done" not in result.stream.router_.encoder.names


def test_rows_are_replayed_in_time_order_and_answered_in_their_own():
    X, y = hourly(100)
    order = np.random.default_rng(0).permutation(100)
    stream = small(time="when", pool=QUICK_POOL)
    expected = backtest(stream, X, y).predictions[order]
    assert backtest(stream, X.iloc[order], y[order]).predictions.tolist() == expected.tolist()
    with pytest.raises(InputError, match="empty in 1 rows, first in row 4"):
        backtest(stream, X.assign(when=X["when"].mask(X.index == 3)), y)


@pytest.mark.parametrize(
    ("protocol", "message"),
    [
        ({"horizon": -1}, "horizon"),
        ({"horizon": "1h"}, "time column"),
        ({"horizon": 30}, "max_waiting"),
        ({"step": 0}, "step"),
    ],
)
def test_a_protocol_that_cannot_work_is_refused(protocol, message):
    with pytest.raises(InputError, match=message):
        backtest(small(max_waiting=20), *make_stream(50), **protocol)


def routes(n_rows=900):
    """Routes 1 and 2 have opposite slopes on `a`; route 3 opens late. All share the effect of `b`."""
    generator = np.random.default_rng(0)
    X, _ = make_stream(n_rows)
    X["route"] = generator.integers(1, np.where(np.arange(n_rows) < 700, 3, 4))
    return X, (100 + 5 * X["b"] + X["route"].map({1: 2, 2: -2, 3: 0}) * X["a"]).to_numpy()


def test_each_key_has_its_model_and_a_new_key_starts_from_the_others():
    X, y = routes()
    result = backtest(small(by="route", pool=QUICK_POOL, window=100), X, y)
    misses = pd.Series(result.predictions - y).abs()
    assert misses[500:700].mean() < 0.4
    assert misses[X["route"] == 3][:5].max() < 3
    assert set(result.blocks["key"]) == {"1", "2", "3"}


def test_a_row_without_a_key_is_answered_by_the_common_model():
    X, y = routes(300)
    stream = small(by="route", pool=QUICK_POOL).fit(X, y)
    row = {"a": 0.0, "b": 1.0, "kind": "x"}
    assert stream.predict_one(row) == pytest.approx(105, abs=1.5)
    stream.learn_one(row, 105)
    assert stream.status_["waiting"] == 0


@pytest.mark.parametrize("classifies", [False, True])
def test_workers_give_the_answers_of_one_process(classifies):
    X, y = routes(800)
    stream, y = small(classifies, by="route", pool=QUICK_POOL), y > 100 if classifies else y
    alone, shared = (backtest(stream, X, y, 3, n_jobs=n_jobs) for n_jobs in (1, 2))
    np.testing.assert_array_equal(shared.predictions[10:], alone.predictions[10:])
    pd.testing.assert_frame_equal(shared.errors, alone.errors)
    error = "error_rate" if classifies else "mse"
    assert shared.stream.status_[error] == pytest.approx(alone.stream.status_[error])
    assert shared.stream.forecast(X[-20:]).tolist() == alone.stream.forecast(X[-20:]).tolist()


def test_a_dask_cluster_gives_the_answers_of_one_process():
    distributed = pytest.importorskip("distributed")
    X, y = routes(200)
    stream = small(by="route", pool=QUICK_POOL)
    settings = {
        "n_workers": 1,
        "threads_per_worker": 2,
        "processes": False,
        "host": "127.0.0.1",
        "protocol": "tcp://",
        "dashboard_address": None,
    }
    with distributed.LocalCluster(**settings) as cluster, distributed.Client(cluster) as client:
        shared = backtest(stream, X, y, client=client)
    assert shared.predictions.tolist() == backtest(stream, X, y).predictions.tolist()
