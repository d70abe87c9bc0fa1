"""The subsets of a window as variables that share their sorting and centring among the measures."""

from collections.abc import Sequence
from functools import cached_property, lru_cache

import numpy as np

from metapick.errors import InputError
from metapick.metafeatures import kernels
from metapick.metafeatures.window import Window


@lru_cache(maxsize=32)
def _of_kind(
    names: tuple[str, ...], kinds: bytes, nominal: bool
) -> tuple[tuple[str, ...], slice | np.ndarray, np.ndarray]:
    """The names, places and kinds of the nominal variables, or the numeric ones. A slice spares a copy."""
    places = [at for at, kind in enumerate(kinds) if kind == nominal]
    index = slice(len(places)) if places == list(range(len(places))) else np.array(places)
    return tuple(names[at] for at in places), index, np.full(len(places), nominal)


class Variables:
    """Named variables on the same rows. `values` has a row per variable, and NaN where one is missing."""

    def __init__(self, names: tuple[str, ...], values: np.ndarray, is_nominal: np.ndarray) -> None:
        self.names, self.values, self.is_nominal = names, values, is_nominal

    @classmethod
    def of_columns(cls, names: Sequence[str], rows: np.ndarray, is_nominal: np.ndarray) -> Variables:
        rows = np.ascontiguousarray(rows, dtype=float)
        if rows.ndim != 2 or not rows.shape[1] == len(names) == len(is_nominal):
            raise InputError(
                f"A window has {len(names)} names and {len(is_nominal)} levels for the shape {rows.shape}."
            )
        values, negative = kernels.as_variables(rows, is_nominal)
        if negative:
            raise InputError("Codes of categories and classes start at 0. Use NaN for a missing value.")
        return cls(tuple(names), values, is_nominal)

    @cached_property
    def numeric(self) -> Variables:
        return self._only(False)

    @cached_property
    def nominal(self) -> Variables:
        return self._only(True)

    def _only(self, nominal: bool) -> Variables:
        names, places, is_nominal = _of_kind(self.names, self.is_nominal.tobytes(), nominal)
        return Variables(names, self.values[places], is_nominal)

    @cached_property
    def ordered(self) -> np.ndarray:
        return np.sort(self.values)

    @cached_property
    def orders(self) -> np.ndarray:
        return np.argsort(self.values)

    @cached_property
    def centred(self) -> np.ndarray:
        return kernels.centred(self.values)

    @cached_property
    def numeric_measures(self) -> np.ndarray:
        return kernels.numeric_measures(self.values, self.ordered)

    @cached_property
    def nominal_measures(self) -> np.ndarray:
        return kernels.nominal_measures(self.ordered if self.names else self.values)


class View:
    """A window's attributes, target and predictions as `Variables`, each prepared when first asked for."""

    def __init__(self, window: Window, subsets: Sequence[str]) -> None:
        if len(window.y) != len(window.train):
            raise InputError(f"A window has {len(window.train)} training rows but {len(window.y)} labels.")
        self.window, self.subsets = window, subsets
        self._attributes: dict[str, Variables] = {}
        self._predictions: dict[str, Variables] = {}

    @cached_property
    def target(self) -> Variables:
        return self._like_target(("y",), np.reshape(self.window.y, (-1, 1)))

    def attributes(self, subset: str) -> Variables:
        if subset not in self._attributes:
            rows, is_nominal = self.window.attributes(subset), np.asarray(self.window.levels) > 0
            self._attributes[subset] = Variables.of_columns(self.window.columns, rows, is_nominal)
        return self._attributes[subset]

    def predictions(self, subset: str) -> Variables:
        if subset not in self._predictions:
            rows = self.window.predictions(subset)
            if len(rows) != len(self.window.attributes(subset)):
                raise InputError(f"A window needs one row of predictions for each of its {subset} rows.")
            self._predictions[subset] = self._like_target(self.window.learners, rows)
        return self._predictions[subset]

    def _like_target(self, names: Sequence[str], rows: np.ndarray) -> Variables:
        return Variables.of_columns(names, rows, np.full(len(names), self.window.n_classes > 0))
