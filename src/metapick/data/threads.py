"""Spreading the work on a large table over the cores that Arrow may use."""

from collections.abc import Callable, Iterable
from concurrent.futures import ThreadPoolExecutor
from typing import Any

import pyarrow as pa

_FEWEST_ROWS = 200_000


def map_by_size[Result](rows: int, job: Callable[..., Result], *arguments: Iterable[Any]) -> list[Result]:
    """Like `map`, on several threads if a table of so many rows makes them pay."""
    if rows < _FEWEST_ROWS or pa.cpu_count() == 1:
        return list(map(job, *arguments, strict=True))
    with ThreadPoolExecutor(pa.cpu_count()) as pool:
        return list(pool.map(job, *arguments))
