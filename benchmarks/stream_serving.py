"""Time single rows beside River's forest, or watch speed and memory over a long stream. Both use made-up data.

python benchmarks/stream_serving.py latency
python benchmarks/stream_serving.py endurance --rows 1000000
"""

import argparse
import tempfile
import time
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import psutil
from stream_systems import RiverForest
from streams import print_markdown

from metapick import StreamRegressor
from metapick.stream.demo import make_demand

WINDOW, BLOCK = 672, 24


def time_rows(model, records, labels):
    """Milliseconds of `predict_one`, and of that with `learn_one`, which is where refits happen."""
    moments = []
    for record, label in zip(records, labels, strict=True):
        began = time.perf_counter()
        model.predict_one(record)
        answered = time.perf_counter()
        model.learn_one(record, label)
        moments.append((answered - began, time.perf_counter() - began))
    return 1000 * np.array(moments)[WINDOW:]


def latency(rows):
    X, y = make_demand(rows or 10_000)
    plain = X.assign(time=X["time"].dt.hour)
    forest = RiverForest(SimpleNamespace(task="regression", X=plain, attributes=list(plain))).model
    lines = []
    for name, model, table in (
        ("metapick", StreamRegressor(WINDOW, BLOCK, random_state=0), X),
        ("ARF", forest, plain),
    ):
        spent = time_rows(model, table.to_dict("records"), y.tolist())
        for call, column in (("`predict_one`", spent[:, 0]), ("with `learn_one`", spent[:, 1])):
            lines.append([f"{name}, {call}", *np.percentile(column, [50, 99, 100])])
    print_markdown(["Milliseconds", "Median", "99th percentile", "Longest"], lines)


def endurance(rows):
    X, y = make_demand(rows or 1_000_000)
    stream, labels, lines = StreamRegressor(WINDOW, BLOCK, random_state=0), y.to_numpy(), []
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "stream.metapick"
        for part in np.array_split(np.arange(0, len(X), BLOCK), 5):
            began = time.process_time()
            for start in part:
                stream.forecast(X[start : start + BLOCK])
                stream.observe(labels[start : start + BLOCK])
            speed = BLOCK * len(part) / (time.process_time() - began)
            stream.save(path)
            memory, size = psutil.Process().memory_info().rss / 2**20, path.stat().st_size / 2**20
            lines.append([f"{stream.status_['forecast']:,}", f"{speed:,.0f}", f"{memory:.0f}", size])
    print_markdown(["Rows", "Rows per CPU second", "Memory, MB", "Checkpoint, MB"], lines)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("mode", choices=["latency", "endurance"])
    parser.add_argument("--rows", type=int)
    options = parser.parse_args()
    {"latency": latency, "endurance": endurance}[options.mode](options.rows)
