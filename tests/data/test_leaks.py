import numpy as np
import pandas as pd
import pytest

from metapick.data.leaks import copies_of_target
from metapick.data.schema import Schema
from metapick.data.target import Target

RANDOM = np.random.default_rng(0)
CLASSES = RANDOM.integers(0, 3, 1000)
RARE = (np.arange(1000) % 200 == 7).astype(int)
PRICE = RANDOM.lognormal(5, 1, 1000).round(2)
NOISE = RANDOM.normal(size=1000)


def copies(column, y):
    frame = pd.DataFrame({"noise": NOISE[: len(y)], "suspect": column})
    schema, target = Schema.infer(frame, keep=["suspect"]), Target.infer(y)
    return copies_of_target(schema.encode(frame), schema, target.encode(y), target.n_classes)


@pytest.mark.parametrize(
    ("column", "y"),
    [
        (CLASSES, CLASSES),
        (np.array(["z", "a", "m"])[CLASSES], CLASSES),
        (np.where(NOISE > 1, np.nan, CLASSES), CLASSES),
        (np.where(RARE, "x", None), RARE),
        (RARE == 0, RARE),
        (3 - 2 * PRICE, PRICE),
        (np.log(PRICE).round(2), PRICE),
        (np.where(NOISE > 1, np.nan, PRICE**2), PRICE),
        (np.array(["z", "a", "m"])[CLASSES], CLASSES + 0.5),
        (np.sort(PRICE) * 1.2, np.sort(PRICE)),
    ],
)
def test_copies_are_found(column, y):
    assert copies(column, y) == ["suspect"]


@pytest.mark.parametrize(
    ("column", "y"),
    [
        (NOISE, NOISE > 0),
        (CLASSES, CLASSES > 0),
        (np.where(NOISE > 2, 0, CLASSES), CLASSES),
        (PRICE + NOISE, PRICE),
        (CLASSES, 100 * CLASSES + NOISE),
        ([f"id{at}" for at in range(1000)], PRICE),
        (np.arange(1950, 2020), np.sort(PRICE[:70])),
        (pd.date_range("2020", periods=70), np.sort(PRICE[:70])),
        ([0, 0, 1, 1, 1], [0, 0, 1, 1, 1]),
        ([1, 2, 4, 8, 9], [0.1, 0.2, 0.3, 0.4, 0.5]),
        (np.ones(1000), CLASSES),
        (np.full(1000, np.nan), PRICE),
    ],
)
def test_strong_columns_identifiers_and_tiny_tables_raise_no_alarm(column, y):
    assert copies(column, y) == []
