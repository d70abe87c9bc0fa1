"""The paper's learners run over a stream once. Every experiment then replays their recorded forecasts."""

import math
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from benchmarks.stream_data import Stream
from metapick import StreamClassifier, StreamRegressor, backtest
from metapick.data.atomic import atomic_write
from metapick.stream.results import Backtest
from metapick.stream.selectors import Answered, Selector

# As the time column, it tells a recorded learner its place and stays out of the models and the meta-features.
ROW = "row"


def estimator_for(stream: Stream, **settings: object) -> StreamClassifier | StreamRegressor:
    kind = StreamRegressor if stream.task == "regression" else StreamClassifier
    return kind(**{"window": stream.window, "block": stream.block, "random_state": 0} | settings)


def numbered(stream: Stream) -> pd.DataFrame:
    return stream.X[stream.attributes].assign(**{ROW: np.arange(len(stream.y))})


def record(stream: Stream, refit_every: int, path: Path) -> None:
    """Save what each learner said for each row when it arrived."""
    pieces = []

    class Listener(Selector):
        def weigh(self, rows: Answered) -> np.ndarray:
            pieces.append(rows.forecasts.copy())
            return rows.advice

    estimator = estimator_for(stream, refit_every=refit_every, pool="paper", selector=Listener(), time=ROW)
    step = math.gcd(refit_every, stream.block)
    names = backtest(estimator, numbered(stream), stream.y, stream.horizon, step=step).stream.learners_
    # A class that had not yet appeared has a probability of 0.
    outputs = pieces[-1].shape[2]
    forecasts = np.concatenate([np.pad(one, [(0, 0), (0, 0), (0, outputs - one.shape[2])]) for one in pieces])
    with atomic_write(path) as file:
        np.savez(file, **dict(zip(names, forecasts.swapaxes(0, 1), strict=True)))


@dataclass
class Recorded:
    """A learner with River's interface that repeats its forecasts."""

    forecasts: np.ndarray

    def learn_one(self, x: dict[str, float], y: float) -> None:
        pass

    def predict_one(self, x: dict[str, float]) -> float:
        return self.forecasts[int(x[ROW]), 0]

    def predict_proba_one(self, x: dict[str, float]) -> dict[int, float]:
        return dict(enumerate(self.forecasts[int(x[ROW])].tolist()))


def replay(
    stream: Stream, path: Path, warm_up: int | None = None, rows: slice = slice(None), **settings: object
) -> Backtest:
    """A backtest on recorded forecasts. The selector sees a block's attributes when it begins, as in the paper.

    If the learners were refitted inside blocks, use only the paper's meta-features: others read the block's
    forecasts, which would then have seen some of its labels.
    A classifier must start at row 0, since classes are numbered as they appear.
    """
    with np.load(path) as recording:
        pool = {name: Recorded(forecasts) for name, forecasts in recording.items()}
    estimator = estimator_for(stream, pool=pool, time=ROW, **settings)
    return backtest(estimator, numbered(stream)[rows], stream.y[rows], stream.horizon, warm_up=warm_up)
