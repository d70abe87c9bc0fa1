"""Answers to what a file cannot say about itself. The command line imports this, so it stays light."""

from dataclasses import dataclass
from pathlib import Path

from metapick.errors import InputError


@dataclass(frozen=True)
class ReadOptions:
    """How to read a file. What is left as None is worked out from the file, or asked for if it is unclear."""

    sheet: str | None = None
    encoding: str | None = None
    separator: str | None = None
    decimal: str | None = None
    dayfirst: bool | None = None

    def __post_init__(self) -> None:
        if self.separator in ("tab", "\\t"):
            object.__setattr__(self, "separator", "\t")
        if self.separator is not None and (len(self.separator.encode()) != 1 or self.separator in '"\r\n\0'):
            raise InputError(
                f"--separator must be one character, such as ';', or 'tab'; not {self.separator!r}."
            )
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal must be '.' or ',', not {self.decimal!r}.")
        try:
            "".encode(self.encoding or "utf-8")
        except LookupError:
            raise InputError(f"The encoding {self.encoding!r} is unknown. Try cp1252 or utf-16.") from None


DEFAULT_OPTIONS = ReadOptions()


def table_name(path: Path) -> str:
    """A file's name without its format or compression: sales.2024 for sales.2024.csv.gz."""
    inner = Path(path.stem)
    return inner.stem if inner.suffix.lower() in (".csv", ".tsv", ".txt", ".arff") else path.stem
