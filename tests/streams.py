"""Small streams, and ways to drive an estimator through them."""

import numpy as np
import pandas as pd

from metapick import StreamClassifier, StreamRegressor

SELECTORS = ["blend", "metastream", "default", "blast", "mean", "mlpol"]


def make_stream(n_rows=300, classifies=False, seed=0):
    """Two numbers and a category; the slope of `a` changes sign halfway."""
    generator = np.random.default_rng(seed)
    X = pd.DataFrame({"a": generator.normal(size=n_rows), "b": generator.normal(size=n_rows)})
    X["kind"] = generator.choice(["x", "y", "z"], n_rows)
    slope = np.where(np.arange(n_rows) < n_rows // 2, 2, -2)
    y = (slope * X["a"] + (X["kind"] == "x") + generator.normal(0, 0.3, n_rows)).to_numpy()
    return X, np.where(y > 0.3, "up", "down") if classifies else y


def small(classifies=False, **settings):
    kind = StreamClassifier if classifies else StreamRegressor
    return kind(**{"window": 40, "block": 10, "random_state": 0, **settings})


def drive(stream, X, y, step=10, horizon=0, start=0, stop=None):
    """Forecast `step` rows a call and hand over all labels but the last `horizon`. Returns all outputs."""
    forecast = stream.forecast_proba if isinstance(stream, StreamClassifier) else stream.forecast_interval
    outputs, stop = [], len(y) if stop is None else stop
    for first in range(start, stop, step):
        last = min(first + step, stop)
        outputs += forecast(X[first:last]).tolist()
        stream.observe(y[max(first - horizon, 0) : max(last - horizon, 0)])
    return outputs
