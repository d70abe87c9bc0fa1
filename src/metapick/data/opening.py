"""A text file, compressed or not, as lines and blocks of bounded length."""

import bz2
import gzip
import io
import lzma
import zipfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import Any, TextIO

import pyarrow as pa

from metapick.data.limits import MAX_LINE_LENGTH, check_unpacked
from metapick.errors import InputError, listing


def _only_member(file: Any) -> Any:
    archive = zipfile.ZipFile(file)
    names = [name for name in archive.namelist() if not name.endswith("/") and "__MACOSX" not in name]
    if len(names) != 1:
        raise InputError(
            f"It holds {len(names)} files ({listing(names)}). Unpack the one that has the table."
        )
    if archive.getinfo(names[0]).flag_bits & 1:
        raise InputError("It is protected by a password. Unpack it first.")
    try:
        return archive.open(names[0])
    except NotImplementedError as error:
        raise InputError(
            f"It is packed in a way that Python cannot read ({error}). Unpack it first."
        ) from error


UNPACKERS: dict[str, Callable[[Any], Any]] = {
    ".gz": gzip.open,
    ".bz2": bz2.open,
    ".xz": lzma.open,
    ".zst": lambda file: pa.CompressedInputStream(file, "zstd"),
    ".zip": _only_member,
}


class _Unpacked(io.RawIOBase):
    """Stops a small file that unpacks without end."""

    def __init__(self, stream: Any, packed_size: int) -> None:
        self._stream, self._packed_size, self._size = stream, packed_size, 0

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        count: int = self._stream.readinto(buffer)
        self._size += count
        check_unpacked(self._size, self._packed_size)
        return count


@contextmanager
def open_text(path: Path, encoding: str | None) -> Iterator[TextIO]:
    """Open a file as text in which every line ends in a line feed."""
    with ExitStack() as stack:
        stream: Any = stack.enter_context(path.open("rb"))
        if unpack := UNPACKERS.get(path.suffix.lower()):
            stream = io.BufferedReader(_Unpacked(stack.enter_context(unpack(stream)), path.stat().st_size))
        yield stack.enter_context(io.TextIOWrapper(stream, encoding or "utf-8-sig"))


def read_line(text: TextIO) -> str:
    line = text.readline(MAX_LINE_LENGTH + 1)
    if len(line) > MAX_LINE_LENGTH:
        raise InputError(f"A line is longer than {MAX_LINE_LENGTH:,} characters, which is the limit.")
    return line


def read_block(text: TextIO, size: int) -> str:
    """About `size` characters, up to the end of a line."""
    return text.read(size) + read_line(text)


def lines_of(text: TextIO) -> Iterator[str]:
    return iter(lambda: read_line(text), "")
