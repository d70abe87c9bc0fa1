"""How good the model is likely to be on new rows, and what that rests on."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from metapick.data.archive import stored
from metapick.data.target import Target
from metapick.metrics import METRICS, Metric, Truth
from metapick.search.ensemble import blend_of, choose_weights, mixture
from metapick.trials.calibration import sharpen
from metapick.trials.problem import Problem
from metapick.trials.trial import Trial

BLOCKS = 10
_PARTS = 2
_T_QUANTILE = 1.833  # Student's t at 95%, for ten blocks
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
    predictions = np.array(trials[0].predictions, float)
    decided = predictions.copy()
    for part in range(_PARTS if blocks.max() else 0):
        held = blocks % _PARTS == part
        truth = problem.truth_of(problem.validation_rows[~held])
        seen = [replace(trial, predictions=trial.predictions[~held]) for trial in trials]
        weights = choose_weights(seen, truth, metric) if ensemble else _best_single(seen, truth, metric)
        blend = blend_of(weights, seen, truth, metric)
        predictions[held] = sharpen(mixture(weights, trials)[held], blend.power)
        decided[held] = predictions[held] * (1 if blend.tilt is None else blend.tilt)
    return predictions, decided


def _best_single(trials: Sequence[Trial], truth: Truth, metric: Metric) -> dict[str, float]:
    return {
        min(trials, key=lambda trial: metric.loss(metric.score(truth, trial.predictions))).workflow.name: 1.0
    }


def estimate_of(problem: Problem, predictions: np.ndarray, metric: Metric, blocks: np.ndarray) -> Estimate:
    """The interval is the jackknife's, from leaving out each block in turn."""
    truth, score = problem.truth, metric.compute(problem.truth, predictions)
    others = np.array(
        [_score_without(problem, predictions, metric, blocks == block) for block in np.unique(blocks)]
    )
    others = others[np.isfinite(others)]
    margin = _T_QUANTILE * others.std() * (len(others) - 1) ** 0.5 if len(others) > 1 else np.nan
    low, high = score - margin, score + margin
    if metric.name in METRICS[problem.target.task]:
        low, high = np.clip(
            [low, high], -np.inf if metric.name == "r2" else 0, np.inf if metric.lower_is_better else 1
        )
    constant = metric.score(truth, np.array(truth.constant()))
    return Estimate(score, float(low), float(high), constant, metric.lower_is_better)


def _score_without(problem: Problem, predictions: np.ndarray, metric: Metric, left_out: np.ndarray) -> float:
    if left_out.all():
        return np.nan
    try:
        return metric.compute(problem.truth_of(problem.validation_rows[~left_out]), predictions[~left_out])
    except ValueError:  # A user's metric may need every class
        return np.nan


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
