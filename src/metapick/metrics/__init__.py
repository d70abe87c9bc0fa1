"""Scores of predictions. A metric knows its direction, and which built-in metric is most like it."""

from collections.abc import Callable

from metapick.errors import InputError, listing
from metapick.metrics.built_in import METRICS, SMALLEST_PROBABILITY
from metapick.metrics.core import Metric, Truth, decisions
from metapick.metrics.custom import about_positive, from_callable, from_scorer, oriented

__all__ = ["METRICS", "SMALLEST_PROBABILITY", "Metric", "Truth", "decisions", "oriented", "resolve_metric"]


def resolve_metric(metric: str | Callable[..., float] | None, task: str) -> Metric:
    """A built-in name, a scikit-learn scorer or its name, or a function of the truth and predictions."""
    built_in = METRICS[task]
    if metric is None:
        return next(iter(built_in.values()))
    if isinstance(metric, str):
        name = metric.strip().lower()
        return built_in.get(name) or about_positive(from_scorer(name, _named_scorer(name, task), task))
    if not callable(metric):
        raise InputError(f"metric must be a name or a function, not {metric!r}.")
    return from_callable(metric, task)


def _named_scorer(name: str, task: str) -> Callable[..., float]:
    from sklearn.metrics import get_scorer, get_scorer_names

    for other, metrics in METRICS.items():
        if name in metrics:
            raise InputError(f"{name} is a metric for {other}; for {task}, use {listing(METRICS[task])}.")
    if name not in get_scorer_names():
        raise InputError(
            f"Unknown metric {name!r}. For {task}, use {listing(METRICS[task])} or a scikit-learn scorer name."
        )
    return get_scorer(name)
