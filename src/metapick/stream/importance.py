"""Which meta-features a forest relies on: Breiman's mean decrease in accuracy."""

import math

import numpy as np
import pandas as pd

from metapick.errors import InputError
from metapick.stream.meta_learning import filled, usable_features

_TREES = 300
_FEWEST_EXAMPLES, _MOST_EXAMPLES = 10, 2000


def permutation_importance(
    features: pd.DataFrame, dependent: np.ndarray, errors: np.ndarray, seed: int
) -> pd.DataFrame:
    """How much a tree's accuracy on the meta-examples that it never drew falls when a column is shuffled."""
    from sklearn.ensemble import RandomForestClassifier

    decided = np.flatnonzero(errors.min(axis=1) < errors.max(axis=1))[-_MOST_EXAMPLES:]
    if len(decided) < _FEWEST_EXAMPLES:
        raise InputError(
            f"Importance needs {_FEWEST_EXAMPLES} scored blocks with a winner, not {len(decided)}."
        )
    past = features.to_numpy(float)[decided]
    columns, fills = usable_features(past, dependent)
    if not len(columns):
        raise InputError("No meta-feature varies. Choose some for the stream, such as meta_features='all'.")
    X = np.ascontiguousarray(filled(past[:, columns], fills), np.float32)
    y = np.unique(errors[decided].argmin(axis=1), return_inverse=True)[1]
    forest = RandomForestClassifier(_TREES, random_state=seed).fit(X, y)
    generator, falls = np.random.default_rng(seed), np.zeros(len(columns))
    for tree, drawn in zip(forest.estimators_, forest.estimators_samples_, strict=True):
        unseen = np.setdiff1d(np.arange(len(y)), drawn)
        rows, right = X[unseen], tree.tree_.value[:, 0].argmax(axis=1)[:, None] == y[unseen]
        positions = np.arange(len(unseen))
        before = right[tree.tree_.apply(rows), positions].sum()
        for column in np.unique(tree.tree_.feature[tree.tree_.feature >= 0]):
            rows[:, column] = generator.permutation(rows[:, column])
            falls[column] += (before - right[tree.tree_.apply(rows), positions].sum()) / max(len(unseen), 1)
            rows[:, column] = X[unseen, column]
    frame = pd.DataFrame(
        {"importance": falls / _TREES, "dependent": dependent[columns]}, features.columns[columns]
    )
    return frame.sort_values("importance", ascending=False, kind="stable")


def independent_share(ranked: pd.DataFrame) -> float:
    """The weight of the independent meta-features among the top tenth."""
    top = ranked.head(math.ceil(len(ranked) / 10))
    weights = top["importance"].clip(lower=0)
    return float(weights[~top["dependent"]].sum() / (weights.sum() or np.nan))
