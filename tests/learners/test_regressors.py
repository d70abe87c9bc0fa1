import numpy as np
import pytest
from sklearn.datasets import load_diabetes, load_wine, make_friedman1
from sklearn.ensemble import RandomForestClassifier
from sklearn.linear_model import LinearRegression
from sklearn.model_selection import cross_val_score
from sklearn.svm import SVC, SVR
from sklearn.tree import DecisionTreeRegressor
from sklearn.utils.estimator_checks import check_estimator

from metapick.data.archive import read_archive, write_archive
from metapick.errors import InputError
from metapick.learners.freezing import freeze
from metapick.learners.mars import MARSRegressor
from metapick.learners.ppr import PPRRegressor
from metapick.learners.r_defaults import R_CLASSIFIERS, R_REGRESSORS, ForestClassifier, ForestRegressor


def uniform(rows, columns, seed=0):
    return np.random.default_rng(seed).uniform(-1, 1, (rows, columns))


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.SkipTestWarning")
@pytest.mark.parametrize(
    "estimator", [MARSRegressor(), MARSRegressor(degree=2), PPRRegressor(), PPRRegressor(n_terms=2)], ids=repr
)
def test_scikit_learns_checks(estimator):
    check_estimator(estimator)


def test_mars_gives_earths_model_of_the_cherry_trees():
    # R's `trees` data (Ryan, Joiner and Ryan, 1976): earth(Volume ~ ., trees).
    girth = (
        "8.3 8.6 8.8 10.5 10.7 10.8 11 11 11.1 11.2 11.3 11.4 11.4 11.7 12 12.9 12.9 13.3 13.7 13.8 14 14.2"
    )
    girth += " 14.5 16 16.3 17.3 17.5 17.9 18 18 20.6"
    height = "70 65 63 72 81 83 66 75 80 75 79 76 76 69 75 74 85 86 71 64 78 80 74 72 77 81 82 80 80 80 87"
    volume = (
        "10.3 10.3 10.2 16.4 18.8 19.7 15.6 18.2 22.6 19.9 24.2 21 21.4 21.3 19.1 22.2 33.8 27.4 25.7 24.9"
    )
    volume += " 34.5 31.7 36.3 38.3 42.6 55.4 55.7 58.3 51.5 51 77"
    *X, y = (np.array(text.split(), float) for text in (girth, height, volume))
    model = MARSRegressor().fit(np.transpose(X), y).model_
    assert model.knots[1:] == pytest.approx([14.2, 14.2, 75])
    assert model.coefficients == pytest.approx([29.06, 6.2295, -3.4198, 0.5814], abs=1e-3)


def test_mars_finds_a_knot_and_prunes_the_noise():
    X = uniform(600, 5)
    y = 3 * np.maximum(X[:, 2] - 0.3, 0) + 0.05 * uniform(600, 1, seed=1)[:, 0]
    model = MARSRegressor().fit(X, y).model_
    assert set(model.features[1:]) == {2}
    assert model.knots[1] == pytest.approx(0.3, abs=0.03)


def test_mars_of_degree_two_learns_products():
    X, y = make_friedman1(1500, noise=0.1, random_state=0)
    additive, products = (
        MARSRegressor(degree).fit(X[:500], y[:500]).score(X[500:], y[500:]) for degree in (1, 2)
    )
    assert 0.85 < additive < 0.95 < 0.98 < products


def test_ppr_finds_the_direction_of_a_ridge_function():
    X, direction = uniform(600, 4), np.array([2, -1, 0, 2]) / 3
    y = np.tanh(4 * X @ direction) + (X @ direction) ** 2
    fitted = PPRRegressor().fit(X, y)
    (found,) = fitted.model_.directions
    assert abs(found @ direction) / np.linalg.norm(found) > 0.999
    assert fitted.score(X, y) > 0.99


def test_ppr_needs_two_terms_for_a_product():
    X = uniform(800, 2)
    y = X[:, 0] * X[:, 1]
    one, two = (PPRRegressor(terms).fit(X[:400], y[:400]).score(X[400:], y[400:]) for terms in (1, 2))
    assert one < 0.8 and two > 0.95


@pytest.mark.parametrize("estimator", [MARSRegressor(degree=2), PPRRegressor(n_terms=2)], ids=repr)
def test_weights_count_as_rows(estimator):
    X, y = make_friedman1(200, noise=1, random_state=0)
    counts = np.random.default_rng(0).integers(0, 4, 200)
    repeated = estimator.fit(X.repeat(counts, axis=0), y.repeat(counts)).predict(X)
    assert estimator.fit(X, y, counts).predict(X) == pytest.approx(repeated)
    assert estimator.fit(X, y, np.full(200, 1e-4)).predict(X) == pytest.approx(estimator.fit(X, y).predict(X))


@pytest.mark.parametrize("name", R_REGRESSORS)
def test_offsets_units_and_constant_columns_change_nothing(name):
    X, y = make_friedman1(150, 5, noise=1, random_state=0)
    X = np.round(X * 2**20)
    moved = np.column_stack([X / 2**20 + 2**30, np.full(150, 0.1)])
    plain = R_REGRESSORS[name](0).fit(X, y).predict(X)
    assert R_REGRESSORS[name](0).fit(moved, y * 1024).predict(moved) / 1024 == pytest.approx(plain, abs=0.01)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", R_REGRESSORS)
def test_tiny_and_tied_tables_give_finite_predictions(name):
    for seed in range(40):
        generator = np.random.default_rng(seed)
        n, width = generator.integers(1, 25), generator.integers(1, 6)
        X = generator.integers(0, generator.integers(1, 4), (n, width))
        y = generator.integers(0, generator.integers(1, 4), n)
        predicted = R_REGRESSORS[name](0).fit(X, y).predict(X)
        assert np.mean((predicted - y) ** 2) <= 2 * y.var() + 1e-9  # An SVM's median can be twice as far off.


@pytest.mark.parametrize("make", [*R_REGRESSORS.values(), *R_CLASSIFIERS.values()])
def test_the_stored_model_predicts_as_the_estimator(make, tmp_path):
    X, y = load_wine(return_X_y=True)
    estimator = make(0).fit(X, y)
    write_archive(tmp_path / "model", "test", 1, freeze(estimator))
    _, model = read_archive(tmp_path / "model", {"test": 1})
    assert np.array_equal(model.predict(X), getattr(estimator, "predict_proba", estimator.predict)(X))


def test_wrappers_agree_with_scikit_learn_at_rs_settings():
    X, y = load_diabetes(return_X_y=True, scaled=False)
    scaled, unit = (X - X.mean(axis=0)) / X.std(axis=0, ddof=1), y.std(ddof=1)
    tree = DecisionTreeRegressor(min_samples_split=20, min_samples_leaf=7, ccp_alpha=0.01 * y.var())
    expected = {
        "LR": LinearRegression().fit(X, y).predict(X),
        "CART": tree.fit(X, y).predict(X),
        "SVM": SVR(gamma=0.1).fit(scaled, (y - y.mean()) / unit).predict(scaled) * unit + y.mean(),
    }
    for name, predictions in expected.items():
        assert R_REGRESSORS[name](0).fit(X, y).predict(X) == pytest.approx(predictions, abs=0.2)
    high = np.where(y > 140, "high", "low")
    assert (
        R_CLASSIFIERS["SVM"](0).fit(X, high).predict(X) == SVC(gamma=0.1).fit(scaled, high).predict(scaled)
    ).all()


def test_a_forests_tree_is_the_exact_tree_of_its_bag():
    X, y = uniform(200, 1), uniform(200, 1, seed=1)[:, 0]
    forest = ForestRegressor(0, n_estimators=1).fit(X, y)
    bag = np.repeat(np.arange(200), forest.in_bag_[0])
    tree = DecisionTreeRegressor(min_samples_split=6).fit(X[bag], y[bag])
    assert len(bag) == 200
    assert forest.predict(X) == pytest.approx(tree.predict(X))


def test_the_forest_classifies_as_well_as_scikit_learns():
    X, y = load_wine(return_X_y=True)
    ours, theirs = ForestClassifier(0), RandomForestClassifier(30, random_state=0)
    assert cross_val_score(ours, X, y).mean() > cross_val_score(theirs, X, y).mean() - 0.02
    assert np.array_equal(ours.fit(X, y).predict_proba(X), ours.fit(X, y).predict_proba(X))


@pytest.mark.parametrize("make", R_CLASSIFIERS.values())
def test_a_single_class_is_predicted(make):
    assert make(0).fit(uniform(5, 2), ["a"] * 5).predict(uniform(2, 2)).tolist() == ["a", "a"]


@pytest.mark.parametrize(
    ("estimator", "message"),
    [
        (MARSRegressor(degree=0), "degree must be a whole"),
        (PPRRegressor(tol="small"), "tol must be a number"),
    ],
)
def test_a_bad_setting_is_named(estimator, message):
    with pytest.raises(InputError, match=message):
        estimator.fit(uniform(9, 2), np.arange(9))
