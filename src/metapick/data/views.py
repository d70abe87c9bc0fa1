"""The encodings that learners see.

codes   numbers and category codes as they are, missing values kept
native  like codes, with numbers centred and in single precision
tree    no missing values; a few categories one-hot, many by their mean target and frequency
crossed like tree, with sums, products, ratios and combinations of pairs of columns
scaled  like tree, with standardised numbers and more one-hot columns
ranked  like scaled, with each number replaced by the normal score of its rank
"""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from metapick.data.archive import stored
from metapick.data.crosses import Combinations, Formulas

KINDS = ("codes", "native", "tree", "crossed", "scaled", "ranked")
_FARTHEST = {"native": 1e30, "tree": 1e30, "crossed": 1e30, "scaled": 50.0, "ranked": 50.0}


@stored("category table")
@dataclass
class CategoryTable:
    """Numbers for each category of a column. The last row serves missing and unseen ones."""

    column: int
    one_hot: np.ndarray  # Each category's own output column, or -1
    values: np.ndarray

    @property
    def width(self) -> int:
        return int(self.one_hot.max()) + 1 + self.values.shape[1]


class _JoinedTables:
    """The tables of all nominal columns end to end, so that one look-up serves them all."""

    def __init__(self, tables: list[CategoryTable], start: int) -> None:
        self._columns = np.array([table.column for table in tables])
        self._sizes = np.array([len(table.one_hot) for table in tables])
        self._firsts = np.cumsum(self._sizes) - self._sizes
        ends = start + np.cumsum([table.width for table in tables])
        placed = list(zip(tables, ends.tolist(), strict=True))
        self._one_hot = np.concatenate(
            [np.where(table.one_hot < 0, -1, table.one_hot + end - table.width) for table, end in placed]
        )
        self._valued = [
            (at, table.values, slice(end - table.values.shape[1], end))
            for at, (table, end) in enumerate(placed)
            if table.values.size
        ]

    def write(self, X: np.ndarray, out: np.ndarray) -> None:
        codes = category_codes(X[:, self._columns])
        places = self._one_hot[codes + np.where(codes < 0, self._sizes, 0) + self._firsts]
        out.reshape(-1)[(places + np.arange(0, out.size, out.shape[1])[:, None])[places >= 0]] = 1
        for at, values, columns in self._valued:
            out[:, columns] = values[codes[:, at]]


class _JoinedKnots:
    """The curves of all columns side by side on one axis, so that one interpolation serves them all."""

    def __init__(self, knots: dict[int, np.ndarray]) -> None:
        self._places = np.array(list(knots))
        self._lows, self._highs = np.array([values[[0, -1]] for values, _ in knots.values()]).T[:, :, None]
        widths = self._highs - self._lows + 1
        self._shifts = np.cumsum(widths, axis=0) - widths - self._lows
        curves = list(zip(knots.values(), self._shifts, strict=True))
        self._values = np.concatenate([curve[0] + shift for curve, shift in curves])
        self._scores = np.concatenate([curve[1] for curve, _ in curves])

    def write(self, out: np.ndarray) -> None:
        values = np.minimum(np.maximum(out.T[self._places], self._lows), self._highs) + self._shifts
        out.T[self._places] = np.interp(values, self._values, self._scores)


@stored("view")
@dataclass
class View:
    kind: str
    numeric: np.ndarray
    centre: np.ndarray
    scale: np.ndarray
    knots: dict[int, np.ndarray]  # By place in `numeric`: standardised values, and their normal scores
    flagged: np.ndarray  # Columns whose missing values get a column of their own
    categories: list[CategoryTable]
    name: str = ""  # Within one model, views with the same name are the same
    formulas: Formulas | None = None
    combinations: Combinations | None = None

    def levels(self, all_levels: np.ndarray) -> np.ndarray:
        """The categories of each output column that is still a code."""
        return all_levels[self.numeric]

    def transform(self, X: np.ndarray, rows: np.ndarray | None = None) -> np.ndarray:
        """Encode X, or these rows of it, a block at a time so that no second copy is held."""
        if self.kind == "codes":
            return (X if rows is None else X[rows])[:, self.numeric]
        out = np.zeros((len(X if rows is None else rows), self._width), np.float32)
        step = max(2048, 2**18 // X.shape[1])
        for first in range(0, len(out), step):
            block = slice(first, first + step)
            self._write(X[block] if rows is None else X[rows[block]], out[block])
        return out

    @cached_property
    def _crosses(self) -> list[Formulas | Combinations]:
        return [each for each in (self.formulas, self.combinations) if each]

    @cached_property
    def _width(self) -> int:
        return (
            len(self.numeric) + len(self.flagged) + sum(p.width for p in (*self.categories, *self._crosses))
        )

    @cached_property
    def _tables(self) -> _JoinedTables:
        return _JoinedTables(self.categories, len(self.numeric) + len(self.flagged))

    @cached_property
    def _curves(self) -> _JoinedKnots:
        return _JoinedKnots(self.knots)

    def _write(self, X: np.ndarray, out: np.ndarray) -> None:
        n_numeric = len(self.numeric)
        out[:, :n_numeric] = self._numbers(X[:, self.numeric])
        if self.knots:
            self._curves.write(out)
        if len(self.flagged):
            out[:, n_numeric : n_numeric + len(self.flagged)] = np.isnan(X[:, self.flagged])
        if self.categories:
            self._tables.write(X, out)
        if self._crosses:
            crossed = np.hstack([each.of(X) for each in self._crosses])
            out[:, self._width - crossed.shape[1] :] = crossed

    def _numbers(self, block: np.ndarray) -> np.ndarray:
        # Centring comes before the drop to single precision, which would erase detail under a large offset.
        block -= self.centre
        block /= self.scale
        np.clip(block, -_FARTHEST[self.kind], _FARTHEST[self.kind], out=block)
        if self.kind != "native":
            block[np.isnan(block)] = 0
        return block


def category_codes(column: np.ndarray) -> np.ndarray:
    return np.where(np.isnan(column), -1, column).astype(np.intp)
