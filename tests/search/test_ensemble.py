import numpy as np
import pytest
from scipy import optimize, stats
from sklearn.datasets import load_digits, make_classification
from sklearn.metrics import log_loss

from metapick import AutoClassifier, AutoRegressor
from metapick.learners.workflow import Workflow
from metapick.metrics import Truth, resolve_metric
from metapick.search import session
from metapick.search.ensemble import greedy_weights, mixture
from metapick.search.model import Member
from metapick.search.refitting import with_models_by_weight
from metapick.trials.calibration import best_power, sharpen
from metapick.trials.trial import Trial


def test_greedy_weights_approach_the_best_convex_mix():
    rng = np.random.default_rng(0)
    errors = rng.normal(size=(5, 2000)) * np.array([1, 1.2, 1.5, 2, 9])[:, None]
    weights = greedy_weights(errors, np.ones(2000), np.square, 100)
    precisions = np.linalg.solve(errors @ errors.T, np.ones(5))
    np.testing.assert_allclose(weights, precisions / precisions.sum(), atol=0.02)


@pytest.mark.parametrize("distortion", [0.3, 1, 3])
def test_calibration_finds_the_power_that_scipy_finds(distortion):
    rng = np.random.default_rng(0)
    true = rng.dirichlet(np.ones(3), 4000)
    truth = Truth((rng.random((4000, 1)) > true.cumsum(axis=1)).sum(axis=1), None, np.arange(3))
    given, metric = sharpen(true, distortion), resolve_metric("log_loss", "classification")
    best = optimize.minimize_scalar(lambda power: metric.score(truth, sharpen(given, power)), bounds=(0.1, 9))
    assert best_power(truth, given) == pytest.approx(best.x, rel=0.01)
    assert best.x == pytest.approx(1 / distortion, rel=0.1)


def test_a_model_without_errors_is_not_made_infinitely_sure():
    y = np.arange(50) % 2
    given = 0.2 + 0.6 * np.eye(2)[y]
    assert 0.95 < sharpen(given, best_power(Truth(y, None, np.arange(2)), given)).max() < 0.99


def test_with_one_fold_the_winners_get_models_that_have_seen_every_row(monkeypatch):
    monkeypatch.setattr(session, "affordable_folds", lambda *_: 1)
    X, y = np.random.default_rng(0).normal(size=(2, 200, 1))
    y = X[:, 0] + y[:, 0] / 10
    settings = {"time_budget": 30, "include": "knn(weighted=True)", "random_state": 0}
    (member,) = AutoRegressor(**settings).fit(X, y).model_.members
    recalled = [np.isclose(one.predict(one.view.transform(X)), y, atol=1e-4).mean() for one in member.models]
    assert recalled == pytest.approx([0.8, 1, 1], abs=0.03)
    assert len(AutoRegressor(**settings, cv=2).fit(X, y).model_.members[0].models) == 2


def trial_of(name, predictions):
    return Trial(Workflow.parse(name), "ok", 0.0, predictions=np.asarray(predictions))


def test_many_classes_are_mixed_by_scipys_power_mean():
    first, second = np.random.default_rng(0).dirichlet(np.ones(4), (2, 50))
    mixed = mixture({"knn": 0.3, "tree": 0.7}, [trial_of("knn", first), trial_of("tree", second)], 4)
    expected = stats.pmean([first, second], 1 / 8, weights=np.reshape([0.3, 0.7], (2, 1, 1)))
    np.testing.assert_allclose(mixed, expected / expected.sum(axis=1, keepdims=True), atol=1e-9)


def test_the_model_mixes_its_members_as_validation_did():
    X, y = load_digits(return_X_y=True)
    train, valid = np.arange(0, len(y), 2), np.arange(1, len(y), 2)
    workflows = {name: name for name in ("naive_bayes", "knn(k=20)", "tree")}
    search = AutoClassifier(max_trials=3, include=[], extra_workflows=workflows, cv=[(train, valid)])
    probabilities = search.fit(X[:, 20:30], y).predict_proba(X[valid, 20:30])
    assert len(search.model_.members) > 1
    assert log_loss(y[valid], probabilities) == pytest.approx(search.validation_score_, rel=1e-4)


def test_a_lucky_lead_in_accuracy_does_not_replace_the_ensemble():
    leads = 0
    for seed in range(6):
        X, y = make_classification(120, 6, n_informative=4, flip_y=0.2, random_state=seed)
        settings = {"max_trials": 6, "include": ["knn", "naive_bayes"], "cv": 2, "random_state": 0}
        search = AutoClassifier(metric="accuracy", **settings).fit(X, y)
        leads += search.leaderboard_["score"].max() > search.validation_score_
        assert len(search.model_.members) > 1
    assert leads


def test_light_members_keep_fewer_fold_models_and_take_the_folds_in_turn():
    members = [Member(Workflow("tree"), weight, 1.0, list(range(5))) for weight in (0.81, 0.1, 0.06, 0.03)]
    kept = [member.models for member in with_models_by_weight(members)]
    assert kept == [[0, 1, 2, 3, 4], [0, 1, 2], [3, 4], [0]]
