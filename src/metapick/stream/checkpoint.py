"""A stream's whole state in one file."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np
import pandas as pd

from metapick.data.archive import Foreign, write_archive
from metapick.data.atomic import PathLike
from metapick.stream.estimators import StreamClassifier, StreamEstimator, StreamRegressor
from metapick.stream.router import Router
from metapick.stream.selectors import Selector

KIND = "stream checkpoint"
FORMAT_VERSION = 1


def save(stream: StreamEstimator, path: PathLike, feed: Any = None) -> None:
    """`feed` is what a command needs to go on reading its input."""
    router, given = stream._started(), stream.get_params(deep=False)
    if isinstance(stream.selector, Selector):
        router = _with_selectors(router, Foreign)
    if not _is_plain(stream.random_state):
        given["random_state"] = router.blank.settings.seed
    parameters = {name: value if _is_plain(value) else Foreign(value) for name, value in given.items()}
    write_archive(path, KIND, FORMAT_VERSION, {"parameters": parameters, "router": router, "feed": feed})


def restore(state: dict[str, Any]) -> StreamEstimator:
    router = _with_selectors(state["router"], _unwrapped)
    kind = StreamClassifier if router.blank.settings.classifies else StreamRegressor
    stream = kind(**{name: _unwrapped(value) for name, value in state["parameters"].items()})
    stream.router_ = router
    return stream


def _with_selectors(router: Router, change: Callable[[Any], Any]) -> Router:
    blank, *engines = (
        replace(one, selector=change(one.selector)) for one in (router.blank, *router.engines.values())
    )
    return replace(router, blank=blank, engines=dict(zip(router.engines, engines, strict=True)))


def _is_plain(value: Any) -> bool:
    if isinstance(value, dict):
        return all(map(_is_plain, value.values()))
    if isinstance(value, list | tuple | np.ndarray):
        return all(map(_is_plain, value))
    return value is None or isinstance(value, str | int | float | np.generic | pd.Timedelta)


def _unwrapped(value: Any) -> Any:
    return value.value if isinstance(value, Foreign) else value
