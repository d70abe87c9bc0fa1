"""How much input metapick takes. docs/input.md lists these."""

from metapick.errors import InputError

MAX_COLUMNS = 100_000
MAX_CLASSES = 1_000
MAX_LINE_LENGTH = 2**24
MAX_DENSE_CELLS = 2**30
MAX_SHEET_CELLS = 50_000_000
# A compressed file may unpack to the larger of these two.
MAX_UNPACKED_BYTES = 2**28
MAX_UNPACKED_RATIO = 200


def check_width(columns: int) -> None:
    if columns > MAX_COLUMNS:
        raise InputError(f"The table has {columns:,} columns; the limit is {MAX_COLUMNS:,}.")


def check_unpacked(size: int, packed_size: int) -> None:
    if size > max(MAX_UNPACKED_BYTES, MAX_UNPACKED_RATIO * packed_size):
        raise InputError(
            f"It unpacks to over {MAX_UNPACKED_BYTES >> 20} MiB and over {MAX_UNPACKED_RATIO} times its "
            "size, which is the limit. If that is right, save it as plain CSV or as Parquet."
        )
