"""Predicting many rows, in a form that the peers' environment can run too."""

from functools import partial
from pathlib import Path

from table_systems import SYSTEMS, split, with_categories

from timings.clocks import fastest

ROWS = 100_000


def seconds_for_many(model, X):
    many = X.sample(ROWS, replace=True, random_state=0)
    model.predict(many[:10_000])  # Loads the compiled loops
    return fastest(partial(model.predict, many), 2)


def autogluon_seconds(folder, name):
    """Its models are held in memory, as its manual advises for serving."""
    X, y, X_test, _, metric, _ = split(Path(folder), name)
    X, X_test = with_categories(X, X_test)
    model = SYSTEMS["autogluon"](metric, 60).fit(X, y)
    model.predictor.persist()
    return seconds_for_many(model, X_test)
