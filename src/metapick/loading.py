"""Opening whatever metapick saved."""

from importlib import import_module
from typing import Any

from metapick.data.archive import archive_kind, read_archive
from metapick.data.atomic import PathLike
from metapick.errors import InputError

# Only the product that a file needs is imported. Each module has KIND, FORMAT_VERSION and restore.
_READERS = {"table model": "metapick.search.estimators", "stream checkpoint": "metapick.stream.checkpoint"}


def load(path: PathLike, *, trusted: bool = False) -> Any:
    """Open a saved model or stream. One that holds foreign objects runs their code, and needs `trusted`."""
    kind = archive_kind(path)
    if kind not in _READERS:
        raise InputError(f"{path} holds a {kind}, not a model or a stream.")
    reader = import_module(_READERS[kind])
    return reader.restore(read_archive(path, {kind: reader.FORMAT_VERSION}, trusted=trusted)[1])
