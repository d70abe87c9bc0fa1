"""Rows of a stream in the form that is quickest to slice."""

from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np
import pandas as pd

from metapick.data.frames import as_table, find_positions
from metapick.data.notation import Notation
from metapick.errors import InputError


@dataclass
class Batch:
    """Some rows as one array per column. Unlike a frame, it is sliced in microseconds."""

    names: list[str] | None
    arrays: list[np.ndarray]
    size: int
    declared: frozenset[str] = frozenset()
    """Columns whose type says that they hold categories."""
    notation: Notation = field(default_factory=Notation)

    @classmethod
    def of(cls, X: Any) -> Batch:
        if isinstance(X, Batch):
            return X
        table = as_table(X)
        if isinstance(table, np.ndarray):
            return cls(None, list(table.T), len(table))
        labels, arrays, declared = [], [], set()
        for label, series in table.items():
            labels.append(label)
            values = series.array
            if isinstance(values, pd.Categorical):
                declared.add(str(label))
                arrays.append(np.array([*values.categories.to_numpy(object), None], object)[values.codes])
            else:
                zoned = isinstance(values.dtype, pd.DatetimeTZDtype)
                arrays.append(np.asarray(values.tz_convert(None) if zoned else values))
        names = None if labels == list(range(len(labels))) and labels else [str(label) for label in labels]
        return cls(names, arrays, len(table), frozenset(declared), Notation.of(table))

    @classmethod
    def of_row(cls, row: Mapping[Any, Any]) -> Batch:
        if not isinstance(row, Mapping):
            raise InputError(f"A row must be a dict from column name to value, not a {type(row).__name__}.")
        cells = np.fromiter(row.values(), object, len(row))
        return cls([str(name) for name in row], list(cells[:, None]), 1)

    def without(self, name: str) -> tuple[Batch, np.ndarray]:
        """The other columns, and this one."""
        names, arrays = list(self.names or []), list(self.arrays)
        (at,) = find_positions(names, [name], "X")
        del names[at]
        values = arrays.pop(at)
        return replace(self, names=names, arrays=arrays), values

    def __getitem__(self, rows: slice | np.ndarray) -> Batch:
        size = len(range(self.size)[rows] if isinstance(rows, slice) else rows)
        return Batch(self.names, [array[rows] for array in self.arrays], size, self.declared, self.notation)
