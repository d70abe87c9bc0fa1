"""A stream's sizes and choices, checked once."""

from collections.abc import Collection
from dataclasses import dataclass
from numbers import Integral
from typing import Any

from metapick.data.archive import stored
from metapick.errors import InputError, listing

_WINDOWS_REMEMBERED, _USUAL_MEMORY = 24, 16384


@stored("stream-settings")
@dataclass(frozen=True)
class Settings:
    classifies: bool
    window: int
    block: int
    refit_every: int
    meta_window: int
    max_waiting: int
    time: str | None
    seed: int
    provisional: bool
    """Whether some sizes stand in for durations that are not yet known in rows."""

    @property
    def memory(self) -> int:
        """How many labelled rows are kept for the learners with a long memory."""
        return min(_WINDOWS_REMEMBERED * self.window, max(_USUAL_MEMORY, 2 * self.window))


def whole_number(name: str, value: Any, least: int = 1) -> int:
    if isinstance(value, bool) or not isinstance(value, Integral) or value < least:
        raise InputError(f"{name} must be a whole number, {least} or more, not {value!r}.")
    return int(value)


def one_of(name: str, value: Any, choices: Collection[str]) -> str:
    if not isinstance(value, str) or value not in choices:
        raise InputError(f"{name} must be one of {listing(choices)}, not {value!r}.")
    return value
