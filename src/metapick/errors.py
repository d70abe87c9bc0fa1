"""Failures that a user can act on. The command prints their message without a traceback."""

from collections.abc import Iterable


class MetapickError(Exception):
    """Base of every error that metapick raises on purpose."""


class InputError(MetapickError, ValueError):
    """A file, table or setting cannot be used; the message says which, and what to do."""


class SearchError(MetapickError, RuntimeError):
    """No model could be fitted; the message carries the learners' own errors."""


class MetapickWarning(UserWarning):
    """The result is usable, but the user should know how it came about."""


def listing(items: Iterable[object], most: int = 12) -> str:
    """Quote the first items for a message, and count the rest."""
    shown = [repr(item) if isinstance(item, str) else str(item) for item in items]
    rest = f" and {len(shown) - most} more" if len(shown) > most else ""
    return ", ".join(shown[:most]) + rest
