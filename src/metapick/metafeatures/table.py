"""Meta-features of a whole table, as users hold it."""

from collections.abc import Mapping, Sequence
from typing import Any

from metapick.data.schema import Schema
from metapick.data.target import Target
from metapick.errors import InputError
from metapick.metafeatures.describer import Describer, Description, Measure
from metapick.metafeatures.window import Window

TABLE_GROUPS = ("shape", "attributes", "pairs", "target", "relevance", "complexity")


def describe_table(
    X: Any,
    y: Any,
    *,
    task: str | None = None,
    groups: Sequence[str] = TABLE_GROUPS,
    measures: Mapping[str, Measure] | None = None,
    dependent: bool = True,
    bins: int = 0,
) -> Description:
    """Describe a pandas, polars or NumPy table as the training subset of a window.

    `task` is "classification" or "regression", and is guessed if left out. The other settings are those of
    `Describer`.

    >>> describe_table({"size": [1, 2, 6]}, [0.5, 0.7, 0.1], groups=["attributes"]).to_dict()["mean.X_train[size]"]
    3.0
    """
    describer = Describer(groups, measures, dependent, bins, subsets=("train",))
    if for_streams := [group for group in describer.groups if group not in TABLE_GROUPS]:
        raise InputError(
            f"The group {for_streams[0]!r} describes a stream. A table has {', '.join(TABLE_GROUPS)}."
        )
    schema, target = Schema.infer(X), Target.infer(y, task)
    window = Window(
        train=schema.encode(X),
        y=target.encode(y),
        columns=schema.feature_names,
        levels=schema.levels,
        n_classes=target.n_classes,
    )
    return describer.describe(window)
