import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose
from scipy.stats import rankdata

from metapick.errors import InputError
from metapick.ranking.average import average_ranks
from metapick.ranking.belief import Belief
from metapick.ranking.rankers import RANKERS, make_ranker
from metapick.ranking.table import results_of

every_ranker = pytest.mark.parametrize("name", RANKERS)
pytestmark = pytest.mark.filterwarnings("error")


def results_from(scores, seconds=1.0, **options):
    scores = np.array(scores, dtype=float)
    rows, columns = np.indices(scores.shape).reshape(2, -1)
    seconds = np.broadcast_to(seconds, scores.shape).ravel()
    names = np.array(list("abcdefgh"))[columns]
    table = pd.DataFrame({"dataset": rows, "workflow": names, "score": scores.ravel(), "seconds": seconds})
    return results_of(table, **options)


def drive(ranker, seed):
    rng, order = np.random.default_rng(seed), []
    while (workflow := ranker.ask()) is not None:
        order.append(workflow)
        score = rng.choice([rng.random(), np.nan, 1.0, 0.0], p=[0.7, 0.2, 0.05, 0.05])
        ranker.tell(workflow, score, rng.choice([rng.lognormal(0, 3), np.nan, 0.0], p=[0.8, 0.1, 0.1]))
    return order


@every_ranker
@pytest.mark.parametrize(("datasets", "gaps"), [(1, 0), (2, 0.3), (20, 0), (20, 0.3)])
def test_each_workflow_is_asked_once_and_a_run_repeats(name, datasets, gaps, simulated):
    results = results_of(simulated(datasets, gaps=gaps))
    results = results.on_workflows([*results.workflows, "new", "newer"])
    order = drive(make_ranker(name, results, seed=3), seed=datasets)
    assert order == drive(make_ranker(name, results, seed=3), seed=datasets)
    assert len(order) == len(set(order)) and {"new", "newer"} <= set(order)
    assert name == "pruned" or set(order) == set(results.workflows)


@every_ranker
def test_only_allowed_and_untold_workflows_are_asked(name, simulated):
    results = results_of(simulated())
    first, second, third = make_ranker(name, results).order()[:3]
    ranker = make_ranker(name, results)
    ranker.tell(first, 0.7, 1.0)
    ranker.tell("a user's own", 0.6, 1.0)
    allowed = np.isin(results.workflows, [first, third])
    assert [ranker.ask(allowed), ranker.ask(allowed)] == [third, None]
    assert second in ranker.order()


@every_ranker
def test_no_experience_and_identical_results_still_give_an_order(name, simulated):
    nothing = results_of(simulated()[:0]).on_workflows(["a", "b"])
    assert sorted(drive(make_ranker(name, nothing), 0)) == ["a", "b"]
    assert drive(make_ranker(name, results_from(np.ones((3, 3)))), 0)


@pytest.mark.parametrize("power", [0, 1 / 64, 1 / 4])
def test_average_ranks_agree_with_scipy(power):
    rng = np.random.default_rng(0)
    scores, seconds = rng.integers(1, 5, (9, 8)) / 5, rng.integers(1, 3, (9, 8)) ** 6.0
    expected = rankdata(-scores / seconds**power, axis=1).mean(axis=0)
    assert_allclose(average_ranks(results_from(scores, seconds), power), expected)


def test_ar_star_prefers_the_fast_and_ties_go_by_name():
    results = results_from([[0.9, 0.89, 0.89]], [100, 1, 1]).on_workflows(["c", "b", "a"])
    assert make_ranker("ar", results).order() == ["a", "b", "c"]
    assert make_ranker("ar-star", results).order() == ["b", "c", "a"]


def test_failures_rank_last_and_missing_results_stretch_the_rest():
    results = results_from(
        [[0.1, np.nan, 0.9, 0.5], [0.9, 0.1, np.nan, np.nan]], [[1] * 4, [1, 1, None, None]]
    )
    assert_allclose(results.ranks(0), [[3, 4, 1, 2], [1.5, 3.5, np.nan, np.nan]])


def test_pruning_drops_twins_and_the_dominated_but_keeps_a_specialist():
    scores = [[0.9, 0.8999, 0.8, 0.1]] * 4 + [[0.6, 0.6001, 0.5, 0.95]]
    assert make_ranker("pruned", results_from(scores)).order() == ["a", "d"]


def test_active_testing_takes_the_challenger_of_the_best_so_far():
    ranker = make_ranker("active-testing", results_from([[0.9, 0.8, 0.1]] * 3 + [[0.5, 0.51, 0.9]]))
    assert ranker.ask() == "a"
    ranker.tell("a", 0.7, 1)
    assert ranker.ask() == "c"


@pytest.mark.parametrize("name", ["nearest", "surrogate", "adaptive"])
def test_meta_features_steer_the_first_choice(name):
    features = pd.DataFrame({"dataset": range(20), "rows": np.arange(20) ** 3})
    results = results_from([[0.9, 0.6]] * 10 + [[0.6, 0.9]] * 10, features=features)
    assert [make_ranker(name, results, features={"rows": rows}).ask() for rows in (3, 9000)] == ["a", "b"]


@pytest.mark.parametrize("name", ["nearest", "surrogate", "adaptive"])
@pytest.mark.parametrize(("score", "expected"), [(0.5, "b"), (0.7, "c")])
def test_a_result_steers_the_next_choice(name, score, expected):
    ranker = make_ranker(name, results_from([[0.5, 0.9, 0.6]] * 10 + [[0.7, 0.6, 0.9]] * 10))
    ranker.tell("a", score, 1)
    assert ranker.ask() == expected


@pytest.mark.parametrize("name", ["surrogate", "adaptive"])
def test_a_pending_or_failed_workflow_is_not_followed_by_its_twin(name, simulated):
    results = results_of(simulated())
    assert len({workflow[:2] for workflow in make_ranker(name, results).order()[:3]}) == 3
    ranker = make_ranker(name, results)
    ranker.tell(first := ranker.ask(), np.nan, 0.1)
    assert ranker.ask()[:2] != first[:2]


@pytest.mark.parametrize("name", ["surrogate", "adaptive"])
def test_expected_seconds_replace_the_rankers_own(name):
    ranker = make_ranker(name, results_from([[0.9, 0.89, 0.5], [0.8, 0.81, 0.5]], [1, 50, 1]))
    ranker.expect(np.array([1000, np.nan, np.nan]))
    assert ranker.ask(np.array([True, True, False])) == "b"


def test_belief_matches_gaussian_conditioning():
    earlier = np.random.default_rng(0).normal(size=(50, 2)) @ [[1, 0.5, 0.2], [0, 1, -1]]
    belief = Belief(earlier, roughness=0, noise=0.1)
    belief.observe(0, 1.0), belief.observe(1, -1.0)
    covariance = np.cov(earlier.T, bias=True)
    slope = np.linalg.solve(covariance[:2, :2] + 0.1 * belief.spread**2 * np.eye(2), covariance[:2, 2])
    assert_allclose(belief.guesses[:, 2], earlier[:, 2] + ([1, -1] - earlier[:, :2]) @ slope, atol=1e-5)


def test_an_unknown_ranker_is_explained():
    with pytest.raises(InputError, match="no ranker 'best'"):
        make_ranker("best", results_from([[0.5]]))


def test_rankers_import_nothing_slow():
    slow = "{'numba', 'scipy.stats', 'matplotlib'} & set(sys.modules)"
    code = f"import sys, metapick.ranking.rankers, metapick.ranking.table; sys.exit(len({slow}))"
    assert subprocess.run([sys.executable, "-c", code]).returncode == 0
