"""Which new rows lie far from the training data, where a model's score says nothing about it."""

from typing import Any

import numpy as np
import pandas as pd

from metapick.data.cells import Cells
from metapick.data.frames import as_frame
from metapick.data.values import is_missing
from metapick.errors import listing
from metapick.search.model import TableModel

_FEWEST_EMPTY = 5


def far_rows(model: TableModel, X: Any, features: np.ndarray | None = None) -> pd.DataFrame:
    """A line per far cell: `row` (its position in X), `column`, `value` and `why`. `features` is X, encoded."""
    schema, reference = model.schema, model.reference
    features = schema.encode(X) if features is None else features
    frame = as_frame(X)
    places = schema.locate(frame.columns.tolist())
    firsts = np.cumsum([0, *(len(column.feature_names) for column in schema.used)])
    below, above = features < reference.low - reference.margin, features > reference.high + reference.margin
    nominal = np.zeros(features.shape[1], bool)
    nominal[firsts[:-1]] = [column.kind in ("category", "boolean") for column in schema.used]
    unknown = np.isnan(features) & (nominal & reference.closed)
    # A lost column, unlike a gap here and there, is a fault of the file.
    emptied = (
        np.isnan(features).all(axis=0)
        & ~np.isnan(reference.rows).any(axis=0)
        & (len(features) >= _FEWEST_EMPTY)
    )
    found = []
    for at in np.flatnonzero(((below | above | unknown).any(axis=0) | emptied)[firsts[:-1]]):
        column, feature, given = schema.used[at], firsts[at], frame.iloc[:, places[at]]
        if emptied[feature] and all(map(is_missing, Cells.of(given).values)):
            reasons = {"empty in every row, unlike in training": np.ones(len(features), bool)}
        elif nominal[feature]:
            cells = Cells.of(given)
            filled = cells.spread((not is_missing(value) for value in cells.values), False, bool)
            reasons = {"not seen in training": unknown[:, feature] & filled}
        else:
            low, high = (_spelled(end[feature], column.kind) for end in (reference.low, reference.high))
            reasons = {
                f"far {side} the training range, {low} to {high}": marks[:, feature]
                for side, marks in (("below", below), ("above", above))
            }
        for why, marks in reasons.items():
            if len(rows := np.flatnonzero(marks)):
                values = given.iloc[rows].to_numpy(object)
                found.append(pd.DataFrame({"row": rows, "column": column.name, "value": values, "why": why}))
    if not found:
        return pd.DataFrame(columns=["row", "column", "value", "why"]).astype({"row": int})
    return pd.concat(found).sort_values("row", kind="stable", ignore_index=True)


def far_notice(far: pd.DataFrame, n_rows: int) -> str:
    """What `far_rows` found, in two sentences that count rows from 1; empty if it found nothing."""
    if far.empty:
        return ""
    count, first = far["row"].nunique(), far.iloc[0]
    return (
        f"{count:,} of {n_rows:,} rows {'lies' if count == 1 else 'lie'} far from the training data in "
        f"{listing(far['column'].value_counts().index, 5)}, so trust those predictions less. In row "
        f"{first['row'] + 1:,}, {first['column']!r} is {listing([first['value']])}: {first['why']}."
    )


def _spelled(value: float, kind: str) -> str:
    return str(np.datetime64(int(np.floor(value)), "D")) if kind == "date" else f"{value:.7g}"
