"""Tables from CSV, TSV, ARFF, Parquet and spreadsheet files, as frames with tidy, typed columns."""

import dataclasses
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from pathlib import Path

import pandas as pd
import pyarrow as pa

from metapick.data.arff import Arff
from metapick.data.atomic import PathLike
from metapick.data.columns import Column, NumberColumn
from metapick.data.delimited import DelimitedText
from metapick.data.frames import find_column, match_names, with_plain_types
from metapick.data.layout import UNNAMED, check_names, concatenate, data_rows
from metapick.data.notation import Notation
from metapick.data.opening import UNPACKERS, open_text
from metapick.data.options import DEFAULT_OPTIONS, ReadOptions
from metapick.data.schema import Schema
from metapick.data.tidying import Tidier
from metapick.data.writing import write_csv
from metapick.errors import InputError

__all__ = ["ReadOptions", "iter_table", "read_table", "write_csv"]

AS_WRITTEN = "as written: "
_WORKBOOKS = (".xlsx", ".xlsm", ".xlsb", ".xls", ".ods")
_PARQUET = (".parquet", ".parq", ".pq")
_BATCH_CELLS = 2**21


@dataclasses.dataclass
class _Source:
    """An open file. `tables` takes the columns that must stay text; `typed` formats declare their types."""

    names: list[str]
    tables: Callable[[list[str]], Iterator[pa.Table]]
    typed: bool
    separator: str | None = None
    dayfirst: bool | None = None


def read_table(
    path: PathLike, options: ReadOptions = DEFAULT_OPTIONS, schema: Schema | None = None
) -> pd.DataFrame:
    """Read a file as numbers, dates and text, with a row for each of its data rows.

    With `schema`, the columns that it knows are read as they were at fit, and the others stay as written.
    """
    (frame,) = _frames(Path(path), options, schema, whole=True)
    return frame


def iter_table(
    path: PathLike,
    options: ReadOptions = DEFAULT_OPTIONS,
    schema: Schema | None = None,
    copied: Sequence[str] = (),
) -> Iterator[pd.DataFrame]:
    """Read like `read_table`, in one or more batches whose index runs on, so that memory stays bounded.

    Each `copied` column comes a second time as it was written, under its name with `AS_WRITTEN` before it.
    """
    return _frames(Path(path), options, schema, whole=False, copied=copied)


def _frames(
    path: Path, options: ReadOptions, schema: Schema | None, whole: bool, copied: Sequence[str] = ()
) -> Iterator[pd.DataFrame]:
    with _explained(path, options), ExitStack() as stack:
        source = _open(path, options, stack, whole)
        known = None if schema is None else _known_columns(schema, source.names)
        copied = [find_column(source.names, name) for name in copied]
        as_text = [
            name
            for name in source.names
            if name in copied or (known is not None and not isinstance(known.get(name), NumberColumn))
        ]
        asked = Notation(options.decimal, options.dayfirst).over(Notation(dayfirst=source.dayfirst))
        tidier = Tidier(asked, source.separator, known, schema.notation if schema else Notation())
        tables = source.tables(as_text) if source.typed else data_rows(source.tables(as_text))
        start, padding = 0, None
        for table in _joined(tables) if whole else tables:
            if padding is None:
                padding = [
                    name for name in source.names if name not in (known or ()) and _is_padding(name, table)
                ]
            copies = {
                AS_WRITTEN + name: table[name].to_pandas(integer_object_nulls=True).array for name in copied
            }
            table = tidier.tidy(table.drop_columns(padding), source.typed)
            frame = table.to_pandas(date_as_object=False)
            frame = frame.assign(**copies) if copies else frame
            frame.index = pd.RangeIndex(start, start + len(frame))
            tidier.notation.attach_to(frame)
            start += len(frame)
            yield frame


def _joined(tables: Iterator[pa.Table]) -> Iterator[pa.Table]:
    """One table, to which no reference is kept, so that its text is freed as soon as it is typed."""
    yield concatenate(list(tables))


def _known_columns(schema: Schema, names: list[str]) -> dict[str, Column]:
    if not schema.named:
        return dict(zip(names, schema.columns, strict=False))
    places = match_names(names, [column.name for column in schema.used])
    return {names[places[column.name]]: column for column in schema.used if column.name in places}


def _is_padding(name: str, table: pa.Table) -> bool:
    """Whether a column has no name and no values, as when every line ends in a separator."""
    if not name.startswith(UNNAMED):
        return False
    return all(cell is None or not str(cell).strip() for cell in table[name].unique()[:3].to_pylist())


def _open(path: Path, options: ReadOptions, stack: ExitStack, whole: bool) -> _Source:
    suffix = path.suffix.lower()
    if suffix in _WORKBOOKS:
        from metapick.data.workbook import read_sheet

        sheet = read_sheet(path, options.sheet)
        return _Source(sheet.column_names, lambda _: iter([sheet]), typed=False)
    if options.sheet is not None:
        raise InputError("It is not a workbook, so --sheet does not apply.")
    if suffix in _PARQUET:
        return _open_parquet(path, stack, whole)
    inner = Path(path.stem).suffix.lower() if suffix in UNPACKERS else suffix
    if inner in (".json", ".jsonl", ".ndjson", ".feather", ".pkl", ".npy", ".pdf", ".metapick", ".tar"):
        raise InputError(f"Tables are read from CSV, TSV, Parquet, ARFF and xlsx files, not {inner} files.")
    text = stack.enter_context(open_text(path, options.encoding))
    if inner == ".arff":
        arff = Arff(text)
        return _Source(arff.names, lambda _: arff.tables(), typed=True, dayfirst=arff.dayfirst)
    delimited = DelimitedText(text, options.separator)
    return _Source(delimited.names, delimited.tables, typed=False, separator=delimited.separator)


def _open_parquet(path: Path, stack: ExitStack, whole: bool) -> _Source:
    import pyarrow.parquet

    path.open("rb").close()  # for Python's wording of a missing file
    # In nanoseconds, Spark's and Hive's dates beyond the year 2262 would wrap around.
    file = stack.enter_context(
        pyarrow.parquet.ParquetFile(
            path, buffer_size=2**16, pre_buffer=False, coerce_int96_timestamp_unit="us"
        )
    )
    names = [name for name in file.schema_arrow.names if not name.startswith("__index_level_")]
    check_names(names)

    def tables(_as_text: list[str]) -> Iterator[pa.Table]:
        at_once = whole or not file.metadata.num_rows
        size = min(2**16, _BATCH_CELLS // max(len(names), 1))
        for batch in [file.read(names)] if at_once else file.iter_batches(size, columns=names):
            yield with_plain_types(pa.table(batch.columns, names))

    return _Source(names, tables, typed=True)


@contextmanager
def _explained(path: Path, options: ReadOptions) -> Iterator[None]:
    """Name the file in every failure to read it."""
    try:
        yield
    except InputError as error:
        raise InputError(f"Cannot read {path}. {error}") from error
    except UnicodeError as error:
        raise InputError(
            f"Cannot read {path}. It is not {options.encoding or 'UTF-8'} text. Name its encoding, such as "
            "--encoding cp1252 or --encoding utf-16. If it is no text file, give it the right extension."
        ) from error
    except (OSError, EOFError, zlib.error, lzma.LZMAError, zipfile.BadZipFile, pa.ArrowException) as error:
        cause = getattr(error, "strerror", None) or f"It is cut short, damaged or of another format ({error})"
        raise InputError(f"Cannot read {path}. {cause}.") from error
