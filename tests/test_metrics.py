import numpy as np
import pytest
from sklearn import metrics as reference

from metapick import InputError
from metapick.metrics import Truth, oriented, resolve_metric


def sample(seed, n_classes, weighted):
    rng = np.random.default_rng(seed)
    y = rng.permutation(np.arange(120) % n_classes)
    probabilities = rng.integers(1, 6, (120, n_classes)) + 2.0 * np.eye(n_classes)[y]  # With many ties
    weights = rng.uniform(0.1, 3, 120) if weighted else None
    return Truth(y, weights, np.arange(n_classes)), probabilities / probabilities.sum(axis=1, keepdims=True)


@pytest.mark.parametrize("weighted", [False, True])
@pytest.mark.parametrize("n_classes", [2, 4])
@pytest.mark.parametrize("seed", range(3))
def test_classification_metrics_equal_scikit_learns(seed, n_classes, weighted):
    truth, p = sample(seed, n_classes, weighted)
    y, labels, w = truth.y, p.argmax(axis=1), {"sample_weight": truth.weights}
    expected = {
        "accuracy": reference.accuracy_score(y, labels, **w),
        "balanced_accuracy": reference.balanced_accuracy_score(y, labels, **w),
        "f1": reference.f1_score(y, labels, average="binary" if n_classes == 2 else "macro", **w),
        "log_loss": reference.log_loss(y, p, **w),
        "roc_auc": reference.roc_auc_score(y, p[:, 1] if n_classes == 2 else p, multi_class="ovr", **w),
        "neg_log_loss": -reference.log_loss(y, p, **w),
    }
    measured = {name: resolve_metric(name, "classification").compute(truth, p) for name in expected}
    assert measured == pytest.approx(expected)


def test_regression_metrics_equal_scikit_learns():
    y, guess, weights = np.random.default_rng(0).uniform(1, 9, (3, 50))
    for name, function in [
        ("rmse", reference.root_mean_squared_error),
        ("mae", reference.mean_absolute_error),
        ("r2", reference.r2_score),
        ("explained_variance", reference.explained_variance_score),
    ]:
        measured = resolve_metric(name, "regression").score(Truth(y, weights), guess)
        assert measured == pytest.approx(function(y, guess, sample_weight=weights))


@pytest.mark.parametrize("positive", [0, 1])
def test_the_f1_threshold_is_the_best_of_all(positive):
    truth, p = sample(0, 2, weighted=False)
    truth = Truth(truth.y, None, truth.classes, positive)
    best = max(reference.f1_score(truth.y == positive, p[:, positive] >= cut) for cut in p[:, positive])
    assert resolve_metric("f1", "classification").score(truth, p) == pytest.approx(best)


def test_a_function_shows_its_own_direction_and_gets_the_nearest_built_in():
    numbers, (classes, p) = Truth(np.arange(9.0)), sample(0, 2, weighted=False)
    error = oriented(resolve_metric(reference.median_absolute_error, "regression"), numbers)
    assert (error.lower_is_better, error.nearest) == (True, "mae")
    precision = oriented(resolve_metric(reference.average_precision_score, "classification"), classes)
    assert (precision.lower_is_better, precision.nearest) == (False, "roc_auc")
    assert precision.score(classes, p) == pytest.approx(reference.average_precision_score(classes.y, p[:, 1]))


@pytest.mark.parametrize(
    ("name", "words"), [("rmse", "metric for regression"), ("acuracy", "Unknown metric")]
)
def test_a_wrong_metric_is_named(name, words):
    with pytest.raises(InputError, match=words):
        resolve_metric(name, "classification")


@pytest.mark.parametrize("metric", ["recall", reference.recall_score])
def test_scorers_and_functions_are_about_the_positive_class(metric):
    truth, p = sample(0, 2, weighted=False)
    truth = Truth(truth.y, None, np.array(["left", "stayed"]), positive=0)
    expected = reference.recall_score(truth.y, p.argmax(axis=1), pos_label=0)
    assert resolve_metric(metric, "classification").compute(truth, p * [1 + 1e-9, 1]) == pytest.approx(
        expected
    )
