"""The columns of a table as they were at fit, and their encoding as a matrix of floats."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from metapick.data.archive import stored
from metapick.data.columns import Column, NumberColumn
from metapick.data.frames import as_few_dicts, as_frame, as_table, find_positions, match_names
from metapick.data.inference import infer_columns
from metapick.data.limits import check_width
from metapick.data.notation import Notation
from metapick.data.threads import map_by_size
from metapick.errors import InputError, listing

# Up to this many cells, a loop in Python is quicker than taking a frame's columns apart.
_FEW_ROWS, _FEW_CELLS, _CELLS_PER_OTHER_COLUMN = 16, 2_000, 200
_LONG_ROWS = 50_000
_BATCH_ROWS = 2**17
_BLOCK_CELLS = 2**16


@stored("schema")
@dataclass
class Schema:
    """Turns any table with the training columns into the same numeric features.

    Missing and infinite values and unseen categories become NaN. `named` is false if the training columns had
    no names; they are then called x0, x1... `notation` is how the training file wrote numbers and dates.
    """

    columns: list[Column]
    named: bool = True
    notes: list[str] = field(default_factory=list)
    notation: Notation = field(default_factory=Notation)

    @classmethod
    def infer(cls, X: Any, keep: Iterable[object] = ()) -> Schema:
        """Decide each column's kind. Those named in `keep` are used even if they look like identifiers."""
        frame = as_frame(X)
        for count, what in zip(frame.shape, ("sample", "feature"), strict=True):
            if count == 0:
                raise InputError(
                    f"The table has 0 {what}(s) (shape={frame.shape}) while a minimum of 1 is required."
                )
        check_width(frame.shape[1])
        labels = frame.columns.tolist()
        named = _are_names(labels)
        names = [str(label) if named else f"x{label}" for label in labels]
        match_names(names, names)
        asked = [keep] if isinstance(keep, str) else [str(name) for name in keep]
        kept = {names[at] for at in find_positions(names, asked)}
        notation = Notation.of(frame)
        columns, notes = infer_columns(frame, names, notation, kept, named)
        if all(column.kind == "identifier" for column in columns):
            columns, notes = infer_columns(frame, names, notation, set(names), named)
        for kind, what in (("identifier", "Left out as identifiers"), ("text", "Read as free text")):
            if found := [column.name for column in columns if column.kind == kind]:
                notes.append(f"{what}: {listing(found)}.")
        return cls(columns, named, notes, notation)

    @cached_property
    def used(self) -> list[Column]:
        """The columns that give features."""
        return [column for column in self.columns if column.kind != "identifier"]

    @cached_property
    def feature_names(self) -> list[str]:
        return [name for column in self.used for name in column.feature_names]

    @cached_property
    def sources(self) -> list[str]:
        """The name of the input column behind each feature."""
        return [column.name for column in self.used for _ in column.feature_names]

    @cached_property
    def levels(self) -> np.ndarray:
        """For each feature, its number of categories, or 0 if it is numeric."""
        return np.array([column.levels for column in self.used for _ in column.feature_names], dtype=np.int64)

    def encode(self, X: Any) -> np.ndarray:
        """Return a new C-ordered float64 matrix, with a column for each of `feature_names`."""
        if rows := as_few_dicts(X, _FEW_ROWS):
            labels = list({label: None for row in rows for label in row})
            places = self.locate(labels)
            return self._encode_rows([[row.get(labels[at]) for at in places] for row in rows])
        table = as_table(X)
        if isinstance(table, np.ndarray):
            places = self._by_position(table.shape[1])
            if table.dtype.kind in "biuf" and not self._other_columns:
                numbers = table if len(places) == table.shape[1] else table[:, places]
                return _assemble(len(numbers), len(places), lambda rows: [numbers[rows]])
            table = as_frame(table)
        else:
            places = self.locate(table.columns.tolist())
        few_cells = _FEW_CELLS + _CELLS_PER_OTHER_COLUMN * self._other_columns
        if len(table) <= _FEW_ROWS and table.size <= few_cells:
            return self._encode_rows(self._as_objects(table)[:, places].tolist())
        return self._encode_frame(table, places)

    def encode_row(self, row: Mapping[Any, Any]) -> np.ndarray:
        """Return the features of one row, given by column name. A column that it lacks is missing."""
        labels, values = [str(label) for label in row], list(row.values())
        places = match_names(labels, self._names)
        return self._encode_rows(
            [[values[places[name]] if name in places else None for name in self._names]]
        )[0]

    @cached_property
    def _names(self) -> list[str]:
        return [column.name for column in self.used]

    @cached_property
    def _places(self) -> list[int]:
        return [at for at, column in enumerate(self.columns) if column.kind != "identifier"]

    @cached_property
    def _other_columns(self) -> int:
        """How many hold something other than numbers."""
        return sum(not isinstance(column, NumberColumn) for column in self.used)

    def locate(self, labels: list[Any]) -> list[int]:
        """Where each used column stands among `labels`."""
        if labels == self._names:
            return list(range(len(labels)))
        if self.named and _are_names(labels):
            return find_positions(labels, self._names)
        if not self.named and set(labels) == set(range(len(self.columns))):
            return find_positions([f"x{label}" for label in labels], self._names)
        return self._by_position(len(labels))

    def _by_position(self, width: int) -> list[int]:
        if width != len(self.columns):
            raise InputError(
                f"X has {width} features, but metapick is expecting {len(self.columns)} features as input: "
                f"{listing(column.name for column in self.columns)}."
            )
        return self._places

    def _as_objects(self, frame: pd.DataFrame) -> np.ndarray:
        # With many categories, `iloc` is six times as quick. In any other type it may have rounded a code.
        if len(frame) == 1 and self._other_columns and (row := frame.iloc[0]).dtype == object:
            return row.to_numpy()[None]
        return frame.to_numpy(object)

    def _encode_rows(self, rows: Sequence[Sequence[Any]]) -> np.ndarray:
        features: list[float] = []
        for row in rows:
            for column, value in zip(self.used, row, strict=True):
                if type(value) is float and type(column) is NumberColumn:
                    features.append(value)
                else:
                    features.extend(column.encode_one(value))
        matrix = np.array(features, dtype=float).reshape(len(rows), len(self.feature_names))
        matrix[np.isinf(matrix)] = np.nan
        return matrix

    def _encode_frame(self, frame: pd.DataFrame, places: list[int]) -> np.ndarray:
        dtypes = frame.dtypes.tolist()
        # Neighbours that already hold numbers are taken together: without a copy, if they share a type.
        split_by_type = len(frame) > _LONG_ROWS
        runs: list[tuple[Column | None, list[int]]] = []
        for column, at in zip(self.used, places, strict=True):
            if not isinstance(column, NumberColumn) or dtypes[at].kind not in "biuf":
                runs.append((column, [at]))
            elif not runs or runs[-1][0] or (split_by_type and dtypes[runs[-1][1][0]] != dtypes[at]):
                runs.append((None, [at]))
            else:
                runs[-1][1].append(at)
        parts: list[tuple[Column | None, Any]] = [
            (column, frame.iloc[:, run[0]] if column else _numbers(frame, run)) for column, run in runs
        ]

        def pieces(rows: slice) -> list[np.ndarray]:
            return [
                column.encode(part.iloc[rows], rows.start) if column else part[rows] for column, part in parts
            ]

        return _assemble(len(frame), len(self.feature_names), pieces)


def _are_names(labels: list[Any]) -> bool:
    return labels != list(range(len(labels)))


def _numbers(frame: pd.DataFrame, places: list[int]) -> np.ndarray:
    adjacent = places == list(range(places[0], places[-1] + 1))
    part = frame.iloc[:, slice(places[0], places[-1] + 1) if adjacent else places]
    dtypes = set(part.dtypes)
    if not all(isinstance(dtype, np.dtype) for dtype in dtypes):
        return part.to_numpy(float, na_value=np.nan)
    return part.to_numpy(None if len(dtypes) == 1 else float)


def _assemble(length: int, width: int, pieces: Callable[[slice], list[np.ndarray]]) -> np.ndarray:
    """Set the features of each batch of rows side by side, with NaN for infinity.

    Batches bound the memory for what is in between; the blocks within them fit in the cache.
    """
    matrix = np.empty((length, width))
    step = max(64, _BLOCK_CELLS // width)

    def fill(first: int) -> None:
        rows = slice(first, first + _BATCH_ROWS)
        batch, features = matrix[rows], pieces(rows)
        for start in range(0, len(batch), step):
            block = batch[start : start + step]
            np.concatenate([piece[start : start + step] for piece in features], axis=1, out=block)
            if (infinite := np.isinf(block)).any():
                block[infinite] = np.nan

    map_by_size(length, fill, range(0, length, _BATCH_ROWS))
    return matrix
