"""How good the model is likely to be on new rows, and what that rests on."""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np

from metapick.data.archive import stored
from metapick.data.target import Target
from metapick.errors import InputError
from metapick.metrics import Metric, Truth
from metapick.search.ensemble import blend_of, choose_weights, mixture
from metapick.trials.calibration import sharpen
from metapick.trials.problem import Problem
from metapick.trials.trial import Trial

BLOCKS = 10
RIVALS = 6  # The leaders among which the best single workflow is chosen again
_PARTS = 2
_T_QUANTILE = 1.833  # Student's t at 95%, for ten blocks
_LUCK = 2.2  # Standard errors: a lead that a search seldom finds in pure noise
_KEPT_ROWS = 5000


@stored("estimate")
@dataclass
class Estimate:
    """The score to expect on new rows, with a 90% interval, beside that of the constant model."""

    score: float
    low: float
    high: float
    constant: float
    lower_is_better: bool


@stored("validation")
@dataclass
class Validation:
    """Some of the out-of-fold rows, each with the blend that was chosen without it."""

    y: np.ndarray
    predictions: np.ndarray
    weights: np.ndarray | None
    split: str
    classes: np.ndarray | None

    def is_about(self, target: Target) -> bool:
        """False once `refit` has brought other classes."""
        return np.array_equal(np.asarray(self.classes), np.asarray(target.classes))


@stored("experience")
@dataclass
class Experience:
    ranker: str
    datasets: int
    nearest: list[str]


def blocks_of(problem: Problem, in_time_order: bool) -> np.ndarray:
    """A block for each validation row. Rows that depend on each other, in a group or in time, share one."""
    rows = problem.validation_rows
    if in_time_order:
        return np.arange(len(rows)) * BLOCKS // len(rows)
    units = np.unique(problem.units[rows], return_inverse=True)[1]
    return np.random.default_rng(0).permutation(units.max() + 1)[units] % BLOCKS


def unseen_predictions(
    problem: Problem, trials: Sequence[Trial], metric: Metric, ensemble: bool, blocks: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Make the search's last choices again on half of the rows, and predict the other half; then swap.

    Return the predictions, and the same under each half's decision rule.
    """
    fair = [t if t.unflattered is None else replace(t, predictions=t.unflattered) for t in trials]
    predictions = np.array(fair[0].predictions, float)
    decided = predictions.copy()
    for part in range(_PARTS if blocks.max() else 0):
        held = blocks % _PARTS == part
        truth = problem.truth_of(problem.validation_rows[~held])
        seen = [replace(trial, predictions=trial.predictions[~held]) for trial in trials]
        weights = (
            choose_weights(seen, truth, metric) if ensemble else _best_single(seen[:RIVALS], truth, metric)
        )
        blend = blend_of(weights, seen, truth, metric)
        predictions[held] = sharpen(mixture(weights, fair, truth.n_classes)[held], blend.power)
        decided[held] = predictions[held] * (1 if blend.tilt is None else blend.tilt)
    return predictions, decided


def _best_single(trials: Sequence[Trial], truth: Truth, metric: Metric) -> dict[str, float]:
    return {
        min(trials, key=lambda trial: metric.loss(metric.score(truth, trial.predictions))).workflow.name: 1.0
    }


def estimate_of(problem: Problem, predictions: np.ndarray, metric: Metric, blocks: np.ndarray) -> Estimate:
    """Folds share training rows, so a chance pattern that won on one half of the rows flatters the other too.

    The lead over the constant model is therefore shrunk: to nothing if luck could give it, and hardly at all
    if it is many standard errors long.
    """
    guess = np.array(problem.truth.constant())
    guess *= 1 if (tilt := metric.best_tilt(problem.truth, guess)) is None else tilt
    (score, parts), (constant, its_parts) = (
        _jackknife(problem, p, metric, blocks) for p in (predictions, guess)
    )
    if metric.loss(score) < metric.loss(constant) < np.inf:
        luck = _LUCK * np.nan_to_num(_standard_error(parts - its_parts))
        score = constant + (score - constant) * max(0.0, 1 - (luck / (score - constant)) ** 4)
    bounds = score + _T_QUANTILE * _standard_error(parts) * np.array([-1, 1])
    if metric.origin == "built in":
        bounds = bounds.clip(-np.inf if metric.name == "r2" else 0, np.inf if metric.lower_is_better else 1)
    return Estimate(float(score), float(bounds[0]), float(bounds[1]), constant, metric.lower_is_better)


def _jackknife(
    problem: Problem, predictions: np.ndarray, metric: Metric, blocks: np.ndarray
) -> tuple[float, np.ndarray]:
    """The score on all rows, and without each block in turn."""
    scores = np.full(1 + blocks.max() + 1, np.nan)
    for at in range(len(scores)):
        kept = blocks != at - 1
        if kept.any() and (not at or not kept.all()):
            with suppress(InputError):  # A user's metric may need every class, or predictions that vary
                scores[at] = metric.compute(
                    problem.truth_of(problem.validation_rows[kept]), predictions[kept]
                )
    return float(scores[0]), scores[1:]


def _standard_error(scores: np.ndarray) -> float:
    scores = scores[np.isfinite(scores)]
    return scores.std() * (len(scores) - 1) ** 0.5 if len(scores) > 1 else np.nan


def validation_of(problem: Problem, predictions: np.ndarray, split: str) -> Validation:
    truth = problem.truth
    kept = np.sort(np.random.default_rng(0).permutation(len(truth.y))[:_KEPT_ROWS])
    weights = None if truth.weights is None else truth.weights[kept]
    return Validation(
        truth.y[kept],
        predictions[kept].astype("f4" if truth.n_classes else float),
        weights,
        split,
        truth.classes,
    )
