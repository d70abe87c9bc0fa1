"""The ask-and-tell interface that the live search and the replay both drive."""

import math
from abc import ABC, abstractmethod
from collections.abc import Mapping
from dataclasses import dataclass, field

import numpy as np

from metapick.errors import InputError
from metapick.ranking.results import DEFAULT_POWER, LEAST_SCORE, LEAST_SECONDS, Results


@dataclass(frozen=True)
class Setting:
    """What a ranker is given besides the results: A3R's P, a seed, and the new dataset's meta-features."""

    power: float = DEFAULT_POWER
    seed: int = 0
    features: Mapping[str, float] = field(default_factory=dict)

    def __post_init__(self) -> None:
        if not 0 <= self.power <= 8:
            raise InputError(f"The power must lie between 0 and 8, such as 1/64; got {self.power}.")


class Ranker(ABC):
    """Chooses which workflow to test next on one new dataset. Masks and arrays follow `workflows`."""

    def __init__(self, results: Results, setting: Setting) -> None:
        self.workflows = results.workflows
        self._columns = dict(zip(self.workflows, range(len(self.workflows)), strict=True))
        self._unasked = np.ones(len(self.workflows), dtype=bool)
        self._pending: set[int] = set()
        self._told: set[str] = set()
        self._best = 0.0
        self._expected_seconds: np.ndarray | None = None

    def ask(self, allowed: np.ndarray | None = None) -> str | None:
        """Name the next workflow among those allowed, or None. Several may be asked before any is told."""
        candidates = self._unasked if allowed is None else self._unasked & allowed
        column = self._choose(candidates) if np.count_nonzero(candidates) else None
        if column is None:
            return None
        self._unasked[column] = False
        self._pending.add(column)
        return self.workflows[column]

    def tell(self, workflow: str, score: float, seconds: float) -> None:
        """Report a positive, higher-is-better score, or NaN for a failure; `seconds` may be NaN too.

        The workflow need not have been asked, nor be known. Only the first report of each is learned from.
        """
        score = max(score, LEAST_SCORE) if math.isfinite(score) else math.nan
        column = self._columns.get(workflow)
        if column is not None and workflow not in self._told:
            self._told.add(workflow)
            self._unasked[column] = False
            self._pending.discard(column)
            self._learn(column, score, max(seconds, LEAST_SECONDS))
        if score > self._best:
            self._best = score

    def expect(self, seconds: np.ndarray) -> None:
        """Replace the ranker's own guess of each workflow's run time here; NaN leaves that guess in place."""
        self._expected_seconds = np.maximum(np.asarray(seconds, dtype=float), LEAST_SECONDS)

    def order(self) -> list[str]:
        """Ask for everything that is left: the recommended order when no more results come in."""
        return list(iter(self.ask, None))

    def _costs(self, own_guess: np.ndarray) -> np.ndarray:
        given = self._expected_seconds
        return own_guess if given is None else np.where(np.isnan(given), own_guess, given)

    @abstractmethod
    def _choose(self, candidates: np.ndarray) -> int | None:
        """The column to test next; `candidates` has at least one."""

    def _learn(self, column: int, score: float, seconds: float) -> None:  # noqa: B027
        """Take in one result. A fixed order has nothing to learn."""


class FixedOrder(Ranker):
    """A ranker that settles its order before the first test."""

    def __init__(self, results: Results, setting: Setting) -> None:
        super().__init__(results, setting)
        self._order = self._arrange(results, setting)

    @abstractmethod
    def _arrange(self, results: Results, setting: Setting) -> np.ndarray:
        """Columns in the order of testing. One left out is never tested."""

    def _choose(self, candidates: np.ndarray) -> int | None:
        column = self._order[candidates[self._order].argmax()]
        return column if candidates[column] else None
