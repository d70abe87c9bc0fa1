"""The column to predict: its task, its classes, and their codes."""

import math
import warnings
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from metapick.data.archive import stored
from metapick.data.cells import Cells, LabelIndex, decimal_of, kind_of, missing_labels
from metapick.data.limits import MAX_CLASSES
from metapick.data.notation import Notation
from metapick.data.numerals import parse_number
from metapick.data.values import as_label, is_null, parse_boolean
from metapick.errors import InputError, listing

TASKS = ("classification", "regression")

_MOST_GUESSED_CLASSES = 20
_NEGATIVE_WORDS = frozenset({"neg", "negative", "normal", "none", "ok", "benign", "healthy", "legit", "ham"})
_POSITIVE_WORDS = frozenset({"pos", "positive", "+", "fraud", "spam", "churn", "churned", "anomaly"})


@stored("target")
@dataclass
class Target:
    """`classes` is None for regression. `positive` indexes the class that binary metrics are about."""

    task: str
    classes: np.ndarray | None = None
    positive: int | None = None
    guessed: bool = False

    @classmethod
    def infer(cls, y: Any, task: str | None = None, positive: Any = None) -> Target:
        """Find the classes of `y`, and guess the task unless it is given."""
        if task is not None and task not in TASKS:
            raise InputError(f"The task must be 'classification' or 'regression', not {task!r}.")
        labels = _labelled(y, warn=True)
        if not len(labels):
            raise InputError("The target has 0 sample(s) while a minimum of 1 is required.")
        if (task or _guess_task(labels, getattr(y, "dtype", None))) == "regression":
            if positive is not None:
                raise InputError(f"A positive class ({positive!r}) was given, but the task is regression.")
            _as_numbers(labels)
            return cls("regression", guessed=task is None)
        classes = _classes(labels)
        return cls("classification", classes, _positive(classes, positive), guessed=task is None)

    @property
    def n_classes(self) -> int:
        return 0 if self.classes is None else len(self.classes)

    def encode(self, y: Any) -> np.ndarray:
        """Return each label's index in `classes`, or floats for regression."""
        labels = _labelled(y)
        if self.classes is None:
            return _as_numbers(labels, Notation.of(y))
        cells = Cells.of(labels)
        codes = [self.code_of(value) for value in cells.values]
        if None in codes:
            unknown = [value for value, code in zip(cells.values, codes, strict=True) if code is None]
            raise InputError(
                f"The target holds {listing(unknown)}, first in row {cells.first_row(codes.index(None))}, "
                f"but the known classes are {listing(self.classes.tolist())}."
            )
        return cells.spread(codes, -1, np.int64)

    def code_of(self, label: Any) -> int | None:
        """The index of one label however it is spelled, or None if it is no known class."""
        code = self._codes.get(label)
        return self._index.find(label) if code is None else code

    def decode(self, codes: Any) -> np.ndarray:
        """Return the labels, as they came, that `encode` gave these codes."""
        if self.classes is None:
            return np.asarray(codes, dtype=float)
        return self.classes[np.asarray(codes, dtype=np.intp)]

    @cached_property
    def _codes(self) -> dict[Any, int]:
        return {label: code for code, label in enumerate(() if self.classes is None else self.classes)}

    @cached_property
    def _index(self) -> LabelIndex:
        return LabelIndex(self._codes)


def unlabelled(y: Any) -> np.ndarray:
    """Mark the rows whose label is blank, infinite, or a word such as `N/A` that stands for none."""
    labels = _as_vector(y)
    if labels.dtype.kind in "biuf":
        return _lacking(labels)
    cells = Cells.of(labels)
    texts = [as_label(value) for value in cells.values]
    if "number" in kind_of(cells):
        markers = {text for text in texts if not math.isfinite(parse_number(text) or 0)}
    else:
        markers = missing_labels(texts)
    return _lacking(labels) | cells.spread((text in markers for text in texts), True, bool)


def _lacking(labels: np.ndarray) -> np.ndarray:
    if labels.dtype.kind in "biuf":
        return ~np.isfinite(labels)
    cells = Cells.of(labels)
    return cells.spread(map(_is_no_label, cells.values), True, bool)


def _is_no_label(value: Any) -> bool:
    if isinstance(value, str):
        return not value.strip()
    return is_null(value) or (isinstance(value, float | np.floating) and math.isinf(value))


def _as_vector(y: Any, warn: bool = False) -> np.ndarray:
    if y is None:
        raise InputError("metapick requires y to be passed, but the target y is None.")
    if isinstance(y, str):
        raise InputError(f"y must hold a label for each row, not the name {y!r}. Pass the column itself.")
    if isinstance(y, list | tuple) and len(set(map(type, y))) > 1 and any(isinstance(v, str) for v in y):
        y = np.array(y, dtype=object)  # or NumPy would turn NaN and numbers into text
    labels = np.asarray(y)
    if labels.ndim == 2 and labels.shape[1] == 1:
        if warn and not hasattr(y, "columns"):
            from sklearn.exceptions import DataConversionWarning

            message = "A column-vector y was passed when a 1d array was expected. Its one column is used."
            warnings.warn(message, DataConversionWarning, stacklevel=4)
        labels = labels[:, 0]
    if labels.ndim != 1:
        raise InputError(f"y should be a 1d array with one label per row, but its shape is {labels.shape}.")
    if labels.dtype.kind == "c":
        raise InputError("Complex data not supported in the target.")
    if labels.dtype == object and pd.api.types.infer_dtype(labels, skipna=False) in ("integer", "boolean"):
        return np.array(labels.tolist())
    return labels


def _labelled(y: Any, warn: bool = False) -> np.ndarray:
    labels = _as_vector(y, warn)
    _refuse_rows(_lacking(labels))
    return labels


def _refuse_rows(missing: np.ndarray) -> None:
    if missing.any():
        rows = np.flatnonzero(missing)
        raise InputError(
            f"The target is missing (NaN, None or blank) or infinite in {len(rows):,} of {len(missing):,} "
            f"rows, first at positions {listing(rows[:5].tolist())} (from 0). Drop those rows or label them."
        )


def _as_numbers(labels: np.ndarray, notation: Notation | None = None) -> np.ndarray:
    if labels.dtype.kind in "biuf":
        return labels.astype(float)
    cells = Cells.of(labels)
    decimal = decimal_of(cells, notation or Notation(), "y")
    numbers = [parse_number(value, decimal) for value in cells.values]
    if None in numbers:
        at = numbers.index(None)
        raise InputError(
            f"Regression needs numbers, but row {cells.first_row(at)} of the target holds "
            f"{str(cells.values[at])!r}. Correct it, or choose classification."
        )
    values = cells.spread(numbers)
    _refuse_rows(~np.isfinite(values))
    return values


def _guess_task(labels: np.ndarray, dtype: Any) -> str:
    if isinstance(dtype, pd.CategoricalDtype):
        return "classification"
    if labels.dtype.kind not in "biuf":
        cells = Cells.of(labels)
        kind = kind_of(cells)
        if "number" not in kind or len(cells.values) <= 2:
            return "classification"
        if kind == "mostly number":
            return "regression" if len(cells.values) > _MOST_GUESSED_CLASSES else "classification"
        labels = _as_numbers(labels)
    distinct = pd.unique(labels).astype(float)
    few = len(distinct) <= min(_MOST_GUESSED_CLASSES, len(labels) * 0.6)
    return "classification" if len(distinct) <= 2 or (few and not (distinct % 1).any()) else "regression"


def _classes(labels: np.ndarray) -> np.ndarray:
    distinct = pd.unique(labels).astype(labels.dtype)
    fractions = any(isinstance(label, float | np.floating) and label % 1 for label in distinct[:100])
    if fractions and len(distinct) > _MOST_GUESSED_CLASSES:
        raise InputError(
            f"Unknown label type: continuous. The target has {len(distinct):,} different values, fractions "
            "among them. Choose regression, or turn the values into classes."
        )
    if len(distinct) > MAX_CLASSES:
        raise InputError(
            f"The target has {len(distinct):,} classes, such as {listing(distinct[:3].tolist())}; the "
            f"limit is {MAX_CLASSES:,}. Check that it is the right column, or choose regression."
        )
    try:
        return np.sort(distinct)
    except TypeError:  # labels of several types
        return distinct[np.argsort([str(label) for label in distinct], kind="stable")]


def _positive(classes: np.ndarray, asked: Any) -> int | None:
    if asked is None:
        if len(classes) != 2:
            return None
        first, second = (as_label(label).casefold() for label in classes)
        return 0 if _leaning(first, second) > _leaning(second, first) else 1
    if len(classes) != 2:
        raise InputError(f"A positive class needs a target with two classes, but it has {len(classes)}.")
    code = Target("classification", classes).code_of(asked)
    if code is None:
        raise InputError(f"The positive class {asked!r} is not one of {listing(classes.tolist())}.")
    return code


def _leaning(label: str, other: str) -> int:
    """1 if a label evidently names the event, -1 if its absence, else 0."""
    if label in _POSITIVE_WORDS or parse_boolean(label, short=False) == 1:
        return 1
    denial = label.endswith(other) and label.removesuffix(other).strip(" _-") in ("no", "not", "non")
    return -1 if denial or label in _NEGATIVE_WORDS or parse_boolean(label, short=False) == 0 else 0
