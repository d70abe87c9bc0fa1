"""The record of one workflow on all folds."""

import math
from dataclasses import dataclass, field, fields, is_dataclass
from functools import cached_property
from typing import Any

import numpy as np

from metapick.data.archive import stored
from metapick.learners.training import Settings
from metapick.learners.workflow import Workflow
from metapick.trials.calibration import best_power, sharpen
from metapick.trials.folds import FoldModel, FoldResult
from metapick.trials.problem import Problem
from metapick.trials.sampling import Sample


@stored("trial")
@dataclass
class Trial:
    """`state` is ok, failed, timeout, memory, crashed or cancelled. Only `ok` has predictions."""

    workflow: Workflow
    state: str
    seconds: float  # Summed over the folds that ran
    message: str = ""
    predictions: np.ndarray = field(default_factory=lambda: np.empty(0))  # Out of fold, calibrated
    models: list[FoldModel] = field(default_factory=list)
    power: float = 1.0  # The calibration
    tuned: Settings = field(default_factory=dict)
    sample: Sample | None = None
    cut_short: bool = False
    ended: float = 0.0  # Seconds of searching until then
    number: int = 0  # Its place in the order in which trials ended
    unflattered: np.ndarray | None = None  # `predictions` without what early stopping took from their rows
    latency: float = math.nan  # Seconds in which one of its models answers one row, if that was timed

    @classmethod
    def of(
        cls, problem: Problem, workflow: Workflow, results: list[FoldResult], sample: Sample | None
    ) -> Trial:
        predictions, power = np.concatenate([result.predictions for result in results]), 1.0
        unflattered = None
        if any(result.unflattered is not None for result in results):
            unflattered = np.concatenate(
                [r.predictions if r.unflattered is None else r.unflattered for r in results]
            )
        if problem.n_classes > 1 and workflow.learner != "constant":
            power = best_power(problem.truth, predictions)
            predictions = sharpen(predictions, power).astype(np.float32)
            unflattered = None if unflattered is None else sharpen(unflattered, power).astype(np.float32)
        tunings = [result.tuned for result in results if result.tuned]
        middle = len(tunings) // 2
        tuned = {
            key: sorted(each[key] for each in tunings)[middle] for key in (tunings[0] if tunings else ())
        }
        seconds = sum(result.seconds for result in results)
        models, cut_short = [result.model for result in results], any(result.cut_short for result in results)
        return cls(
            workflow,
            "ok",
            seconds,
            "",
            predictions,
            models,
            power,
            tuned,
            sample,
            cut_short,
            unflattered=unflattered,
            latency=results[0].latency,
        )

    @cached_property
    def size(self) -> int:
        """About how many bytes its models take."""
        return _bytes_in(self.models)


def _bytes_in(value: Any) -> int:
    if is_dataclass(value):
        value = [getattr(value, each.name) for each in fields(value)]
    if isinstance(value, list):
        return sum(map(_bytes_in, value))
    return len(value) if isinstance(value, bytes) else getattr(value, "nbytes", 0)
