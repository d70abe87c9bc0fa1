"""The one stored format: a zip of JSON and raw arrays that names no class path and runs no code.

State is any nesting of JSON values, tuples, sets, dicts with any keys, deques, bytes, dates, NumPy arrays,
scalars and generators, dataclasses marked with `stored`, and `Foreign` objects.
"""

import dataclasses
import datetime as dt
import json
import math
import pickle
import sys
import zipfile
from collections import deque
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from decimal import Decimal
from typing import Any

import cloudpickle
import numpy as np
import pandas as pd
import pyarrow as pa

from metapick import __version__
from metapick.data.atomic import PathLike, atomic_write
from metapick.errors import InputError

_ARRAYS = "arrays.zst"
_LIBRARIES = ("numpy", "pandas", "sklearn", "lightgbm", "catboost")
_CLASSES: dict[str, type] = {}
_NAMES: dict[type, str] = {}
# Values that are stored as text: tag, type, and the way back. Subclasses come before their bases.
_AS_TEXT: dict[str, tuple[type, Callable[[str], Any]]] = {
    "float": (float, float),
    "decimal": (Decimal, Decimal),
    "timestamp": (pd.Timestamp, pd.Timestamp),
    "timedelta": (pd.Timedelta, pd.Timedelta),
    "datetime": (dt.datetime, dt.datetime.fromisoformat),
    "date": (dt.date, dt.date.fromisoformat),
    "time": (dt.time, dt.time.fromisoformat),
}


def stored[T](name: str) -> Callable[[type[T]], type[T]]:
    """Let archives hold a dataclass under `name`. The name and the `init` fields are part of the format."""

    def register(cls: type[T]) -> type[T]:
        _CLASSES[name], _NAMES[cls] = cls, name
        return cls

    return register


@dataclasses.dataclass
class Foreign:
    """Someone else's object. It is pickled, so a file that holds one opens only with `trusted=True`."""

    value: Any


def write_archive(path: PathLike, kind: str, version: int, state: Any) -> None:
    """Write `state` atomically, with its kind, format version and the library versions."""
    packer = _Packer()
    tree = packer.pack(state)
    libraries = {name: sys.modules[name].__version__ for name in _LIBRARIES if name in sys.modules}
    header = {"kind": kind, "format": version, "metapick": __version__, "libraries": libraries}
    with atomic_write(path) as file, zipfile.ZipFile(file, "w") as archive:
        archive.writestr("header.json", json.dumps(header))
        archive.writestr("state.json", json.dumps(tree, separators=(",", ":")))
        # Zstandard, since saving counts against a budget and zip's own deflate is five times slower.
        with pa.CompressedOutputStream(archive.open(_ARRAYS, "w", force_zip64=True), "zstd") as arrays:
            for chunk in packer.chunks:
                arrays.write(chunk)


def read_archive(path: PathLike, newest: Mapping[str, int], *, trusted: bool = False) -> tuple[str, Any]:
    """Return the kind and state of a file. `newest` gives the format version of each acceptable kind."""
    if not isinstance(trusted, bool):
        raise InputError(f"trusted must be True or False, not {trusted!r}.")
    with _opened(path) as (archive, header):
        kind, version = header["kind"], header["format"]
        if kind not in newest:
            raise InputError(f"{path} holds a {kind}, but a {' or '.join(newest)} is needed here.")
        if version > newest[kind]:
            raise InputError(
                f"{path} has the newer format version {version} (metapick {header['metapick']}); "
                f"this release reads up to version {newest[kind]}. Upgrade metapick."
            )
        arrays = pa.CompressedInputStream(pa.BufferReader(archive.read(_ARRAYS)), "zstd").read()
        return kind, json.loads(
            archive.read("state.json"), object_hook=_Unpacker(path, arrays, trusted).unpack
        )


def archive_kind(path: PathLike) -> str:
    with _opened(path) as (_, header):
        return header["kind"]


@contextmanager
def _opened(path: PathLike) -> Iterator[tuple[zipfile.ZipFile, dict[str, Any]]]:
    try:
        with zipfile.ZipFile(path) as archive:
            yield archive, json.loads(archive.read("header.json"))
    except InputError:
        raise
    except (FileNotFoundError, IsADirectoryError, PermissionError) as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error
    except (zipfile.BadZipFile, RuntimeError, OSError, EOFError, LookupError, TypeError, ValueError) as error:
        raise InputError(
            f"{path} is cut short, damaged or not a metapick file ({error}). Check the name, or save it again."
        ) from error


class _Packer:
    """Turns state into JSON, and sets the bytes of its arrays aside."""

    def __init__(self) -> None:
        self.chunks: list[Any] = []
        self._size = 0
        self._arrays: dict[int, tuple[np.ndarray, Any]] = {}

    def pack(self, value: Any) -> Any:
        if type(value) in _NAMES:
            names = [field.name for field in dataclasses.fields(value) if field.init]
            return {"$": _NAMES[type(value)], **{name: self.pack(getattr(value, name)) for name in names}}
        match value:
            case np.ndarray():
                # An array that several models share is written once.
                if id(value) not in self._arrays:
                    self._arrays[id(value)] = value, self._pack_array(value)
                return self._arrays[id(value)][1]
            case np.str_():
                return str(value)
            case np.generic():
                return {"$": "scalar", "array": self._pack_array(np.asarray(value))}
            case None | bool() | int() | str():
                return value
            case float() if math.isfinite(value):
                return value
            case list():
                return [self.pack(item) for item in value]
            case tuple():
                return {"$": "tuple", "items": self.pack(list(value))}
            case set():
                return {"$": "set", "items": self.pack(list(value))}
            case deque():
                return {"$": "deque", "items": self.pack(list(value)), "maxlen": value.maxlen}
            case dict():
                return {"$": "dict", "keys": self.pack(list(value)), "items": self.pack(list(value.values()))}
            case pd.Interval():
                return {"$": "interval", "items": self.pack([value.left, value.right, value.closed])}
            case bytes():
                return {"$": "bytes", "span": self._keep(value)}
            case np.random.Generator():
                return {"$": "generator", "state": self.pack(value.bit_generator.state)}
            case Foreign():
                span = self._keep(cloudpickle.dumps(value.value))
                return {"$": "foreign", "type": type(value.value).__name__, "span": span}
        for tag, (kind, _) in _AS_TEXT.items():
            if isinstance(value, kind):
                return {"$": tag, "text": str(value)}
        raise InputError(f"Cannot save a value of type {type(value).__name__}: {value!r}.")

    def _pack_array(self, array: np.ndarray) -> Any:
        if array.dtype.hasobject:
            return {"$": "objects", "shape": array.shape, "items": self.pack(list(array.ravel()))}
        span = self._keep(np.ascontiguousarray(array).reshape(-1).view(np.uint8).data)
        return {"$": "array", "dtype": array.dtype.str, "shape": array.shape, "span": span}

    def _keep(self, data: bytes | memoryview) -> tuple[int, int]:
        self.chunks.append(data)
        self._size += len(data)
        return self._size - len(data), self._size


class _Unpacker:
    """The way back, as a hook that JSON calls for each object, innermost first."""

    def __init__(self, path: PathLike, data: bytes, trusted: bool) -> None:
        self._path, self._data, self._trusted = path, memoryview(data), trusted

    def unpack(self, node: dict[str, Any]) -> Any:
        tag = node.pop("$")
        if tag in _CLASSES:
            return _CLASSES[tag](**node)
        if tag in _AS_TEXT:
            return _AS_TEXT[tag][1](node["text"])
        match tag:
            case "array":
                return np.frombuffer(self._span(node), node["dtype"]).reshape(node["shape"]).copy()
            case "objects":
                return np.fromiter(node["items"], object).reshape(node["shape"])
            case "scalar":
                return node["array"][()]
            case "tuple":
                return tuple(node["items"])
            case "interval":
                return pd.Interval(*node["items"])
            case "set":
                return set(node["items"])
            case "deque":
                return deque(node["items"], node["maxlen"])
            case "dict":
                return dict(zip(node["keys"], node["items"], strict=True))
            case "bytes":
                return bytes(self._span(node))
            case "generator":
                generator = np.random.default_rng()
                generator.bit_generator.state = node["state"]
                return generator
            case "foreign" if self._trusted:
                return Foreign(pickle.loads(self._span(node)))
            case "foreign":
                raise InputError(
                    f"{self._path} holds a {node['type']}, which is not metapick's own, and opening it runs "
                    "code from the file. If you trust its maker, pass trusted=True (--trusted)."
                )
        raise ValueError(f"it names the unknown type {tag!r}")

    def _span(self, node: dict[str, Any]) -> memoryview:
        start, end = node["span"]
        return self._data[start:end]
