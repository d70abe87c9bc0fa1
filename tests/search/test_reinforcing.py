import numpy as np

from metapick import Workflow
from metapick.data.target import Target
from metapick.trials import folds
from metapick.trials.problem import Problem


def test_slow_encoding_takes_no_time_from_a_fit_that_reinforces(monkeypatch):
    X = np.random.default_rng(0).normal(size=(300, 3))
    y = 5 * X[:, 0]
    problem = Problem(X, np.zeros(3, int), y, Target("regression"), np.arange(300))
    now, fit_view = [0.0], folds.fit_view

    def slow_view(*arguments):
        now[0] += 10
        return fit_view(*arguments)

    monkeypatch.setattr(folds, "fit_view", slow_view)
    task = folds.Task(Workflow.parse("lightgbm(rounds=60)"), None, seconds=1.0, repeat=1)
    model = folds.FoldRunner(problem, lambda: now[0])(task).model
    assert np.std(model.predict(model.view.transform(X)) - y) < 0.2 * np.std(y)
