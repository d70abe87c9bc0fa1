"""How much input metapick takes. docs/input.md lists these."""

MAX_COLUMNS = 100_000
MAX_CLASSES = 1_000
MAX_LINE_BYTES = 16 * 2**20
MAX_UNPACKED_BYTES = 16 * 2**30
MAX_WORKBOOK_BYTES = 2 * 2**30
MAX_DENSE_CELLS = 2**30
