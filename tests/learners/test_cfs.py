import itertools
import subprocess
import sys

import numpy as np
import pytest
from scipy.stats import entropy
from sklearn.datasets import load_iris, load_wine
from sklearn.metrics import normalized_mutual_info_score

from metapick.learners.associations import Correlations, Uncertainties
from metapick.learners.cfs import select_by_information, select_cfs
from metapick.learners.discretize import Discretizer

SELECTORS = [select_cfs, select_by_information]


def numeric(X):
    return np.zeros(X.shape[1], int)


@pytest.mark.parametrize(
    ("load", "from_weka"), [(load_iris, [2, 3]), (load_wine, [0, 1, 2, 3, 4, 5, 6, 9, 10, 11, 12])]
)
def test_subsets_are_wekas(load, from_weka):
    X, y = load(return_X_y=True)
    assert select_cfs(X, numeric(X), y, 3).tolist() == from_weka


def cuts_by_the_book(values, classes):
    def bits(labels):
        return entropy(np.bincount(labels), base=2)

    options = [
        (sum(len(part) * bits(part) for part in (classes[values <= cut], classes[values > cut])), cut)
        for cut in np.unique(values)[:-1]
    ]
    if not options:
        return []
    cost, cut = min(options)
    sides = values <= cut, values > cut
    delta = np.log2(3 ** len(set(classes)) - 2) - len(set(classes)) * bits(classes)
    delta += sum(len(set(classes[side])) * bits(classes[side]) for side in sides)
    if len(values) * bits(classes) - cost <= np.log2(len(options)) + delta:
        return []
    return sorted([cut, *(more for side in sides for more in cuts_by_the_book(values[side], classes[side]))])


@pytest.mark.parametrize("seed", range(5))
def test_discretisation_follows_fayyad_and_irani(seed):
    generator = np.random.default_rng(seed)
    classes = generator.integers(0, 4, 200)
    values = np.round(classes + generator.normal(0, 0.5, 200), 1)
    expected = np.searchsorted(cuts_by_the_book(values, classes), values)
    assert expected.max() >= 2
    assert Discretizer(classes).codes(values).tolist() == expected.tolist()


@pytest.mark.parametrize("n_levels", [3, 40])  # Few are counted with bit sets, many with histograms.
def test_symmetric_uncertainty_is_normalised_mutual_information(n_levels):
    generator = np.random.default_rng(0)
    codes, classes = generator.integers(0, n_levels, (333, 4)), generator.integers(0, 3, 333)
    measure = Uncertainties(codes.astype(float), np.full(4, n_levels), classes)
    for found, other in ((measure.with_target(), classes), (measure.with_column(1), codes[:, 1])):
        assert found == pytest.approx([normalized_mutual_info_score(column, other) for column in codes.T])


def test_a_missing_value_is_spread_over_the_categories():
    column, classes = np.array([[0, 0, 0, 1, np.nan]]).T, np.array([0, 0, 0, 1, 1])
    table = np.array([[3, 0], [0.75, 1.25]])
    summed = entropy(table.sum(axis=0)) + entropy(table.sum(axis=1))
    expected = 2 * (summed - entropy(table.ravel())) / summed
    assert Uncertainties(column, np.array([2]), classes).with_target() == pytest.approx([expected])


def test_correlations_weigh_indicators_by_frequency():
    generator = np.random.default_rng(0)
    x, y = generator.normal(size=(2, 90))
    a, b = generator.integers(0, 3, (2, 90))
    measure = Correlations(np.column_stack([x + 1e9, a, b]), np.array([0, 3, 3]), y)

    def r(first, second):
        return abs(np.corrcoef(first, second)[0, 1])

    def weighted(codes, values):
        return sum(np.mean(codes == code) * r(codes == code, values) for code in range(3))

    both = sum(np.mean((a == i) & (b == j)) * r(a == i, b == j) for i in range(3) for j in range(3))
    assert measure.with_target() == pytest.approx([r(x, y), weighted(a, y), weighted(b, y)], abs=1e-6)
    assert measure.with_column(1)[[0, 2]] == pytest.approx([weighted(a, x), both], abs=1e-6)


@pytest.mark.parametrize("n_classes", [0, 2])
def test_a_copy_and_noise_are_left_out(n_classes):
    X = np.random.default_rng(0).normal(size=(1500, 6))
    X[:, 4], y = X[:, 1], X[:, 1] + X[:, 3]
    y = (y > 0).astype(int) if n_classes else y
    chosen = set(select_cfs(X, numeric(X), y, n_classes))
    assert 3 in chosen and len(chosen & {1, 4}) == 1
    assert select_by_information(X, numeric(X), y, n_classes).tolist() == [1, 3, 4]
    assert len(chosen) == 2


def test_independent_columns_of_a_full_design_are_not_redundant():
    X = np.array(list(itertools.product(range(4), repeat=4)), float)
    y = (X[:, :3].sum(axis=1) > 4).astype(int)
    assert select_cfs(X, np.full(4, 4), y, 2).tolist() == [0, 1, 2]


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("select", SELECTORS)
def test_any_table_gives_a_sorted_nonempty_subset(select):
    for seed in range(150):
        generator = np.random.default_rng(seed)
        n, width, n_classes = generator.integers(1, 40), generator.integers(1, 6), generator.integers(0, 4)
        X = generator.integers(0, generator.integers(1, 5), (n, width)).astype(float)
        X[generator.random(X.shape) < generator.choice([0, 0.5, 1])] = np.nan
        y = generator.integers(0, n_classes or generator.integers(1, 9), n)
        chosen = select(X, generator.integers(0, 2, width) * 4, y, n_classes).tolist()
        assert chosen and chosen == sorted(set(chosen)) and set(chosen) <= set(range(width))


def test_what_a_table_search_imports_needs_no_numba():
    modules = (
        "learners.cfs",
        "learners.mars",
        "learners.ppr",
        "learners.shaped_models",
        "metafeatures.profile",
    )
    code = (
        "".join(f"import metapick.{name};" for name in modules)
        + "import sys; sys.exit('numba' in sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
