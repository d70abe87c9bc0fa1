"""The meta-level's data: each block is one meta-example, and is labelled once its rows are."""

from collections import deque
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import cache, cached_property
from typing import Any

import numpy as np

from metapick.data.archive import Foreign, stored
from metapick.errors import InputError, listing
from metapick.metafeatures.describer import GROUPS, PAPER_GROUPS, Describer
from metapick.metafeatures.window import Window

META_LEVEL = "meta_level"
_BUNDLES = {"paper": PAPER_GROUPS, "all": (*GROUPS, META_LEVEL)}


@cache
def pairs_of(n_learners: int) -> tuple[np.ndarray, np.ndarray]:
    """The first and the second learner of every pair."""
    first, second = np.triu_indices(n_learners, 1)
    return first, second


@stored("stream-advice")
@dataclass
class Advice:
    """What a selector makes of a block before its first row is answered."""

    weights: np.ndarray
    """One per learner, with a sum of 1. A row is answered by the learners that do not sit out."""
    wins: np.ndarray | None = None
    """For each pair, whether the first is expected to beat the second; by default the weights say."""


@stored("stream-block")
@dataclass
class Block:
    first_row: int
    features: np.ndarray
    advice: Advice
    losses: np.ndarray
    """Summed over the labelled rows, for each learner and then the selector. NaN: the learner sat out."""
    weights: np.ndarray
    """Summed over the rows."""
    rows: int = 0
    settled: int = 0
    """Rows that are labelled or have expired."""
    labelled: int = 0

    @property
    def errors(self) -> np.ndarray:
        """Each learner's mean squared error or error rate; infinite if it sat out."""
        errors = self.losses[:-1] / self.labelled
        errors[np.isnan(errors)] = np.inf
        return errors

    @property
    def choice(self) -> int:
        return int(self.weights.argmax())

    @property
    def wins(self) -> np.ndarray:
        first, second = pairs_of(len(self.weights))
        return self.weights[first] >= self.weights[second] if self.advice.wins is None else self.advice.wins


@stored("stream-metadata")
@dataclass
class MetaData:
    learners: list[str]
    groups: list[str]
    measures: Foreign | None
    dependent: bool
    bins: int
    errors: np.ndarray
    """Of the labelled meta-examples, oldest first: a line of `Block.errors` each."""
    choices: np.ndarray
    features: deque[np.ndarray]
    """Older ones are shorter if names have been added since."""
    names: tuple[str, ...] = ()
    is_dependent: tuple[bool, ...] = ()
    labelled_so_far: int = 0
    _places: tuple[Any, Any] = field(default=(None, None), init=False)

    @classmethod
    def of(cls, learners: list[str], wanted: Any, dependent: bool, bins: int, meta_window: int) -> MetaData:
        """`wanted` lists group names and functions of a window, or maps names to such functions."""
        groups: list[str] = []
        measures: dict[str, Callable[[Window], Any]] = {}
        for item in wanted if isinstance(wanted, list | tuple) else [wanted]:
            if isinstance(item, Mapping):
                measures |= item
            elif callable(item):
                name = getattr(item, "__name__", "measure")
                measures[f"{name}_{len(measures) + 1}" if name in measures else name] = item
            elif isinstance(item, str) and item in (*_BUNDLES, *_BUNDLES["all"]):
                groups += _BUNDLES.get(item, [item])
            else:
                choices = listing([*_BUNDLES, *_BUNDLES["all"]], 30)
                raise InputError(f"There is no meta-feature group {item!r}. Choose from {choices}.")
        own, empty = Foreign(measures) if measures else None, np.zeros((0, len(learners)))
        return cls(learners, groups, own, dependent, bins, empty, np.zeros(0, int), deque(maxlen=meta_window))

    @cached_property
    def describer(self) -> Describer | None:
        groups = [group for group in self.groups if group != META_LEVEL]
        measures = self.measures.value if self.measures else None
        return Describer(groups, measures, self.dependent, self.bins) if groups or measures else None

    def describe(self, window: Callable[[], Window]) -> np.ndarray:
        """The meta-features of the block that begins, in the order of `names`."""
        parts = []
        if META_LEVEL in self.groups:
            if not self.names:
                self._add_names(self._meta_level_names(), np.zeros(3 * len(self.learners) + 1, bool))
            parts.append(self._meta_level())
        if self.describer:
            found = self.describer.describe(window())
            if found.names is not self._places[0]:
                self._places = found.names, self._add_names(found.names, found.dependent)
            values = np.full(len(self.names), np.nan)
            values[self._places[1]] = found.values
            parts.append(values[len(parts[0]) if parts else 0 :])
        return np.concatenate(parts) if parts else np.zeros(0)

    def add(self, block: Block) -> None:
        keep = slice(-(self.features.maxlen or 0), None)
        self.errors = np.concatenate([self.errors, block.errors[None]])[keep]
        self.choices = np.append(self.choices, block.choice)[keep]
        self.features.append(block.features)
        self.labelled_so_far += 1

    def matrix(self, lines: Any) -> np.ndarray:
        """Feature vectors as one matrix with a column for each of `names`."""
        matrix = np.full((len(lines), len(self.names)), np.nan)
        for row, line in zip(matrix, lines, strict=True):
            row[: len(line)] = line
        return matrix

    def _add_names(self, names: tuple[str, ...], dependent: np.ndarray) -> np.ndarray:
        places = {name: at for at, name in enumerate(self.names)}
        self.is_dependent += tuple(
            bool(flag) for name, flag in zip(names, dependent, strict=True) if name not in places
        )
        found = np.array([places.setdefault(name, len(places)) for name in names], int)
        self.names = tuple(places)
        return found

    def _meta_level_names(self) -> tuple[str, ...]:
        measures = ("class_share", "class_error_rate", "last_predicted")
        return (*(f"{name}.meta[{one}]" for name in measures for one in self.learners), "last_correct.meta")

    def _meta_level(self) -> np.ndarray:
        """Section 4.2 of the paper. A meta-example's class is its best learner."""
        count = len(self.learners)
        values = np.full(3 * count + 1, np.nan)
        if len(self.errors):
            best = self.errors.argmin(axis=1)
            wrong = self.errors[np.arange(len(best)), self.choices] > self.errors.min(axis=1)
            sizes = np.bincount(best, minlength=count)
            values[:count] = sizes / len(best)
            np.divide(np.bincount(best, wrong, count), sizes, out=values[count : 2 * count], where=sizes > 0)
            values[2 * count : -1] = np.arange(count) == self.choices[-1]
            values[-1] = not wrong[-1]
        return values
