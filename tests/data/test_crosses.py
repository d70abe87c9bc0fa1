import numpy as np
import pytest
from scipy import stats

from metapick.data.archive import read_archive, write_archive
from metapick.data.crosses import keys_of
from metapick.data.view_fitting import fit_view


def crossed(X, levels, y, units=None):
    rows = np.arange(len(X))
    units = rows if units is None else units
    return fit_view("crossed", X, rows, np.arange(X.shape[1]), np.array(levels), y, units)


def likeness(encoded, wanted):
    return max(abs(stats.spearmanr(column, wanted).statistic) for column in encoded.T if np.ptp(column))


def pairs_of_ids(rows=6000):
    """Each pair of ids has an effect of its own, and neither id says anything alone."""
    rng = np.random.default_rng(0)
    ids, effects = rng.integers(15, size=(rows, 2)), rng.normal(size=(15, 15))
    effects = effects - effects.mean(axis=0) - effects.mean(axis=1, keepdims=True)
    effect = effects[ids[:, 0], ids[:, 1]]
    return ids.astype(float), effect, effect + rng.normal(size=rows)


@pytest.mark.parametrize("formula", [np.divide, np.multiply, np.subtract])
def test_the_formula_behind_the_target_is_among_the_new_columns(formula):
    X = np.random.default_rng(0).uniform(1, 3, size=(2000, 8))
    hidden = formula(X[:, 2], X[:, 5])
    view, encoded = crossed(X, [0] * 8, (np.abs(hidden - np.median(hidden)) < hidden.std() / 2).astype(int))
    assert likeness(encoded, hidden) > 0.9999
    np.testing.assert_array_equal(view.transform(X), encoded)


def test_a_pair_of_categories_tells_new_rows_its_effect(tmp_path):
    X, effect, y = pairs_of_ids()
    view, _ = crossed(X[:5000], [15, 15], y[:5000])
    write_archive(tmp_path / "view", "test", 1, view)
    assert likeness(read_archive(tmp_path / "view", {"test": 1})[1].transform(X[5000:]), effect[5000:]) > 0.9


def test_a_combination_holds_neither_a_rows_own_label_nor_its_groups():
    groups = np.repeat(np.arange(300), 10)
    y = np.random.default_rng(0).normal(size=300)[groups]
    view, encoded = crossed(groups[:, None].astype(float), [0], y, units=groups)
    assert not encoded[:, -1].any()
    assert np.corrcoef(view.transform(groups[:, None].astype(float))[:, -1], y)[0, 1] > 0.99


def test_unseen_and_missing_combinations_are_neutral():
    X, _, y = pairs_of_ids()
    view, _ = crossed(X, [16, 16], y)
    assert not view.transform(np.array([[15, 3], [np.nan, np.nan]]))[:, -2:].any()


def test_rare_combinations_share_a_row_once_the_table_is_full(monkeypatch):
    monkeypatch.setattr("metapick.data.cross_fitting._MOST_KEYS", 100)
    X, effect, y = pairs_of_ids()
    view, encoded = crossed(X, [15, 15], y)
    assert len(view.combinations.keys) == 100
    assert 0.5 < likeness(view.transform(X), effect) == pytest.approx(likeness(encoded, effect), abs=0.1)


def test_noise_gets_no_combinations():
    X, _, _ = pairs_of_ids()
    assert crossed(X, [15, 15], np.random.default_rng(1).normal(size=len(X)))[0].combinations is None


def test_keys_differ_with_the_values_and_the_pair_and_with_nothing_else():
    grid = np.array([(a, b) for a in range(200) for b in range(200)], float)
    assert len(np.unique(keys_of(grid, np.array([[0, 1], [1, 0]])))) == 2 * len(grid)
    twins = keys_of(np.array([[0.0, np.nan], [-0.0, -np.nan]]), np.array([[0, 1]]))
    assert twins[0] == twins[1]
