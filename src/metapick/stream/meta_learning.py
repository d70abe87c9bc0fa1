"""MetaStream: models that tell from a block's meta-features which learner will do best on it."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
from scipy.stats import rankdata

from metapick.data.archive import Foreign, stored
from metapick.learners.r_defaults import ForestClassifier, ForestRegressor
from metapick.metafeatures.correlation import keep_uncorrelated
from metapick.stream.adapters import CLASSIFIERS, REGRESSORS, Fitted, seeded_clone
from metapick.stream.metadata import Advice, MetaData, pairs_of

META_TARGETS = ("pairs", "best", "errors", "ranking")
META_LEARNERS = ("small_rf", "rf", "svm")
_FEWEST_EXAMPLES = 10
_SMALL_FOREST = 50


def elect(first_wins: np.ndarray, metadata: MetaData) -> Advice:
    """Choose the learner that wins the most pairs. `first_wins` is the first one's chance in each."""
    count = len(metadata.learners)
    (first, second), wins = pairs_of(count), first_wins >= 0.5
    # The chances only break ties.
    points = wins + first_wins / (2 * count)
    totals = np.bincount(first, points, count) + np.bincount(second, 1 + 1 / (2 * count) - points, count)
    return Advice(in_order_of(totals), wins)


def in_order_of(merits: np.ndarray) -> np.ndarray:
    """Weights that pick the best learner, or the next best while that one sits out."""
    weights = np.zeros(len(merits))
    weights[np.argsort(-merits, kind="stable")] = np.maximum(
        1e-20 ** np.arange(len(merits), dtype=float), 1e-300
    )
    return weights


def majority(metadata: MetaData) -> Advice:
    """The paper's Default: for each pair, the one that won more of the labelled meta-examples."""
    first, second = (metadata.errors[:, side] for side in pairs_of(len(metadata.learners)))
    won, lost = (first < second).sum(axis=0), (first > second).sum(axis=0)
    return elect((won + 0.5) / (won + lost + 1), metadata)


def usable_features(past: np.ndarray, dependent: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The columns that vary and pass the correlation filter, and what stands in for their missing values."""
    columns = np.flatnonzero(np.fmax.reduce(past) > np.fmin.reduce(past))
    columns = columns[keep_uncorrelated(past[:, columns], dependent[columns])]
    return columns, np.ma.median(np.ma.masked_invalid(past[:, columns]), axis=0).data


def filled(features: np.ndarray, fills: np.ndarray) -> np.ndarray:
    """Without missing values, and within the single precision that trees work in."""
    return np.clip(np.where(np.isnan(features), fills, features), -1e30, 1e30)


@stored("stream-meta-model")
@dataclass
class MetaModel:
    learner: str | Foreign
    target: str
    refit_every: int
    """In labelled meta-examples."""
    seed: int
    models: list[Fitted | None] = field(default_factory=list)
    columns: np.ndarray = field(default_factory=lambda: np.zeros(0, int))
    fills: np.ndarray = field(default_factory=lambda: np.zeros(0))
    fitted_at: int = 0

    def review(self, metadata: MetaData) -> None:
        """Retrain if that is due. Early on, it is due each time that the meta-examples have doubled."""
        total, enough = metadata.labelled_so_far, min(_FEWEST_EXAMPLES, metadata.features.maxlen or 0)
        if total < enough or total - self.fitted_at < min(self.refit_every, self.fitted_at):
            return
        self.fitted_at, self.models = total, []
        past = metadata.matrix(metadata.features)
        self.columns, self.fills = usable_features(past, np.array(metadata.is_dependent, bool))
        if len(self.columns):
            X, classifies = filled(past[:, self.columns], self.fills), self.target in ("pairs", "best")
            self.models = [
                Fitted.of(self._build(classifies), X[used], y[used], classifies) if used.any() else None
                for y, used in self._targets(metadata.errors)
            ]

    def advise(self, features: np.ndarray, metadata: MetaData) -> Advice:
        if not self.models:
            return majority(metadata)
        X = filled(features[None, self.columns], self.fills)
        if self.target == "pairs":
            return elect(np.array([m.predict(X, 2)[0, 1] if m else 0.5 for m in self.models]), metadata)
        return Advice(in_order_of(self.merits(features, len(metadata.learners))))

    def merits(self, features: np.ndarray, count: int) -> np.ndarray:
        """For each learner its chance to be the best, or minus its expected error or rank."""
        X = filled(features[None, self.columns], self.fills)
        if self.target == "best":
            return self.models[0].predict(X, count)[0] if self.models[0] else np.ones(count) / count
        return np.array([-model.predict(X)[0, 0] if model else -np.inf for model in self.models])

    def _targets(self, errors: np.ndarray) -> list[tuple[np.ndarray, np.ndarray]]:
        """For each model its labels, and which meta-examples have one: a tie says nothing."""
        if self.target == "pairs":
            first, second = (errors[:, side].T for side in pairs_of(errors.shape[1]))
            return [
                ((one < other).astype(int), one != other) for one, other in zip(first, second, strict=True)
            ]
        if self.target == "best":
            return [(errors.argmin(axis=1), errors.min(axis=1) < errors.max(axis=1))]
        if self.target == "ranking":
            return [(ranks, np.ones(len(ranks), bool)) for ranks in rankdata(errors, axis=1).T]
        # Relative to the block's mean error, so that hard blocks do not drown the others.
        answered = np.isfinite(errors)
        typical = errors.sum(axis=1, where=answered) / np.maximum(answered.sum(axis=1), 1)
        return list(zip(errors.T / np.where(typical > 0, typical, 1), answered.T, strict=True))

    def _build(self, classifies: bool) -> Any:
        if isinstance(self.learner, Foreign):
            return seeded_clone(self.learner.value, self.seed)
        if self.learner == "small_rf":
            return (ForestClassifier if classifies else ForestRegressor)(self.seed, _SMALL_FOREST)
        return (CLASSIFIERS if classifies else REGRESSORS)[self.learner.upper()](self.seed)
