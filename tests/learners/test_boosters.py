import catboost
import numpy as np
import pandas as pd
import pytest

from metapick.learners.boosters import CatBoostModel


@pytest.mark.parametrize("n_classes", [0, 2, 4])
@pytest.mark.parametrize("rows", [1, 30, 900])
def test_a_stored_catboost_model_answers_as_catboost_does(n_classes, rows):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.normal(size=900), rng.integers(0, 30, 900), rng.integers(0, 3, 900)]).astype(
        "f4"
    )
    y = X[:, 0] + X[:, 1] % 4 + X[:, 2]
    X[rng.random(X.shape) < 0.1] = np.nan
    frame = pd.DataFrame(X).fillna({1: -1, 2: -1}).astype({1: int, 2: int})
    kind = catboost.CatBoostClassifier if n_classes else catboost.CatBoostRegressor
    theirs = kind(iterations=20, cat_features=[1, 2], thread_count=1, silent=True, allow_writing_files=False)
    theirs.fit(frame, y.astype(int) % n_classes if n_classes else y)
    ours = CatBoostModel(bytes(theirs._serialize_model()), bool(n_classes), np.array([1, 2]))
    expected = theirs.predict_proba(frame) if n_classes else theirs.predict(frame)
    np.testing.assert_allclose(ours.predict(X[:rows]), expected[:rows], atol=1e-12)
