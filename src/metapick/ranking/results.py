"""Results on earlier datasets, as matrices with a row per dataset and a column per workflow."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

import numpy as np
import pandas as pd

DEFAULT_POWER = 1 / 64
LEAST_SCORE = 1e-6
LEAST_SECONDS = 1e-6


def a3r(score: np.ndarray, seconds: np.ndarray, power: float = DEFAULT_POWER) -> np.ndarray:
    """Trade a positive score against run time: score / seconds ** power."""
    return score / seconds**power


def score_of_loss(loss: np.ndarray, constant_loss: np.ndarray) -> np.ndarray:
    """The share of the constant model's loss that is removed, kept positive as A3R needs."""
    return np.maximum(LEAST_SCORE, 1 - loss / np.maximum(constant_loss, np.finfo(float).tiny))


@dataclass(frozen=True, eq=False)
class Results:
    """What each workflow scored on each dataset, and how long it took. Build it with `results_of`.

    Scores are positive and higher is better. A failed trial has seconds but no score; a missing one has
    neither. `features` holds a row of meta-features per dataset, NaN where unknown.
    """

    datasets: tuple[str, ...]
    workflows: tuple[str, ...]
    scores: np.ndarray
    seconds: np.ndarray
    families: tuple[str, ...]
    feature_names: tuple[str, ...]
    features: np.ndarray
    _ranks: dict[float, np.ndarray] = field(default_factory=dict, init=False, repr=False)

    @property
    def tried(self) -> np.ndarray:
        return ~np.isnan(self.seconds)

    @property
    def failed(self) -> np.ndarray:
        return self.tried & np.isnan(self.scores)

    @property
    def perfect_score(self) -> float:
        """1, or 100 for scores that look like percentages, or well above the best on any other scale."""
        best = np.nanmax(self.scores, initial=0.0)
        return 1.0 if best <= 1 + 1e-9 else 100.0 if best <= 100 else 2 * float(best)

    def features_of(self, row: int) -> dict[str, float]:
        return dict(zip(self.feature_names, self.features[row].tolist(), strict=True))

    def ranks(self, power: float) -> np.ndarray:
        """Each dataset's ranks by A3R, from 1: ties share their mean, failures are last, missing is NaN.

        A dataset with missing results has its ranks stretched over the range of a complete one.
        """
        if power not in self._ranks:
            merit = np.where(self.failed, 0.0, a3r(self.scores, self.seconds, power))
            ranks = pd.DataFrame(merit).rank(axis=1, ascending=False).to_numpy(float)
            stretch = len(self.workflows) / np.maximum(self.tried.sum(axis=1, keepdims=True), 1)
            self._ranks[power] = (ranks - 0.5) * stretch + 0.5
        return self._ranks[power]

    def on_datasets(self, rows: np.ndarray) -> Results:
        """Keep the datasets at these positions."""
        kept = rows.tolist()
        subset = replace(
            self,
            datasets=tuple([self.datasets[row] for row in kept]),
            families=tuple([self.families[row] for row in kept]),
            scores=self.scores[rows],
            seconds=self.seconds[rows],
            features=self.features[rows],
        )
        # Ranks are per dataset, so every fold of leave-one-out can reuse those of the whole table.
        subset._ranks.update({power: ranks[rows] for power, ranks in self._ranks.items()})
        return subset

    def on_workflows(self, names: Sequence[str]) -> Results:
        """Keep these workflows, in this order. One that the table lacks has only missing results."""
        columns = pd.Index(self.workflows).get_indexer(pd.Index(names))
        absent = np.full((len(self.datasets), 1), np.nan)
        return replace(
            self,
            workflows=tuple(names),
            scores=np.hstack([self.scores, absent])[:, columns],
            seconds=np.hstack([self.seconds, absent])[:, columns],
        )
