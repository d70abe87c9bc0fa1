import numpy as np
import pytest

from metapick import InputError
from metapick.data.splits import given_folds, sample_rows, shuffled_folds, time_folds, units_of


@pytest.mark.parametrize("seed", range(10))
def test_folds_validate_each_row_once_and_keep_groups_whole(seed):
    rng = np.random.default_rng(seed)
    groups, strata = rng.integers(rng.integers(2, 40), size=200), rng.integers(3, size=200)
    folds = shuffled_folds(strata, groups, 5, seed)
    assert sorted(np.concatenate([fold.valid for fold in folds])) == list(range(200))
    assert not any(set(groups[fold.train]) & set(groups[fold.valid]) for fold in folds)


def test_folds_are_stratified():
    strata = np.repeat([0, 1, 2], [80, 15, 5])
    for fold in shuffled_folds(strata, np.arange(100), 5, 0):
        assert np.bincount(strata[fold.valid]).tolist() == [16, 3, 1]


def test_copied_rows_stay_together_but_chance_repeats_do_not():
    rng = np.random.default_rng(0)
    rows = rng.normal(size=(50, 4))
    rows[0, 0] = np.nan
    assert (units_of(np.vstack([rows, rows])) == np.tile(np.arange(50), 2)).all()
    assert len(set(units_of(rng.integers(2, size=(500, 5)).astype(float)))) == 500


@pytest.mark.parametrize("seed", range(5))
def test_training_precedes_validation_even_with_tied_times_and_groups(seed):
    rng = np.random.default_rng(seed)
    times = rng.integers(30, size=200)
    groups = (times + rng.integers(3, size=200)) // 3
    folds = time_folds(times, 3, groups)
    assert times[folds[0].valid].max() == times.max()
    for fold in folds:
        assert times[fold.train].max() < times[fold.valid].min()
        assert not set(groups[fold.train]) & set(groups[fold.valid])


@pytest.mark.parametrize(
    ("pairs", "words"),
    [([([0, 1], [1, 2])], "row on both sides"), ([([0], [9])], "below 4"), ([], "no splits")],
)
def test_bad_given_splits_are_refused(pairs, words):
    with pytest.raises(InputError, match=words):
        given_folds(pairs, 4)


def test_a_sample_stays_within_its_rows_and_keeps_a_rare_class():
    strata = np.repeat([0, 1, 2], [600, 1, 399])
    sample = sample_rows(np.arange(0, 1000, 2), strata, 50, 0)
    assert not (sample % 2).any()
    assert np.bincount(strata[sample]) == pytest.approx([30, 1, 20], abs=1)
