"""The systems that benchmarks/streams.py compares. Each has `forecast(rows)` and `observe(labels)`."""

from collections import deque
from functools import partial

import lightgbm
import numpy as np
import pandas as pd

import metapick


class LastLabel:
    def __init__(self, stream):
        self.last = None

    def forecast(self, rows):
        return [self.last] * len(rows)

    def observe(self, labels):
        self.last = labels[-1]


class RiverForest:
    """River's adaptive random forest at its defaults, with scaled and one-hot inputs for regression."""

    def __init__(self, stream, *, with_last_label=False):
        from river import compose, forest, preprocessing

        self.columns = stream.attributes
        nominal = [name for name in self.columns if not pd.api.types.is_numeric_dtype(stream.X[name])]
        if stream.task == "regression":
            inputs = compose.Discard(*nominal) | preprocessing.StandardScaler()
            if nominal:
                inputs += compose.Select(*nominal) | preprocessing.OneHotEncoder()
            self.model = inputs | forest.ARFRegressor(seed=0)
        else:
            self.model = forest.ARFClassifier(seed=0, nominal_attributes=[*nominal, "last label"])
        self.with_last_label, self.last, self.waiting = with_last_label, 0.0, deque()

    def forecast(self, rows):
        records = rows[self.columns].to_dict("records")
        if self.with_last_label:
            records = [record | {"last label": self.last} for record in records]
        self.waiting.extend(records)
        return [self.model.predict_one(record) for record in records]

    def observe(self, labels):
        for self.last in labels.tolist():
            self.model.learn_one(self.waiting.popleft(), self.last)


class WindowedLightGBM:
    """LightGBM at its defaults, refitted on the window after each block."""

    def __init__(self, stream):
        kind = lightgbm.LGBMRegressor if stream.task == "regression" else lightgbm.LGBMClassifier
        self.model, self.stream = kind(n_jobs=1, verbose=-1, random_state=0), stream
        self.rows, self.labels, self.known = stream.X[stream.attributes], deque(maxlen=stream.window), 0

    def forecast(self, rows):
        if self.known + self.stream.horizon + self.stream.block <= self.stream.window:
            return [None] * len(rows)
        self.model.fit(self.rows[self.known - len(self.labels) : self.known], np.array(self.labels))
        return self.model.predict(rows[self.stream.attributes])

    def observe(self, labels):
        self.labels.extend(labels)
        self.known += len(labels)


class BestPaperLearner:
    """Runs the paper's learners side by side. The harness keeps the one that did best."""

    def __init__(self, stream):
        self.stream = _ours(stream, pool="paper", selector="mean")
        self.observe = self.stream.observe

    def forecast(self, rows):
        self.stream.forecast(rows)
        return self.stream.router_.engines[0].history.forecasts[-len(rows) :, :, 0].tolist()


def _ours(stream, **settings):
    kind = metapick.StreamRegressor if stream.task == "regression" else metapick.StreamClassifier
    return kind(window=stream.window, block=stream.block, random_state=0, **settings)


SYSTEMS = {
    "blend": _ours,
    "blend-with-advice": partial(_ours, meta_features=["predictions", "shift"]),
    **{name: partial(_ours, selector=name) for name in ("mlpol", "mean", "blast", "default", "metastream")},
    "blend-on-paper-pool": partial(_ours, pool="paper"),
    "best-paper-regressor": BestPaperLearner,
    "last-label": LastLabel,
    "arf": RiverForest,
    "arf-with-last-label": partial(RiverForest, with_last_label=True),
    "lightgbm": WindowedLightGBM,
}
