"""The Markdown tables that the benchmarks print, and the manual holds."""


def print_table(header, rows, style=".2f", left=1):
    """Floats are formatted by `style`, a format or a function. All but the first `left` columns align right."""
    written = style if callable(style) else lambda number: format(number, style)
    rule = ["---"] * left + ["---:"] * (len(header) - left)
    for row in (header, rule, *rows):
        print("|", " | ".join(written(cell) if isinstance(cell, float) else str(cell) for cell in row), "|")
    print()


def print_frame(corner, frame, style=".2f"):
    print_table([corner, *frame.columns], frame.itertuples(), style)
