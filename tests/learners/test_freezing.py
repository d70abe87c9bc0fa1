import numpy as np
import pytest
from lightgbm import LGBMClassifier, LGBMRegressor
from sklearn import ensemble, linear_model, naive_bayes, svm, tree
from sklearn.base import clone
from sklearn.datasets import load_diabetes, load_iris

from metapick.data.archive import read_archive, write_archive
from metapick.learners.freezing import freeze
from metapick.learners.models import ForeignModel


def stored(estimator, tmp_path):
    write_archive(tmp_path / "model", "test", 1, freeze(estimator))
    return read_archive(tmp_path / "model", {"test": 1})[1]


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "estimator",
    [
        tree.DecisionTreeClassifier(max_leaf_nodes=4),
        ensemble.RandomForestClassifier(5, min_samples_leaf=3),
        ensemble.ExtraTreesClassifier(5),
        ensemble.BaggingClassifier(max_features=2),
        ensemble.AdaBoostClassifier(n_estimators=8),
        linear_model.LogisticRegression(max_iter=500),
        naive_bayes.GaussianNB(),
        LGBMClassifier(n_estimators=5, verbose=-1, n_jobs=1),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_stored_classifiers_give_the_librarys_probabilities(estimator, n_classes, tmp_path):
    X, y = load_iris(return_X_y=True)
    estimator = clone(estimator).fit(X[::2], y[::2] % n_classes)
    np.testing.assert_allclose(stored(estimator, tmp_path).predict(X), estimator.predict_proba(X), atol=1e-6)


@pytest.mark.parametrize(
    "estimator",
    [
        tree.DecisionTreeRegressor(min_impurity_decrease=1e9),
        ensemble.RandomForestRegressor(5),
        ensemble.BaggingRegressor(max_features=4),
        linear_model.Ridge(),
        svm.SVR(C=50),
        svm.SVR(kernel="poly", degree=2, coef0=1),
        LGBMRegressor(n_estimators=5, verbose=-1, n_jobs=1),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
@pytest.mark.filterwarnings("ignore:X does not have valid feature names")
def test_stored_regressors_give_the_librarys_values(estimator, tmp_path):
    X, y = load_diabetes(return_X_y=True)
    estimator = clone(estimator).fit(X[::2], y[::2])
    rtol = (
        1e-6 if getattr(estimator, "kernel", "") == "rbf" else 1e-9
    )  # Its exponentials are single precision
    np.testing.assert_allclose(stored(estimator, tmp_path).predict(X), estimator.predict(X), rtol=rtol)


def test_missing_values_go_the_way_that_the_tree_learned(tmp_path):
    X, y = load_diabetes(return_X_y=True)
    X[np.random.default_rng(0).random(X.shape) < 0.2] = np.nan
    forest = ensemble.RandomForestRegressor(5).fit(X[::2], y[::2])
    np.testing.assert_allclose(stored(forest, tmp_path).predict(X), forest.predict(X))


@pytest.mark.parametrize("n_classes", [2, 3])
def test_svm_probabilities_couple_libsvms_margins(n_classes, tmp_path):
    X, y = load_iris(return_X_y=True)
    machine = svm.SVC(decision_function_shape="ovo").fit(X, y % n_classes)
    margins, probabilities = machine.decision_function(X), stored(machine, tmp_path).predict(X)
    if n_classes == 2:
        np.testing.assert_allclose(probabilities[:, 1], 1 / (1 + np.exp(-2 * margins)), atol=1e-6)
    else:
        a, b, c = np.exp(-2 * margins.T)
        shares = 1 / np.column_stack([1 + a + b, 1 + 1 / a + c, 1 + 1 / b + 1 / c])
        np.testing.assert_allclose(probabilities, shares / shares.sum(axis=1, keepdims=True), atol=1e-6)


def test_anything_else_is_foreign_and_still_predicts():
    X, y = load_iris(return_X_y=True)
    estimator = linear_model.RidgeClassifier().fit(X, y)
    model = freeze(estimator)
    assert isinstance(model, ForeignModel)
    assert (model.predict(X).argmax(axis=1) == estimator.predict(X)).all()
