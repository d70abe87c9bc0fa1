import lightgbm
import numpy as np
import pytest

from metapick.learners.boosters import LightGBMModel


def rows(rng, size, gaps):
    X = np.column_stack([rng.normal(size=(size, 3)), rng.integers(5, size=size), rng.integers(90, size=size)])
    X[:, 2] = X[:, 2].round()  # With zeros, which LightGBM treats apart
    X[rng.random(X.shape) < gaps] = np.nan
    return X.astype(np.float32)


@pytest.mark.parametrize("gaps", [0, 0.1])
@pytest.mark.parametrize(
    ("settings", "swept"),
    [
        ({"objective": "regression", "num_leaves": 90}, True),
        ({"objective": "regression", "min_gain_to_split": 1e9}, True),
        ({"objective": "binary", "extra_trees": True}, True),
        ({"objective": "multiclass", "num_class": 3}, True),
        ({"objective": "regression", "zero_as_missing": True}, False),
        ({"objective": "regression", "linear_tree": True}, False),
        ({"objective": "poisson"}, False),
        ({"objective": "binary", "boosting": "rf", "subsample": 0.5, "subsample_freq": 1}, False),
    ],
)
def test_many_rows_get_lightgbms_own_answers(settings, swept, gaps):
    rng = np.random.default_rng(0)
    X, new = rows(rng, 3000, gaps), rows(rng, 5003, 0.1)
    new[:4, 4] = [-3, 200, 1e12, -0.5]
    known = np.nan_to_num(X, nan=2)
    y = (known[:, 0] + known[:, 2] + known[:, 3] % 2 + known[:, 4] % 3).round() % settings.get("num_class", 2)
    settings = {"verbosity": -1, "num_threads": 1, "min_data_per_group": 5, **settings}
    booster = lightgbm.train(settings, lightgbm.Dataset(X, y, categorical_feature=[3, 4]), 12)
    model = LightGBMModel.of(booster)
    answers, wanted = model.predict(new), booster.predict(new)
    assert bool(model._sweep) == swept
    np.testing.assert_allclose(answers[:, 1] if answers.ndim > wanted.ndim else answers, wanted, atol=1e-12)
