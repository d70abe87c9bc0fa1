"""Tables from files."""

from collections.abc import Iterable, Iterator

import pandas as pd

from metapick.data.atomic import PathLike, atomic_write
from metapick.data.options import ReadOptions
from metapick.data.schema import Schema


def read_table(
    path: PathLike, options: ReadOptions | None = None, schema: Schema | None = None
) -> pd.DataFrame:
    return pd.read_parquet(path) if str(path).endswith(".parquet") else pd.read_csv(path)


def iter_table(
    path: PathLike, options: ReadOptions | None = None, schema: Schema | None = None
) -> Iterator[pd.DataFrame]:
    yield read_table(path, options, schema)


def write_csv(path: PathLike | None, frames: Iterable[pd.DataFrame]) -> None:
    text = pd.concat(frames).to_csv(index=False)
    if path is None:
        print(text, end="")
        return
    with atomic_write(path) as file:
        file.write(text.encode())
