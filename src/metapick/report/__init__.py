"""Plots and pages. Matplotlib and Jinja load on first use."""

import os
from typing import Any

__all__ = ["notebook_html", "write_report"]


def write_report(subject: Any, path: str | os.PathLike[str], X: Any = None) -> None:
    """Write one HTML file that needs no network, about a table estimator, a backtest or an evaluation.

    For a table, column importance is measured on rows of `X`, or else on training rows that the model keeps.
    """
    from metapick.data.atomic import atomic_write
    from metapick.report.page import render
    from metapick.report.subjects import page_of

    html = render(page_of(subject, X), whole=True)
    with atomic_write(path) as file:
        file.write(html.encode(errors="replace"))


def notebook_html(subject: Any) -> str:
    """The start of the report as a fragment, for `_repr_html_`. It takes any estimator, fitted or not."""
    from metapick.report.page import render
    from metapick.report.subjects import summary_of

    return render(summary_of(subject), whole=False)
