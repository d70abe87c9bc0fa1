"""The systems that benchmarks/tables.py compares, the split that they share, and their error.

Imports are late, because the peers run in an environment without metapick, and metapick in one without them.
"""

import tempfile
from functools import partial

import numpy as np
import pandas as pd

CORES = 2
PEERS = ("flaml", "autogluon", "autogluon-best")


def split(folder, name):
    facts = pd.read_csv(folder / "manifest.csv").set_index("name").loc[name]
    X = pd.read_parquet(folder / f"{name}.parquet")
    y = X.pop(facts["target"])
    order, cut = np.random.default_rng(0).permutation(len(X)), len(X) * 3 // 4
    metric = "rmse" if facts["task"] == "regression" else "roc_auc" if y.nunique() == 2 else "log_loss"
    return X.iloc[order[:cut]], y.iloc[order[:cut]], X.iloc[order[cut:]], y.iloc[order[cut:]], metric, facts


def error_of(model, X, y, metric):
    from sklearn.metrics import roc_auc_score, root_mean_squared_error

    if metric == "rmse":
        return root_mean_squared_error(y, model.predict(X))
    probabilities = np.asarray(model.predict_proba(X), float)
    if metric == "roc_auc":
        return 1 - roc_auc_score(y == model.classes_[1], probabilities[:, 1])
    # A class that training never saw costs every system the same, and is left out.
    places = pd.Index(model.classes_).get_indexer(y)
    return -np.log(np.maximum(probabilities[np.arange(len(y)), places], 1e-15))[places >= 0].mean()


def with_categories(X, X_test):
    """Both parts as every peer takes them: with plain names, and text as categories."""
    both = pd.concat([X, X_test]).set_axis([f"c{at}" for at in range(X.shape[1])], axis=1)
    both = both.astype({name: "category" for name, kind in both.dtypes.items() if kind.kind not in "biuf"})
    return both.iloc[: len(X)], both.iloc[len(X) :]


def default_lightgbm(metric, budget=None):
    from lightgbm import LGBMClassifier, LGBMRegressor

    return (LGBMRegressor if metric == "rmse" else LGBMClassifier)(n_jobs=CORES, verbose=-1)


def flaml(metric, budget):
    from flaml import AutoML

    task = "regression" if metric == "rmse" else "classification"
    return AutoML(task=task, metric=metric, time_budget=budget, n_jobs=CORES, seed=0, verbose=0)


class AutoGluon:
    def __init__(self, metric, budget, **settings):
        from autogluon.tabular import TabularPredictor

        task = {"rmse": "regression", "roc_auc": "binary", "log_loss": "multiclass"}[metric]
        self.folder, self.settings = tempfile.TemporaryDirectory(), {"time_limit": budget, **settings}
        self.predictor = TabularPredictor("label", task, metric, self.folder.name, verbosity=0)
        self.predict = self.predictor.predict

    def fit(self, X, y):
        self.predictor.fit(X.assign(label=np.asarray(y)), num_cpus=CORES, **self.settings)
        return self

    def predict_proba(self, X):
        probabilities = self.predictor.predict_proba(X)
        self.classes_ = probabilities.columns
        return probabilities


def ours(metric, budget, **settings):
    from metapick import AutoClassifier, AutoRegressor

    kind = AutoRegressor if metric == "rmse" else AutoClassifier
    return kind(budget, metric=metric, n_jobs=CORES, random_state=0, **settings)


OURS = {
    "metapick": ours,
    **{ranker: partial(ours, ranker=ranker) for ranker in ("ar-star", "ar", "random")},
    "single": partial(ours, ensemble=False),
}
# Each makes an unfitted model from a metric and a budget.
SYSTEMS = OURS | {
    "lightgbm": default_lightgbm,
    "flaml": flaml,
    "autogluon": AutoGluon,
    # Without Ray, folds run in turn, and the check for stacking's overfit cannot run.
    "autogluon-best": partial(
        AutoGluon,
        presets="best",
        dynamic_stacking=False,
        ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
    ),
}
