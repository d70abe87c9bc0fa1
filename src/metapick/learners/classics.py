"""The catalogue's scikit-learn learners: from plain settings to an estimator, and from there to a model."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn import dummy, ensemble, linear_model, naive_bayes, neighbors, svm, tree
from sklearn.utils.validation import has_fit_parameter

from metapick.data.archive import Foreign
from metapick.learners.freezing import freeze
from metapick.learners.models import ForeignModel, Neighbours
from metapick.learners.training import Fitted, Settings, Shape, Training
from metapick.learners.trees import Trees

_FIRST_TREES = 8
# A grown tree has about a node per row. Past this many rows, larger leaves keep the model small.
_ROWS_PER_FULL_TREE = 20_000


def _either(shape: Shape, classifier: type, regressor: type) -> type:
    return classifier if shape.n_classes else regressor


def constant(shape: Shape, _settings: Settings) -> Any:
    return _either(shape, dummy.DummyClassifier, dummy.DummyRegressor)()


def _growth(shape: Shape, settings: Settings) -> Settings:
    columns = settings["columns"]
    return {
        "min_samples_leaf": max(settings["leaf"], 1 + shape.rows // _ROWS_PER_FULL_TREE),
        "max_features": min(columns, shape.columns) if isinstance(columns, int) else columns,
        "criterion": "entropy" if shape.n_classes else "squared_error",
    }


def decision_tree(shape: Shape, settings: Settings) -> Any:
    kind = _either(shape, tree.DecisionTreeClassifier, tree.DecisionTreeRegressor)
    # `prune` is the impurity, summed over rows, that a split must remove to stay.
    return kind(
        max_depth=settings["depth"], ccp_alpha=settings["prune"] / shape.rows, **_growth(shape, settings)
    )


def forest(shape: Shape, settings: Settings) -> Any:
    kind = _either(shape, ensemble.RandomForestClassifier, ensemble.RandomForestRegressor)
    bag = None if settings["bag"] == 1 else settings["bag"]
    return kind(settings["trees"], max_samples=bag, **_growth(shape, settings))


def extra_trees(shape: Shape, settings: Settings) -> Any:
    kind = _either(shape, ensemble.ExtraTreesClassifier, ensemble.ExtraTreesRegressor)
    return kind(settings["trees"], **_growth(shape, settings))


def _member(shape: Shape, settings: Settings) -> Any:
    return decision_tree(shape, {"depth": settings["depth"], "leaf": 2, "prune": 0.0, "columns": None})


def bagging(shape: Shape, settings: Settings) -> Any:
    kind = _either(shape, ensemble.BaggingClassifier, ensemble.BaggingRegressor)
    return kind(_member(shape, settings), settings["trees"])


def subspace(shape: Shape, settings: Settings) -> Any:
    return bagging(shape, settings).set_params(bootstrap=False, max_features=max(1, shape.columns // 2))


def adaboost(shape: Shape, settings: Settings) -> Any:
    return ensemble.AdaBoostClassifier(_member(shape, settings), n_estimators=settings["trees"])


def gaussian_bayes(_shape: Shape, _settings: Settings) -> Any:
    return naive_bayes.GaussianNB(var_smoothing=1e-3)  # One-hot columns have no variance in some classes


def logistic(_shape: Shape, settings: Settings) -> Any:
    return linear_model.LogisticRegression(alpha=1 / settings["C"], max_iter=200)


def ridge(_shape: Shape, settings: Settings) -> Any:
    return linear_model.Ridge(settings["alpha"])


def nearest_neighbours(shape: Shape, settings: Settings) -> Any:
    kind = _either(shape, neighbors.KNeighborsClassifier, neighbors.KNeighborsRegressor)
    return kind(min(settings["k"], shape.rows), weights="distance" if settings["weighted"] else "uniform")


def rbf_svm(shape: Shape, settings: Settings) -> Any:
    return _either(shape, svm.SVC, svm.SVR)(C=settings["C"], gamma="scale")


def polynomial_svm(shape: Shape, settings: Settings) -> Any:
    return rbf_svm(shape, settings).set_params(kernel="poly", degree=settings["degree"], coef0=1.0)


def mars(_shape: Shape, _settings: Settings) -> Any:
    from metapick.learners.mars import MARSRegressor

    return MARSRegressor()


def ppr(_shape: Shape, _settings: Settings) -> Any:
    from metapick.learners.ppr import PPRRegressor

    return PPRRegressor()


def fit_neighbours(training: Training, settings: Settings) -> Fitted:
    train = training.train
    weights = np.ones(len(train.y), np.float32) if train.weights is None else train.weights
    k = min(settings["k"], len(train.y))
    return Fitted(Neighbours(train.X, train.y, weights, training.n_classes, k, settings["weighted"]))


def fitting(make: Callable[[Shape, Settings], Any]) -> Callable[[Training, Settings], Fitted]:
    def fit(training: Training, settings: Settings) -> Fitted:
        return fit_estimator(make(training.shape, settings), training)

    return fit


def fit_estimator(estimator: Any, training: Training) -> Fitted:
    """Fit any scikit-learn estimator on one thread and with a fixed seed."""
    tame(estimator, training.seed)
    X, y, weights = training.train.X, training.train.y, training.train.weights
    weighting = {} if weights is None else {"sample_weight": weights}
    if weights is not None and not has_fit_parameter(estimator, "sample_weight"):
        # Systematic resampling stands in for the weights, and loses no class.
        copies = np.diff(np.round(np.cumsum(weights)), prepend=0).astype(int)
        firsts = np.unique(y, return_index=True)[1] if training.n_classes else np.zeros(0, int)
        copies[firsts] = np.maximum(copies[firsts], 1)
        rows = np.repeat(np.arange(len(y)), copies)
        X, y, weighting = X.take(rows, axis=0), y[rows], {}
    cut_short = False
    if isinstance(estimator, _FORESTS) and np.isfinite(training.deadline):
        cut_short = _plan_forest(estimator, training, lambda: estimator.fit(X, y, **weighting))
    estimator.fit(X, y, **weighting)
    model = freeze(estimator)
    answers = None
    if (
        isinstance(model, Trees) and training.valid is not None
    ):  # Its own loop would have to be compiled first
        answers = ForeignModel(Foreign(estimator), bool(training.n_classes)).predict(training.valid.X)
    return Fitted(model, cut_short=cut_short, answers=answers)


def tame(estimator: Any, seed: int) -> None:
    """Seed what was left open, and allow one thread: a forked worker would hang on more."""
    parameters = estimator.get_params()
    for name, value in parameters.items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            estimator.set_params(**{name: seed})
        if name.rpartition("__")[2] in ("n_jobs", "num_threads"):
            estimator.set_params(**{name: 1})
    # CatBoost lists only the settings that were given, and by default writes a folder of logs.
    for part in (estimator, *parameters.values()):
        if type(part).__module__.startswith("catboost"):
            part.set_params(thread_count=1, allow_writing_files=False)


def _plan_forest(forest: Any, training: Training, fit: Callable[[], Any]) -> bool:
    """Time a few trees, then ask for as many as the deadline allows. Return whether that is fewer."""
    wanted, started = forest.n_estimators, training.clock()
    forest.set_params(n_estimators=min(wanted, _FIRST_TREES), warm_start=True)
    fit()
    each = max(training.clock() - started, 1e-6) / forest.n_estimators
    affordable = forest.n_estimators + int(0.8 * max(training.seconds_left(), 0) / each)
    forest.set_params(n_estimators=min(wanted, affordable))
    return affordable < wanted


_FORESTS = (
    ensemble.RandomForestClassifier,
    ensemble.RandomForestRegressor,
    ensemble.ExtraTreesClassifier,
    ensemble.ExtraTreesRegressor,
)
