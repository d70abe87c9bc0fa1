import numpy as np
import pytest
from scipy import stats

from metapick.data.view_fitting import fit_view
from metapick.data.views import KINDS


def fitted(kind, X, levels, y, rows=None, units=None):
    every = np.arange(len(X))
    rows, units = every if rows is None else rows, every if units is None else units
    return fit_view(kind, X, rows, np.arange(X.shape[1]), np.array(levels), y, units)


@pytest.mark.parametrize("kind", KINDS)
def test_a_view_knows_nothing_of_rows_outside_its_own(kind):
    rng = np.random.default_rng(0)
    X, y = np.column_stack([rng.normal(size=400), rng.integers(60, size=400)]), rng.normal(size=300)
    view, encoded = fitted(kind, X, [0, 60], y, np.arange(300))
    changed = np.vstack([X[:300], X[300:] * [50, 0]])
    other_view, other_encoded = fitted(kind, changed, [0, 60], y, np.arange(300))
    np.testing.assert_array_equal(encoded, other_encoded)
    np.testing.assert_array_equal(view.transform(X), other_view.transform(X))


def test_mean_targets_hold_neither_a_rows_own_label_nor_its_groups():
    groups = np.repeat(np.arange(200), 3)
    y = np.random.default_rng(0).normal(size=200)[groups]
    view, encoded = fitted("tree", groups[:, None].astype(float), [200], y, units=groups)
    assert not encoded[:, -1].any()
    assert np.corrcoef(view.transform(groups[:, None].astype(float))[:, -1], y)[0, 1] > 0.99


@pytest.mark.parametrize("kind", KINDS)
def test_detail_survives_a_large_offset(kind):
    X = 1e12 + np.arange(100.0)[:, None]
    assert (np.diff(fitted(kind, X, [0], X[:, 0])[1][:, 0]) > 0).all()


@pytest.mark.parametrize("kind", ["tree", "crossed", "scaled", "ranked"])
def test_missing_unseen_and_huge_values_give_finite_numbers(kind):
    X = np.array([[1e200, 0, np.nan], [2, 1, np.nan], [np.nan, 0, np.nan], [4, 1, np.nan]])
    view, encoded = fitted(kind, X, [0, 3, 0], np.array([0, 1, 0, 1]))
    assert np.isfinite(encoded).all()
    assert np.isfinite(view.transform(np.array([[-1e300, 2, 5], [np.nan, np.nan, np.nan]]))).all()


def test_ranked_numbers_are_close_to_normal_scores():
    X = np.random.default_rng(0).lognormal(size=(2000, 1))
    scores = stats.norm.ppf(stats.rankdata(X[:, 0]) / 2001)
    assert np.median(np.abs(fitted("ranked", X, [0], X[:, 0])[1][:, 0] - scores)) < 0.01
