"""Turn a window into one named vector of meta-features."""

import warnings
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from metapick.errors import InputError, listing
from metapick.metafeatures import kernels
from metapick.metafeatures.groups import BLOCKS, Block
from metapick.metafeatures.variables import View
from metapick.metafeatures.window import SUBSETS, Window

GROUPS = tuple(BLOCKS)
PAPER_GROUPS = ("attributes", "pairs", "target", "relevance", "performance")

Measure = Callable[[Window], ArrayLike]


@dataclass(frozen=True, eq=False)
class Description:
    """Meta-features by name. An undefined value is NaN."""

    names: tuple[str, ...]
    values: np.ndarray
    dependent: np.ndarray
    """True for those that depend on the morphology: the values of one column or one pair of columns."""

    def to_dict(self) -> dict[str, float]:
        return dict(zip(self.names, self.values.tolist(), strict=True))

    def aligned(self, names: Sequence[str]) -> np.ndarray:
        """The values in the order of `names`, with NaN for a name that this description lacks."""
        if names is self.names:
            return self.values
        known = self.to_dict()
        return np.array([known.get(name, np.nan) for name in names])


class Describer:
    """Computes the same meta-features for window after window.

    The names depend only on the settings, the kind of target, and the columns and learners. Those of the
    independent meta-features do not depend on the columns.

    Parameters
    ----------
    groups : names from `GROUPS`. The default is the paper's Table 4.
    measures : your own, by name. Each maps a `Window` to a number, or to one number per column.
    dependent : whether to list the values of single columns and pairs beside their summaries.
    bins : if above 0, each summary also has the shares of a histogram with so many bins.
    subsets : which of "train", "horizon" and "selection" to describe.
    """

    def __init__(
        self,
        groups: Sequence[str] = PAPER_GROUPS,
        measures: Mapping[str, Measure] | None = None,
        dependent: bool = True,
        bins: int = 0,
        subsets: Sequence[str] = SUBSETS,
    ) -> None:
        self.groups = _chosen(groups, GROUPS, "meta-feature group")
        self.subsets = _chosen(subsets, SUBSETS, "subset")
        self.measures = dict(measures or {})
        if not (self.groups or self.measures):
            raise InputError(f"Choose at least one meta-feature group from {listing(GROUPS)}.")
        if unusable := [name for name, measure in self.measures.items() if not callable(measure)]:
            raise InputError(f"The measure {listing(unusable)} must be a function of a window.")
        if not isinstance(bins, int | np.integer) or bins < 0:
            raise InputError(f"bins must be a whole number, 0 or more, not {bins!r}.")
        self.dependent, self.bins = dependent, int(bins)
        self._undefined = np.full((len(kernels.NUMERIC_MEASURES), 3 + self.bins), np.nan)
        self._layout: list[tuple[object, ...]] = []
        self._names: tuple[str, ...] = ()
        self._mask = np.zeros(0, dtype=bool)

    def describe(self, window: Window) -> Description:
        view, pieces = View(window, self.subsets), [np.empty(0)]
        layout: list[tuple[object, ...]] = []
        with np.errstate(all="ignore"):
            blocks = [block for group in self.groups for block in BLOCKS[group](view)]
            blocks += [block for own in self.measures.items() for block in _own_blocks(*own, window)]
        for block in blocks:
            layout.append((block.measures, block.subset, block.items))
            if block.values.size == 0:
                pieces.append(self._undefined[: len(block.measures) * block.dependent])
                continue
            values = np.ascontiguousarray(block.values, dtype=float).reshape(len(block.measures), -1)
            if block.dependent:
                pieces.append(kernels.summaries(values, self.bins))
            if self.dependent or not block.dependent:
                pieces.append(values if block.items is None else values[:, : len(block.items)])
        if layout != self._layout:
            named = [entry for block in blocks for entry in self._entries(block)]
            self._layout, self._names = layout, tuple(name for name, _ in named)
            self._mask = np.array([dependent for _, dependent in named], dtype=bool)
        values = np.concatenate(pieces, axis=None)
        values[np.isinf(values)] = np.nan
        return Description(self._names, values, self._mask)

    def _entries(self, block: Block) -> Iterator[tuple[str, bool]]:
        """The name of each value that `describe` takes from a block, and whether it is dependent."""
        stems = [f"{measure}.{block.subset}" if block.subset else measure for measure in block.measures]
        if block.dependent:
            summaries = ["mean", "min", "max", *(f"bin{at + 1}" for at in range(self.bins))]
            yield from ((f"{stem}.{summary}", False) for stem in stems for summary in summaries)
        if block.items is None:
            yield from ((stem, False) for stem in stems)
        elif self.dependent or not block.dependent:
            yield from ((f"{stem}[{item}]", block.dependent) for stem in stems for item in block.items)


def _chosen(names: Sequence[str], known: tuple[str, ...], kind: str) -> tuple[str, ...]:
    names = [names] if isinstance(names, str) else list(names)
    if unknown := [name for name in names if name not in known]:
        raise InputError(f"There is no {kind} {listing(unknown)}. Choose from {listing(known)}.")
    return tuple(name for name in known if name in names)


def _own_blocks(name: str, measure: Measure, window: Window) -> Iterator[Block]:
    """One block, or none if the measure cannot cope with the start of a stream, before any label."""
    try:
        with warnings.catch_warnings(action="ignore", category=RuntimeWarning):
            result = measure(window)
    except LookupError, ValueError, ArithmeticError:
        if len(window.train):
            raise
        return
    values = np.asarray(np.nan if result is None else result)
    if values.dtype.kind not in "biuf" or values.shape not in ((), (len(window.columns),)):
        raise InputError(
            f"The measure {name!r} must return a number, or one for each of the {len(window.columns)} "
            f"columns, but gave {values.dtype} of shape {values.shape}."
        )
    yield (
        Block((name,), "", values, tuple(window.columns), True) if values.ndim else Block((name,), "", values)
    )
