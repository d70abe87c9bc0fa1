"""Small tables, and estimators that misbehave, for the tests of the search."""

import os
import time

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, ClassifierMixin

QUICK = {"include": ["logistic", "ridge", "tree", "naive_bayes"], "max_trials": 4, "random_state": 0}


def mixed_table(rows=300, seed=0):
    """Features of every kind, a number that depends on them, and that number as two classes."""
    rng = np.random.default_rng(seed)
    size, colour = rng.normal(size=rows), rng.choice(["red", "green", "blue"], rows)
    X = pd.DataFrame(
        {
            "size": size,
            "noise": np.where(rng.random(rows) < 0.1, np.nan, rng.normal(size=rows)),
            "colour": colour,
            "shop": [f"shop {number}" for number in rng.integers(50, size=rows)],
            "member": rng.random(rows) < 0.5,
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(rng.integers(900, size=rows), unit="D"),
        }
    )
    amount = pd.Series(2 * size + 2 * (colour == "red") + rng.normal(0, 0.3, rows), name="amount")
    return X, amount, pd.Series(np.where(amount > 0.7, "yes", "no"), name="bought")


class Misbehaving(ClassifierMixin, BaseEstimator):
    def __init__(self, how="sleep", seconds=60.0):
        self.how = how
        self.seconds = seconds

    def fit(self, X, y):
        if self.how == "raise":
            raise ZeroDivisionError("the real cause")
        if self.how == "crash":
            os._exit(9)
        if self.how == "memory":
            np.ones(2**50, np.uint8)
        time.sleep(self.seconds)
        self.classes_ = np.unique(y)
        return self

    def predict(self, X):
        return np.full(len(X), self.classes_[0])
