"""Any in-memory table as a pandas frame, and its columns by name."""

import re
from collections import Counter
from collections.abc import Iterable, Mapping
from typing import Any

import numpy as np
import pandas as pd
import pyarrow as pa

from metapick.data.limits import MAX_DENSE_CELLS
from metapick.data.values import fold
from metapick.errors import InputError, listing

_CHUNK_BYTES = 2**29


def as_frame(X: Any) -> pd.DataFrame:
    """Return pandas, polars, Arrow, NumPy or sparse data, or rows as lists or dicts, as a frame.

    Columns without names are labelled 0, 1, 2... The result may share memory with `X`.
    """
    table = as_table(X)
    return table if isinstance(table, pd.DataFrame) else pd.DataFrame(table, copy=False).infer_objects()


def as_table(X: Any) -> pd.DataFrame | np.ndarray:
    """Like `as_frame`, but data without column names stays a two-dimensional array."""
    if isinstance(X, pd.DataFrame):
        return X
    if isinstance(X, np.ndarray):
        return _matrix(X)
    if hasattr(X, "collect_schema"):  # polars
        X = X.lazy().collect().to_arrow() if hasattr(X, "collect") else X.to_arrow()
    if hasattr(X, "column_names"):  # Arrow
        return with_plain_types(pa.table(X)).to_pandas(date_as_object=False)
    if hasattr(X, "toarray"):  # SciPy
        if np.prod(X.shape, dtype=float) > MAX_DENSE_CELLS:
            raise InputError(
                f"The sparse X of shape {X.shape} has more than {MAX_DENSE_CELLS:,} cells once it is dense. "
                "Select or project its columns first, for example with TruncatedSVD."
            )
        return _matrix(X.toarray())
    if isinstance(X, str) or hasattr(X, "__fspath__"):
        raise InputError(f"X must be a table, not the path {str(X)!r}. Read it with metapick.read_table.")
    try:
        return _from_python(X)
    except InputError:
        raise
    except (TypeError, ValueError) as error:
        raise InputError(f"X must be a table with the same columns in every row ({error}).") from error


def as_few_dicts(X: Any, most: int) -> list[dict[Any, Any]] | None:
    """Up to `most` rows of a list of dicts or of a polars or Arrow table; None for any other data."""
    if isinstance(X, list):
        return X if 0 < len(X) <= most and all(isinstance(row, dict) for row in X) else None
    if hasattr(type(X), "to_dicts"):
        return X.to_dicts() if 0 < len(X) <= most else None
    return X.to_pylist() if isinstance(X, pa.Table) and 0 < len(X) <= most else None


def with_plain_types(table: pa.Table) -> pa.Table:
    """Give categories the signed codes that pandas needs, and all text one type."""

    def plain(kind: pa.DataType) -> pa.DataType:
        if pa.types.is_dictionary(kind):
            return pa.dictionary(pa.int32(), plain(kind.value_type), kind.ordered)
        return pa.string() if kind in (pa.large_string(), pa.string_view()) else kind

    schema = pa.schema([field.with_type(plain(field.type)) for field in table.schema], table.schema.metadata)
    if schema == table.schema:
        return table
    # A chunk of plain text holds 2 GiB at most, and a slice's offsets count from its parent's start.
    if table.nbytes > _CHUNK_BYTES:
        rows = max(len(table) * _CHUNK_BYTES // table.nbytes, 1)
        table = pa.Table.from_batches([pa.concat_batches([part]) for part in table.to_batches(rows)])
    return table.cast(schema)


def _from_python(X: Any) -> pd.DataFrame | np.ndarray:
    if isinstance(X, Mapping):
        return pd.DataFrame(X if any(np.ndim(value) for value in X.values()) else [X])
    if not isinstance(X, list | tuple):
        return _matrix(np.asarray(X))
    if X and (isinstance(X[0], Mapping) or hasattr(X[0], "_fields")):
        return pd.DataFrame(list(X))
    array = np.asarray(X)
    # NumPy would turn the numbers in a row that also holds text into text.
    return _matrix(np.array(X, dtype=object) if array.dtype.kind in "US" else array)


def _matrix(array: np.ndarray) -> pd.DataFrame | np.ndarray:
    if array.dtype.names:
        return pd.DataFrame(array)
    if array.dtype.kind == "c":
        raise InputError("Complex data not supported: give the real and imaginary parts as columns.")
    if array.ndim != 2:
        raise InputError(
            f"Expected 2D array, got {array.ndim}D array instead. Reshape your data so that X has a row per "
            "sample: X.reshape(-1, 1) for a single column, X.reshape(1, -1) for a single row."
        )
    if np.ma.isMaskedArray(array):
        return np.ma.filled(array.astype(float if array.dtype.kind in "biuf" else object), np.nan)
    return np.asarray(array)


def find_column[Label](columns: Iterable[Label], name: object, source: object = "the table") -> Label:
    """Return the column called `name`: exactly, or else ignoring letter case and stray spaces."""
    labels = list(columns)
    return labels[find_positions(labels, [str(name)], source)[0]]


def find_positions(columns: Iterable[object], names: list[str], source: object = "the table") -> list[int]:
    """Return where each of `names` stands among `columns`, or say which are missing."""
    labels = [str(label) for label in columns]
    places = match_names(labels, names)
    missing = [name for name in names if name not in places]
    if missing:
        raise InputError(
            f"There is no column {listing(missing)} in {source}. Its columns are {listing(labels, 30)}."
        )
    return [places[name] for name in names]


def match_names(labels: list[str], names: Iterable[str]) -> dict[str, int]:
    """Map each name that is among `labels` to its position. An exact match wins over a loose one."""
    exact = {label: at for at, label in enumerate(labels)}
    places = {name: exact.get(name, -1) for name in names}
    if len(exact) < len(labels):
        twice = [label for label, count in Counter(labels).items() if count > 1 and label in places]
        if twice:
            raise InputError(f"More than one column is called {listing(twice)}. Rename or drop the others.")
    if -1 in places.values():
        loose: dict[str, list[int]] = {}
        for at, label in enumerate(labels):
            if label not in places:
                loose.setdefault(_loosely(label), []).append(at)
        for name in [name for name, at in places.items() if at < 0]:
            found = loose.pop(_loosely(name), [-1])
            if len(found) > 1:
                raise InputError(f"{name!r} could mean any of {listing(labels[at] for at in found)}.")
            places[name] = found[0]
    return {name: at for name, at in places.items() if at >= 0}


def _loosely(name: str) -> str:
    """The same for "Customer ID", "customer_id" and "CustomerId"."""
    return re.sub(r"(?<=\w)[ _](?=\w)", "", fold(name))
