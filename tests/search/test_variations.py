import pytest
from tables import mixed_table

from metapick import AutoRegressor
from metapick.learners.catalogue import PORTFOLIOS

X, amount, _ = mixed_table(400)
SETTINGS = {"include": ["ridge", "constant"], "max_trials": 12, "cv": 2, "random_state": 0}


def varied(model):
    return [name for name in model.leaderboard_["workflow"] if name not in PORTFOLIOS["all"]]


def test_a_search_goes_on_around_its_leaders_once_the_catalogue_is_spent():
    model = AutoRegressor(**SETTINGS, exclude=["*ranked*"]).fit(X, amount)
    assert len(model.leaderboard_) == 12 and model.leaderboard_["workflow"].is_unique
    assert varied(model) and all("ridge(" in name and "ranked" not in name for name in varied(model))
    assert {row[0] for row in model.findings_.rows} <= set(PORTFOLIOS["all"])
    again = AutoRegressor(**SETTINGS, exclude=["*ranked*"], n_jobs=1).fit(X, amount)
    assert varied(again) == varied(model)


@pytest.mark.parametrize("changed", [{"ranker": "ar-star"}, {"include": ["ridge(alpha=0.001)"]}])
def test_a_papers_ranker_or_a_named_workflow_is_left_as_it_is(changed):
    assert not varied(AutoRegressor(**SETTINGS | changed).fit(X, amount))


def test_few_rows_get_few_variations():
    assert len(varied(AutoRegressor(**SETTINGS).fit(X[:45], amount[:45]))) == 2


def test_a_resumed_search_keeps_its_variations_and_repeats_none(tmp_path):
    first = AutoRegressor(**SETTINGS | {"max_trials": 9}, journal=tmp_path).fit(X, amount)
    second = AutoRegressor(**SETTINGS, journal=tmp_path).fit(X, amount)
    assert set() < set(varied(first)) < set(varied(second)) and second.leaderboard_["workflow"].is_unique
    assert second.validation_score_ <= first.validation_score_
