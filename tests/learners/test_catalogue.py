import time

import numpy as np
import pytest
from sklearn.datasets import load_iris, make_friedman1
from sklearn.kernel_ridge import KernelRidge
from sklearn.neighbors import KNeighborsClassifier

from metapick import InputError, Workflow
from metapick.data.archive import read_archive, write_archive
from metapick.data.splits import shuffled_folds
from metapick.data.target import Target
from metapick.learners.catalogue import PORTFOLIOS, Scope
from metapick.learners.network import Network, _backpropagate, _ramps, _scores
from metapick.learners.optimizers import as_layers
from metapick.learners.registry import LEARNERS
from metapick.learners.training import Rows, Training
from metapick.metrics import resolve_metric
from metapick.trials.folds import FoldRunner, Task
from metapick.trials.problem import Problem

CASES = [(name, task) for name, learner in LEARNERS.items() for task in learner.tasks if name != "constant"]


def problem_for(task, weighted=False):
    rng = np.random.default_rng(0)
    X, y = load_iris(return_X_y=True)
    if task == "regression":
        X, y = X[:, :3], 1000 + X[:, 3]
    X = np.column_stack([X, rng.integers(4, size=150)])
    X[::17, 0] = np.nan
    levels, weights = np.array([0] * (X.shape[1] - 1) + [4]), rng.uniform(0.5, 1.5, 150) if weighted else None
    problem = Problem(X, levels, y, Target.infer(y, task), np.arange(150), weights)
    problem.folds = shuffled_folds(problem.strata, problem.units, 3, 0)[:1]
    return problem


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize(("learner", "task"), CASES)
def test_each_learner_learns_and_predicts_the_same_after_storing(learner, task, weighted, tmp_path):
    problem, metric = problem_for(task, weighted), resolve_metric(None, task)
    result = FoldRunner(problem)(Task(Workflow(learner), 0))
    truth = problem.truth
    assert metric.score(truth, result.predictions) < 0.9 * metric.score(truth, truth.constant())
    write_archive(tmp_path / "model", "test", 1, result.model)
    model = read_archive(tmp_path / "model", {"test": 1})[1]
    again = model.predict(model.view.transform(problem.X[problem.folds[0].valid]))
    np.testing.assert_allclose(again, result.predictions, atol=1e-5)


@pytest.mark.parametrize(
    "name", ["cfs+logistic", "mi+tree", "catboost(view=native)", "kernel_ridge(centres=20)"]
)
def test_a_fold_model_ignores_the_validation_labels(name):
    """Selection and encoding always do; predictions too, unless the trial says that it tuned on them."""
    problem, shuffled = problem_for("classification"), problem_for("classification")
    valid = shuffled.folds[0].valid
    shuffled.y[valid] = np.roll(shuffled.y[valid], 17)
    first, second = (FoldRunner(each)(Task(Workflow.parse(name), 0)) for each in (problem, shuffled))
    np.testing.assert_array_equal(
        first.model.view.transform(problem.X), second.model.view.transform(problem.X)
    )
    assert first.tuned or (first.predictions == second.predictions).all()


def test_names_say_all_of_a_workflow_and_the_grids_have_the_papers_sizes():
    assert [Workflow.parse(name).name for name in PORTFOLIOS["all"]] == PORTFOLIOS["all"]
    assert len(set(PORTFOLIOS["all"])) == len(PORTFOLIOS["all"])
    assert len(PORTFOLIOS["settings"]) - len(PORTFOLIOS["defaults"]) == 30


def test_include_and_exclude_take_learners_selectors_portfolios_and_stars():
    def names(*arguments):
        return [workflow.name for workflow in Scope(*arguments).catalogue("classification")]

    assert names("svm_rbf", ["cfs", "*C=1*", "*view*"]) == ["svm_rbf", "svm_rbf(C=0.1)"]
    assert set(PORTFOLIOS["defaults"]) - set(names("defaults")) == {"ridge"}
    with pytest.raises(InputError, match="No workflow matches 'xgboost'"):
        names("xgboost")
    with pytest.raises(InputError, match="forest has no setting 'leafs'"):
        Workflow.parse("forest(leafs=3)")


def test_kernel_ridge_and_neighbours_agree_with_scikit_learn():
    X, y = make_friedman1(120, random_state=0)
    X, labels, numeric = X.astype("f4"), (y > 14).astype(int), np.zeros(10, int)
    ours = Workflow.parse("kernel_ridge(kernel=rbf)").fit(Training(Rows(X, y), 0, numeric)).model
    theirs = KernelRidge(alpha=0.1, kernel="rbf", gamma=ours.kernel.gamma).fit(X, y - y.mean())
    np.testing.assert_allclose(ours.predict(X + 0.1), theirs.predict(X + 0.1) + y.mean(), atol=1e-2)
    ours = Workflow.parse("knn(k=5)").fit(Training(Rows(X, labels), 2, numeric)).model
    theirs = KNeighborsClassifier(5).fit(X, labels)
    np.testing.assert_allclose(ours.predict(X + 0.1), theirs.predict_proba(X + 0.1), atol=1e-6)


def test_learning_the_distance_finds_the_columns_that_matter():
    X, y = make_friedman1(400, n_features=20, random_state=0)
    training = Training(Rows(X.astype("f4"), y), 0, np.zeros(20, int))
    model = Workflow.parse("kernel_ridge(rounds=3)").fit(training).model
    assert set(np.argsort(-model.projection)[:5]) == {0, 1, 2, 3, 4}


def test_a_network_learns_the_same_when_it_prepares_its_inputs_batch_by_batch(monkeypatch):
    X, y = make_friedman1(200, random_state=0)
    training, workflow = (
        Training(Rows(X.astype("f4"), y), 0, np.zeros(10, int)),
        Workflow.parse("network(bins=4)"),
    )
    at_once = workflow.fit(training).model.predict(X)
    monkeypatch.setattr("metapick.learners.network._PREPARED_CELLS", 0)
    np.testing.assert_allclose(workflow.fit(training).model.predict(X), at_once, rtol=1e-4)


def test_the_networks_gradient_equals_finite_differences():
    rng, sizes = np.random.default_rng(0), [3, 4, 4, 3]
    flat, gradient, X, y = rng.normal(size=51), np.zeros(51), rng.normal(size=(6, 3)), np.arange(6) % 3
    network = Network(*_ramps(X, 0), as_layers(flat, sizes), classifies=True)
    _backpropagate(network, Rows(X, np.eye(3)[y]), None, as_layers(gradient, sizes))

    def loss(parameters):
        scores = _scores(as_layers(parameters, sizes), X)
        return np.mean(np.log(np.exp(scores).sum(axis=1)) - scores[np.arange(6), y])

    differences = [(loss(flat + step) - loss(flat - step)) / 2e-6 for step in 1e-6 * np.eye(51)]
    np.testing.assert_allclose(gradient, differences, atol=1e-6)


@pytest.mark.parametrize("learner", [name for name, learner in LEARNERS.items() if learner.anytime])
def test_a_learner_past_its_deadline_stops_with_a_model(learner):
    X, y = make_friedman1(200, random_state=0)
    training = Training(Rows(X.astype("f4"), y), 0, np.zeros(10, int), deadline=time.monotonic() - 1)
    fitted = Workflow(learner).fit(training)
    assert fitted.cut_short
    assert np.isfinite(fitted.model.predict(X)).all()
