"""Leave-one-out evaluation of rankers on a table of results."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from metapick.errors import InputError, listing
from metapick.ranking.bound import best_order
from metapick.ranking.curves import Curve, Interval, curve_of, replay
from metapick.ranking.rankers import RANKERS, make_ranker
from metapick.ranking.results import DEFAULT_POWER, Results
from metapick.ranking.table import results_of

ORACLE = "oracle"
DEFAULT_METHODS = ("ar", "ar-star", "adaptive")
_DEFAULT_SPAN = 1000


@dataclass(frozen=True)
class Evaluation:
    """Each method's loss-time curve on each dataset, with losses in percentage points."""

    datasets: tuple[str, ...]
    interval: Interval
    curves: dict[str, list[Curve]]

    def mil_by_dataset(self) -> pd.DataFrame:
        """Mean interval losses: a row per dataset and a column per method."""
        mils = {name: [curve.mil(self.interval) for curve in curves] for name, curves in self.curves.items()}
        return pd.DataFrame(mils, index=pd.Index(self.datasets, name="dataset"))

    def mil(self) -> dict[str, float]:
        return {str(method): float(mil) for method, mil in self.mil_by_dataset().mean().items()}

    def loss_at(self, method: str, seconds: np.ndarray) -> np.ndarray:
        """The loss at these times, a row per dataset."""
        return np.array([curve.at(seconds) for curve in self.curves[method]])

    def loss_after(self, method: str, tests: np.ndarray) -> np.ndarray:
        """The loss after these numbers of tests (Top-N), a row per dataset."""
        return np.array([curve.after(tests) for curve in self.curves[method]])

    def curve_table(self, points: int) -> pd.DataFrame:
        """Each method's mean loss and its quartiles, at evenly spaced times of the interval."""
        seconds, tables = self.interval.grid(points), []
        for method in self.curves:
            losses = self.loss_at(method, seconds)
            low, median, high = np.quantile(losses, [0.25, 0.5, 0.75], axis=0)
            summary = {"mean": losses.mean(axis=0), "q1": low, "median": median, "q3": high}
            tables.append(pd.DataFrame({"method": method, "seconds": seconds, **summary}))
        return pd.concat(tables, ignore_index=True)

    def _repr_html_(self) -> str:
        from metapick.report import notebook_html

        return notebook_html(self)


def evaluate(
    results: Results | pd.DataFrame,
    methods: Sequence[str] = DEFAULT_METHODS,
    *,
    t_min: float | None = None,
    t_max: float | None = None,
    log_time: bool = True,
    baseline: float | None = None,
    power: float = DEFAULT_POWER,
    by_family: bool = False,
    portfolios: Mapping[str, Sequence[str]] | None = None,
    offline_share: float = 0.0,
    seed: int = 0,
) -> Evaluation:
    """Replay each method on each dataset, with the other datasets (or families) as its experience.

    The interval is by default the three decades that end at the median dataset's total time. `baseline`
    is the score in hand before any test, by default the dataset's worst. With several `portfolios` of
    workflows each method runs on each, as "method, portfolio"; loss is always against the whole table's
    best. `offline_share` of the time that the experience took is charged before the first test.
    The method "oracle" knows the answers, and bounds the others.
    """
    results = _scored(results_of(results) if isinstance(results, pd.DataFrame) else results)
    _check(results, methods, baseline, offline_share)
    interval = _interval(results, t_min, t_max, log_time)
    best = np.nanmax(results.scores, axis=1)
    start = np.nanmin(results.scores, axis=1) if baseline is None else np.minimum(baseline, best)
    points = 100 if results.perfect_score == 1 else 1
    curves: dict[str, list[Curve]] = {}
    for suffix, offered in _portfolios(results, portfolios).items():
        offered.ranks(0.0), offered.ranks(power)  # Ranked once here, and inherited by each fold.
        for row, experience in _folds(offered, by_family):
            scores, seconds = offered.scores[row], offered.seconds[row]
            cost = offline_share * np.nansum(experience.seconds) if offline_share else 0.0
            for method in dict.fromkeys(methods):
                if method == ORACLE:
                    tested = best_order(scores, seconds, start[row], interval)
                else:
                    own_seed, features = seed * len(best) + row, results.features_of(row)
                    ranker = make_ranker(method, experience, power=power, seed=own_seed, features=features)
                    tested = replay(ranker, scores, seconds)
                delay = 0.0 if method in (ORACLE, "random") else cost
                curve = curve_of(
                    points * scores[tested], seconds[tested], points * best[row], points * start[row], delay
                )
                curves.setdefault(method + suffix, []).append(curve)
    return Evaluation(results.datasets, interval, curves)


def _scored(results: Results) -> Results:
    """Leave out datasets on which every trial failed: they have no best score to measure from."""
    return results.on_datasets(np.flatnonzero(np.isfinite(results.scores).any(axis=1)))


def _check(results: Results, methods: Sequence[str], baseline: float | None, offline_share: float) -> None:
    unknown = [method for method in methods if method not in (*RANKERS, ORACLE)]
    if unknown:
        raise InputError(f"There is no method {listing(unknown)}. Choose from {listing([*RANKERS, ORACLE])}.")
    if len(results.datasets) < 2:
        raise InputError(
            f"Leave-one-out needs scores on two datasets or more; found {len(results.datasets)}."
        )
    if baseline is not None and not 0 <= baseline < np.nanmax(results.scores):
        raise InputError(
            f"The baseline {baseline:g} must be a score from 0 to below {np.nanmax(results.scores):g}, "
            "the best in the results. Losses count as 1 - loss / the constant model's loss."
        )
    if not 0 <= offline_share <= 1:
        raise InputError(f"The off-line share must lie between 0 and 1; got {offline_share:g}.")


def _interval(results: Results, t_min: float | None, t_max: float | None, log: bool) -> Interval:
    if t_max is None:
        t_max = t_min * _DEFAULT_SPAN if t_min else float(np.median(np.nansum(results.seconds, axis=1)))
    return Interval(t_max / _DEFAULT_SPAN if t_min is None else t_min, t_max, log)


def _portfolios(results: Results, portfolios: Mapping[str, Sequence[str]] | None) -> dict[str, Results]:
    """The results that each portfolio may use, by the suffix of its methods' names."""
    if not portfolios:
        return {"": results}
    offered = {}
    for name, workflows in portfolios.items():
        unknown = sorted(set(workflows) - set(results.workflows))
        if unknown or not len(workflows):
            raise InputError(
                f"The results lack {listing(unknown) or 'every workflow'} of portfolio {name!r}."
            )
        offered[f", {name}" if len(portfolios) > 1 else ""] = results.on_workflows(sorted(set(workflows)))
    return offered


def _folds(results: Results, by_family: bool) -> Iterator[tuple[int, Results]]:
    groups = np.array(results.families if by_family else results.datasets)
    if (groups == groups[0]).all():
        raise InputError(f"Every dataset is of the family {results.families[0]!r}, so none can be left out.")
    for row, group in enumerate(groups):
        yield row, results.on_datasets(np.flatnonzero(groups != group))
