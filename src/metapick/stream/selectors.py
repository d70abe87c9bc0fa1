"""Selectors: how the forecasts of a pool become one answer."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from metapick.data.archive import stored
from metapick.stream.meta_learning import MetaModel, in_order_of, majority
from metapick.stream.metadata import Advice, MetaData


class Answered(NamedTuple):
    """Rows as they were answered on arrival. Outputs are one number, or a probability per class."""

    forecasts: np.ndarray
    """Rows, learners, outputs. NaN where a learner sat out."""
    advice: np.ndarray
    """Rows, learners: the weights that `advise` gave to each row's block."""
    ahead: np.ndarray
    """How many rows each lay past the newest labelled one."""


class Selector:
    """The interface, and the plain mean. `advise` and `weigh` must change nothing."""

    def advise(self, features: np.ndarray, metadata: MetaData) -> Advice:
        """Called when a block begins, with its meta-features and the labelled meta-examples."""
        return Advice(np.full(len(metadata.learners), 1 / len(metadata.learners)))

    def weigh(self, rows: Answered) -> np.ndarray:
        """A weight for each row and learner. Those of the learners that answered are scaled to sum to 1."""
        return rows.advice

    def learn(self, rows: Answered, answers: np.ndarray, truth: np.ndarray) -> None:
        """Called when labels arrive, with the answers that those rows were given."""

    def review(self, metadata: MetaData) -> None:
        """Called when meta-examples have got their labels."""


@stored("selector-mean")
@dataclass
class Mean(Selector):
    """Every learner counts the same."""


@stored("selector-default")
@dataclass
class Majority(Selector):
    def advise(self, features: np.ndarray, metadata: MetaData) -> Advice:
        return majority(metadata)


@stored("selector-blast")
@dataclass
class Blast(Selector):
    """The learner with the least error over the last labelled blocks."""

    blocks: int

    def advise(self, features: np.ndarray, metadata: MetaData) -> Advice:
        errors = metadata.errors[-self.blocks :]
        answered = np.isfinite(errors)
        # Where a learner sat out, it is charged the worst error of the block.
        worst = errors.max(axis=1, where=answered, initial=0, keepdims=True)
        merits = -np.where(answered, errors, worst).sum(axis=0)
        return Advice(in_order_of(np.where(answered.any(axis=0), merits, -np.inf)))


@stored("selector-metastream")
@dataclass
class MetaStream(Selector):
    model: MetaModel

    def advise(self, features: np.ndarray, metadata: MetaData) -> Advice:
        return self.model.advise(features, metadata)

    def review(self, metadata: MetaData) -> None:
        self.model.review(metadata)


@stored("selector-mlpol")
@dataclass
class MLpol(Selector):
    """Polynomial weights with a rate per learner (Gaillard, Stoltz and van Erven), on the loss's gradient."""

    regrets: np.ndarray
    squares: np.ndarray
    largest: float = 0.0

    def weigh(self, rows: Answered) -> np.ndarray:
        weights = np.maximum(self.regrets, 0) / ((self.largest + self.squares) if self.largest else 1.0)
        return np.broadcast_to(weights, rows.advice.shape)

    def learn(self, rows: Answered, answers: np.ndarray, truth: np.ndarray) -> None:
        # A learner that sat out has no regret.
        regrets = np.nansum(2 * (answers - truth)[:, None] * (answers[:, None] - rows.forecasts), axis=2)
        self.regrets += regrets.sum(axis=0)
        self.squares += (regrets**2).sum(axis=0)
        self.largest = max(self.largest, float((regrets**2).max()))
