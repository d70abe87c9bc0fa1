"""From a fitted scikit-learn estimator to a plain-array model, through its public attributes."""

from collections.abc import Callable
from typing import Any

import numpy as np

from metapick.data.archive import Foreign
from metapick.learners import shaped_models  # noqa: F401  # So that stored MARS and PPR models can be read
from metapick.learners.boosters import LightGBMModel
from metapick.learners.kernels import Kernel, KernelExpansion, PairwiseSVM
from metapick.learners.models import Constant, ForeignModel, Linear, Model, NaiveBayes
from metapick.learners.trees import gather_trees


def freeze(estimator: Any) -> Model:
    """The estimator as a stored model. One that has no plain-array form is wrapped as foreign.

    Probability columns follow `estimator.classes_`. metapick's own estimators hold their form in `model_`.
    """
    library, name = _origin(estimator)
    if library == "metapick" and hasattr(estimator, "model_"):
        return estimator.model_
    if library == "lightgbm" and estimator.objective in (None, "regression", "binary", "multiclass"):
        return LightGBMModel.of(estimator.booster_)
    convert = _CONVERTERS.get(name) if library == "sklearn" else None
    model = convert(estimator) if convert else None
    return model or ForeignModel(Foreign(estimator), _classifies(estimator))


def _origin(estimator: Any) -> tuple[str, str]:
    """By exact class, since a subclass may predict differently; by name, so that nothing is imported."""
    return type(estimator).__module__.partition(".")[0], type(estimator).__name__


def _classifies(estimator: Any) -> bool:
    return hasattr(estimator, "classes_")


def _are_trees(members: list[Any]) -> bool:
    library, name = _origin(members[0])
    return library == "sklearn" and name in _TREES


def _forest(estimator: Any) -> Model | None:
    members = getattr(estimator, "estimators_", [estimator])
    if not _are_trees(members):
        return None
    values = [member.tree_.value[:, 0, :] for member in members]
    if _classifies(estimator):
        n_classes = len(estimator.classes_)
        for at, member in enumerate(members):
            if member.n_classes_ < n_classes:  # A bag that missed a class
                values[at] = values[at] @ np.eye(n_classes)[member.classes_.astype(int)]
    link = "shares" if _classifies(estimator) else "value"
    columns = getattr(estimator, "estimators_features_", None)
    return gather_trees([member.tree_ for member in members], values, link, columns)


def _adaboost(estimator: Any) -> Model | None:
    members, n_classes = estimator.estimators_, len(estimator.classes_)
    if not _are_trees(members) or n_classes < 2:
        return None
    # SAMME: a tree gives its weight to its class and takes it evenly from the others.
    scale = len(members) / estimator.estimator_weights_.sum() * n_classes / (n_classes - 1) ** 2
    values = [
        np.eye(n_classes)[member.tree_.value[:, 0, :].argmax(axis=1)] * weight * scale
        for member, weight in zip(members, estimator.estimator_weights_, strict=False)
    ]
    return gather_trees([member.tree_ for member in members], values, "softmax")


def _linear(estimator: Any) -> Model:
    coefficients = np.atleast_2d(estimator.coef_).T.astype(float)
    return Linear(coefficients, np.atleast_1d(estimator.intercept_).astype(float), _classifies(estimator))


def _svm(estimator: Any) -> Model | None:
    if estimator.kernel == "linear":
        kernel = Kernel("poly", 1.0)
    elif estimator.kernel in ("rbf", "poly"):
        # What gamma="scale" came to has no public attribute.
        kernel = Kernel(estimator.kernel, float(estimator._gamma), estimator.degree, float(estimator.coef0))
    else:
        return None
    vectors = estimator.support_vectors_
    if not _classifies(estimator):
        return KernelExpansion(kernel, vectors, estimator.dual_coef_.T, estimator.intercept_)
    # For two classes, scikit-learn reverses LIBSVM's signs.
    sign = -1 if len(estimator.classes_) == 2 else 1
    return PairwiseSVM(
        kernel, vectors, estimator.n_support_, sign * estimator.dual_coef_, sign * estimator.intercept_
    )


def _naive_bayes(estimator: Any) -> Model:
    variances = np.maximum(estimator.var_, 1e-12, dtype=float)
    return NaiveBayes(estimator.theta_.astype(float), variances, estimator.class_prior_.astype(float))


def _constant(estimator: Any) -> Model | None:
    if not _classifies(estimator):
        return Constant(np.asarray(estimator.constant_.ravel()[0], float))
    return Constant(estimator.class_prior_) if estimator.strategy == "prior" else None


def _both(*stems: str) -> list[str]:
    return [stem + task for stem in stems for task in ("Classifier", "Regressor")]


_TREES = _both("DecisionTree", "ExtraTree")
_CONVERTERS: dict[str, Callable[[Any], Model | None]] = {
    **dict.fromkeys(_TREES + _both("RandomForest", "ExtraTrees", "Bagging"), _forest),
    **dict.fromkeys(["LinearRegression", "Ridge", "RidgeCV", "Lasso", "ElasticNet"], _linear),
    **dict.fromkeys(["SVC", "SVR"], _svm),
    **dict.fromkeys(_both("Dummy"), _constant),
    "LogisticRegression": _linear,
    "AdaBoostClassifier": _adaboost,
    "GaussianNB": _naive_bayes,
}
