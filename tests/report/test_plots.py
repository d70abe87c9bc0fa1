import copy
import io
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from sklearn.calibration import calibration_curve
from sklearn.metrics import confusion_matrix

from metapick import InputError
from metapick.data.target import Target
from metapick.report import stream_plots, table_plots
from metapick.report.changes import find_changes, jumps
from metapick.report.drawing import label


def test_confusion_uses_the_tuned_rule(classifier):
    rows, tilt = classifier.validation_, classifier.model_.tilt
    expected = confusion_matrix(rows.y, (rows.predictions * tilt).argmax(axis=1))
    np.testing.assert_array_equal(table_plots.confusion(classifier), expected)


def test_calibration_agrees_with_scikit_learn(classifier):
    rows, positive = classifier.validation_, classifier.model_.target.positive
    seen, given = calibration_curve(
        rows.y == positive, rows.predictions[:, positive], n_bins=10, strategy="quantile"
    )
    np.testing.assert_allclose(
        table_plots.calibration(classifier)[["seen", "given"]].T, [seen, given], atol=1e-6
    )


def test_the_search_plot_ends_at_the_best_score(classifier, regressor):
    for model in (classifier, regressor):
        assert (
            table_plots.plot_search(model).axes[0].lines[0].get_ydata()[-1] == model.leaderboard_["score"][0]
        )


def test_a_plot_for_the_other_task_is_refused(classifier):
    with pytest.raises(InputError, match="for regression, but the model is for classification"):
        table_plots.plot_residuals(classifier)


def test_of_many_classes_only_right_answers_lie_on_the_diagonal(classifier):
    model, y = copy.copy(classifier), np.r_[np.arange(10).repeat(4), 10, 11]
    given = np.where(y == 3, 11, np.where(y == 10, 11, y))
    model.model_ = replace(model.model_, target=Target.infer(y, "classification"), tilt=None)
    model.validation_ = replace(model.validation_, y=y, predictions=np.eye(12)[given], classes=np.arange(12))
    drawn = table_plots.plot_confusion(model).axes[0].collections[0].get_array()
    np.testing.assert_array_equal(drawn, np.eye(11)[[0, 1, 2, 10, *range(4, 10)]])


def test_odd_labels_can_be_saved_as_a_picture(classifier):
    table_plots.plot_confusion(classifier).savefig(file := io.BytesIO(), format="png")
    assert file.getvalue().startswith(b"\x89PNG")
    assert label("a\nvery long name, 2024", 12) == "a very…2024"


def test_forecasts_are_drawn_in_the_order_replayed(replayed_backwards_by_key):
    result = replayed_backwards_by_key
    truth, forecast = stream_plots.plot_forecasts(result, last=50).axes[0].lines
    newest = result.order[-1] - result.order[-1] % 1200 + np.arange(50)[::-1]
    np.testing.assert_array_equal(truth.get_ydata(), result.labels[newest])
    np.testing.assert_array_equal(forecast.get_ydata(), result.predictions[newest])


def test_the_error_plot_shows_each_scored_block(replayed):
    errors = replayed.blocks.query("scored")["error"]
    line = stream_plots.plot_errors(replayed).axes[0].lines[-1]
    np.testing.assert_allclose(line.get_xydata(), np.c_[errors.index, errors**0.5])


def test_a_shift_is_found_at_its_row_and_key(replayed, replayed_backwards_by_key):
    assert find_changes(replayed).query("kind == 'level'")[["at", "row"]].to_numpy().tolist() == [[700, 700]]
    found = find_changes(replayed_backwards_by_key).query("kind == 'level'")
    assert found[["key", "row"]].to_numpy().tolist() == [["shifting", 1199 - 700]]


def test_noise_outliers_and_constants_are_no_jumps():
    noise = np.random.default_rng(0).normal(size=(100, 150))
    assert sum(bool(jumps(pd.Series(one))) for one in noise) <= 5
    assert not jumps(pd.Series(noise[0] + 100 * (np.arange(150) == 70)))
    assert not jumps(pd.Series(np.full(150, 0.1))) and not jumps(pd.Series(noise[0, :5]))
    assert list(jumps(pd.Series(noise[0] - 6 * (np.arange(150) >= 70)))) == [70]
