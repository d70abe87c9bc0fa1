import time

import numpy as np
import pytest
from sklearn.feature_selection import f_classif, f_regression
from tables import mixed_table

from metapick import AutoClassifier, Knowledge
from metapick.data.target import Target
from metapick.learners.workflow import Workflow
from metapick.search.pacing import Pacing
from metapick.search.preparing import make_folds, prepare
from metapick.trials.sampling import Sample, screen_columns


@pytest.mark.parametrize("n_classes", [0, 2])
def test_screening_keeps_the_columns_that_an_f_test_on_the_same_rows_would(n_classes):
    rng, rows = np.random.default_rng(0), np.arange(80)
    X, y = rng.normal(size=(100, 300)) * rng.uniform(1, 9, 300) + 1e6, rng.normal(size=100)
    y = (y > 0).astype(int) if n_classes else y
    scores = (f_classif if n_classes else f_regression)(X[rows] - 1e6, y[rows])[0]
    assert set(screen_columns(X, rows, np.zeros(300, int), y, n_classes, 20)) == set(np.argsort(-scores)[:20])


def test_a_wide_table_gives_up_columns_and_a_long_one_rows():
    assert Sample.halved(2000, 20_000, 3) == Sample(2000, 2500, 1 / 8)
    assert Sample.halved(10**6, 50, 3) == Sample(125_000, 50, 1 / 8)


def test_a_very_wide_table_is_screened_unless_time_is_ample():
    X = np.random.default_rng(0).normal(size=(60, 9000))
    y = X[:, 8000] > 0
    problem = prepare(X, y, Target.infer(y, "classification"), None, None, None, 0)[1]
    problem.folds = make_folds(problem, 2, None, None, 2)
    workflows = [Workflow.parse("logistic")] * 2
    pacing = Pacing(problem, workflows, time.monotonic() + 60, 2)
    offer = pacing.offer(np.array([0.01, 5.0]))
    assert [pacing.attempt(at, offer).sample for at in (0, 1)] == [None, Sample(30, 2250, 1 / 4)]


def test_a_workflow_predicted_to_outlast_the_time_is_run_on_a_sample():
    X, _, y = mixed_table(rows=4000)
    shipped = Knowledge.load()
    slow = Knowledge(shipped.results.assign(seconds=2.0), shipped.datasets.assign(fit_rows=3200))
    started = time.monotonic()
    model = AutoClassifier(3, include=["logistic"], exclude=["cfs"], knowledge=slow).fit(X, y)
    assert time.monotonic() - started < 4.5
    assert model.leaderboard_.query("workflow != 'baseline'")["note"].str.contains("On a sample of").any()
    assert model.score(X, y) > 0.9
