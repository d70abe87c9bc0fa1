"""Which page belongs to which object."""

import sys
from dataclasses import replace
from itertools import islice
from typing import Any

from metapick.errors import InputError
from metapick.report.page import Page


def page_of(subject: Any, X: Any = None) -> Page:
    if _is(subject, "search.estimators", "AutoEstimator"):
        from metapick.report.table_page import table_page

        return table_page(subject, X)
    if _is(subject, "stream.results", "Backtest"):
        from metapick.report.stream_page import backtest_page

        return backtest_page(subject)
    if _is(subject, "ranking.evaluation", "Evaluation"):
        from metapick.report.ranking_page import evaluation_page

        return evaluation_page(subject)
    raise InputError(
        "A report needs a fitted AutoClassifier or AutoRegressor, or what backtest or evaluate returns, "
        f"not {type(subject).__name__}."
    )


def summary_of(subject: Any) -> Page:
    """A page cut down to its first section; an estimator without results says what it is."""
    if _is(subject, "stream.estimators", "StreamEstimator") and hasattr(subject, "router_"):
        from metapick.report.stream_page import status_page

        return status_page(subject)
    if hasattr(subject, "get_params") and not hasattr(subject, "model_"):
        return Page(repr(subject), "It has seen no rows yet.")
    page = page_of(subject)
    return replace(page, sections=islice(page.sections, 1))


def _is(subject: Any, module: str, name: str) -> bool:
    """Like `isinstance`, but a table's report does not pay for importing the streams."""
    return isinstance(subject, getattr(sys.modules.get(f"metapick.{module}"), name, ()))
