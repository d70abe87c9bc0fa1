import numpy as np
import pytest
from sklearn.metrics import root_mean_squared_error
from tables import QUICK

from metapick import AutoClassifier, AutoRegressor, Workflow
from metapick.data.target import Target
from metapick.metrics import resolve_metric
from metapick.search.preparing import make_folds, prepare
from metapick.trials.folds import FoldRunner, Task
from metapick.trials.trial import Trial


def test_on_pure_noise_the_estimate_is_at_chance_though_the_search_found_better():
    estimates, maximised = [], []
    for seed in range(5):
        rng = np.random.default_rng(seed)
        search = AutoClassifier(
            metric="roc_auc", include=["knn", "tree"], max_trials=15, cv=3, random_state=seed
        )
        model = search.fit(rng.normal(size=(200, 5)), np.arange(200) % 2)
        estimates.append(model.estimate_)
        maximised.append(model.validation_score_)
    assert np.mean([estimate.score for estimate in estimates]) == pytest.approx(0.5, abs=0.035)
    assert np.mean(maximised) > np.mean([estimate.score for estimate in estimates]) + 0.02


@pytest.mark.parametrize("learner", ["lightgbm", "catboost", "network", "kernel_ridge(rounds=3)"])
@pytest.mark.parametrize("task", ["classification", "regression"])
def test_a_learner_that_stops_early_reports_its_models_answers_and_less_flattering_ones(learner, task):
    rng = np.random.default_rng(0)
    X = rng.normal(size=(320, 4))
    y = X[:, 0] + 2 * rng.normal(size=320)
    y = y > 0 if task == "classification" else y
    _, problem = prepare(X, y, Target.infer(y, task, None), None, None, None, 0)
    problem.folds = make_folds(problem, 8, None, None, 8)
    run, workflow = FoldRunner(problem), Workflow.parse(learner)
    results = [run(Task(workflow, fold)) for fold in range(8)]
    for result, fold in zip(results, problem.folds, strict=True):
        again = result.model.predict(result.model.view.transform(problem.X, fold.valid))
        assert result.predictions == pytest.approx(again, abs=2e-3)
    trial, metric = Trial.of(problem, workflow, results, None), resolve_metric(None, task)
    assert metric.score(problem.truth, trial.unflattered) > metric.score(problem.truth, trial.predictions)


def test_intervals_cover_as_asked_and_widen_with_the_noise():
    rng = np.random.default_rng(0)
    X = rng.uniform(1, 10, (8000, 1))
    y = X[:, 0] * (1 + 0.1 * rng.standard_t(8, size=8000))
    model = AutoRegressor(**QUICK).fit(X[:3000], y[:3000])
    lower, upper = model.predict_interval(X[3000:], coverage=0.8).T
    covered, small = (lower <= y[3000:]) & (y[3000:] <= upper), X[3000:, 0] < 4
    assert [covered[small].mean(), covered[~small].mean()] == pytest.approx([0.8, 0.8], abs=0.04)
    assert (upper - lower)[small].mean() < 0.5 * (upper - lower)[~small].mean()
    error, estimate = root_mean_squared_error(y[3000:], model.predict(X[3000:])), model.estimate_
    assert estimate.low - 0.02 < error < estimate.high + 0.02 < estimate.constant


def test_an_estimate_at_chance_says_why_and_a_lost_column_is_named():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(90, 2)), [f"${value:,.2f}" for value in rng.normal(5000, 9, 90)]
    model = AutoRegressor(include="ridge", max_trials=1).fit(X, y, groups=np.arange(90) % 3)
    assert model.estimate_.score >= model.estimate_.constant and "3 groups" in model.cautions_[-1]
    assert abs(model.score(X, y)) < 0.2
    assert set(model.far_rows(X * [1, np.nan])["why"]) == {"empty in every row, unlike in training"}
