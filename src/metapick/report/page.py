"""What a page is made of, and how it becomes HTML."""

import base64
import io
import math
import warnings
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from numbers import Integral, Real
from typing import TYPE_CHECKING, Any, ClassVar

from jinja2 import Environment, PackageLoader, StrictUndefined
from rich.cells import cell_len, set_cell_size

from metapick import __version__

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_PHONE_INCHES = 4.6
_ACRONYMS = {"roc_auc": "ROC AUC", "f1": "F1", "rmse": "RMSE", "mae": "MAE", "r2": "R²", "nmse": "NMSE"}


@dataclass
class Fact:
    label: str
    value: str
    detail: str = ""


@dataclass
class Chart:
    figure: Figure
    title: str
    caption: str
    kind: ClassVar[str] = "chart"

    @property
    def wide(self) -> bool:
        return self.figure.get_figwidth() > 1.5 * _PHONE_INCHES

    def image(self, *, narrowed: bool = False) -> str:
        """An SVG data address. Its text stays text, so that the browser finds a font for any script."""
        from matplotlib import rc_context

        width, file = self.figure.get_figwidth(), io.BytesIO()
        if narrowed:
            self.figure.set_figwidth(_PHONE_INCHES)
        with rc_context({"svg.fonttype": "none", "svg.hashsalt": "metapick"}), warnings.catch_warnings():
            warnings.filterwarnings("ignore", "Glyph .* missing from|Matplotlib currently does not support")
            self.figure.savefig(file, format="svg", metadata={"Date": None}, bbox_inches=None)
        self.figure.set_figwidth(width)
        return "data:image/svg+xml;base64," + base64.b64encode(file.getvalue()).decode()


@dataclass
class Table:
    """`columns` gives each heading its format, "" for the usual one. If `folded`, it opens from those words."""

    columns: dict[str, str]
    rows: Sequence[Sequence[Any]]
    folded: str = ""
    kind: ClassVar[str] = "table"

    @property
    def numeric(self) -> list[bool]:
        return [any(isinstance(row[at], Real) for row in self.rows) for at in range(len(self.columns))]

    @property
    def cells(self) -> list[list[str]]:
        return [
            [
                format(value, style) if style and isinstance(value, Real) and value == value else shown(value)
                for value, style in zip(row, self.columns.values(), strict=True)
            ]
            for row in self.rows
        ]


@dataclass
class Bullets:
    lines: Sequence[str]
    kind: ClassVar[str] = "bullets"


@dataclass
class Section:
    title: str
    text: str
    parts: Sequence[Chart | Table | Bullets] = ()


@dataclass
class Page:
    """Sections may come from a generator, so that a notebook computes only those that it shows."""

    title: str
    verdict: str
    facts: Sequence[Fact] = ()
    sections: Iterable[Section] = ()
    cautions: Sequence[str] = ()


def render(page: Page, *, whole: bool) -> str:
    """A whole document, or a fragment whose styles touch nothing around it. All text is escaped here."""
    templates = Environment(
        loader=PackageLoader("metapick.report"),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
    )
    template = templates.get_template("document.html" if whole else "fragment.html")
    return template.render(page=page, version=__version__)


def shown(value: Any, digits: int = 4) -> str:
    """A number to so many significant digits, with an exponent only if it is tiny or huge; else plain text."""
    if not isinstance(value, Real):
        return str(value)
    if isinstance(value, Integral):
        return f"{value:,}"
    if not math.isfinite(number := float(value)):
        return "–"
    if not 1e-4 <= abs(number) < 1e12:
        return f"{number:.{digits}g}"
    return f"{number:,.{max(0, digits - 1 - math.floor(math.log10(abs(number))))}f}"


def shortened(text: Any, most: int = 60) -> str:
    """One printable line of at most so many cells, cut in the middle: long names often differ at the end."""
    line = " ".join("".join(letter if letter.isprintable() else " " for letter in str(text)).split())
    if cell_len(line) <= most:
        return line
    start, end = set_cell_size(line, most - most // 3 - 1), set_cell_size(line[::-1], most // 3)[::-1]
    return f"{start.rstrip()}…{end.lstrip()}"


def quoted(name: Any) -> str:
    return f"“{shortened(name)}”"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'s' * (count != 1)}"


def joined(items: Iterable[str]) -> str:
    *others, last = items
    return f"{', '.join(others)} and {last}" if others else last


def metric_words(name: str) -> str:
    return _ACRONYMS.get(name) or name.replace("_", " ")
