"""Moments at which a replayed stream changed, found afterwards from its blocks."""

from collections.abc import Iterator
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from metapick.report.page import shown

if TYPE_CHECKING:
    from metapick.stream.results import Backtest

# In blocks: how long a jump must last, tried in turn, and how long a new leader must.
_SPANS, _REIGN = (8, 3), 14
_DEVIATIONS = 4.0
_LEAST_ERROR_RATIO = 1.5
_LEAST_LEAD = 0.1

Event = tuple[int, str, str]


def find_changes(result: Backtest) -> pd.DataFrame:
    """A line per change: `at` (rows replayed before it), `row` (its position in X), `key`, `kind`, `what`.

    The kinds are "error", "level" (of a numeric target) and "leader". Each key's blocks are read apart.
    """
    blocks, places, found = result.blocks, np.argsort(result.order), []
    classifies, scored = result.stream.router_.target.n_classes > 0, blocks["scored"].to_numpy()
    keys, replayed = result.keys[blocks.index], result.order[result.scored[result.order]]
    for key in np.unique(keys[scored]):
        own = (keys == key) & scored
        starts = blocks.index[own]
        events = [*_error_jumps(blocks["error"][own], classifies), *_new_leaders(result.weights[own])]
        if not classifies:
            rows = replayed[result.keys[replayed] == key]
            block_of = np.searchsorted(places[starts], places[rows], side="right") - 1
            levels = pd.Series(true_values(result, rows)).groupby(block_of).mean()
            events += _level_jumps(levels.reindex(range(len(starts))))
        name = blocks["key"][own].iloc[0] if "key" in blocks else None
        found += [(places[starts[at]], starts[at], name, kind, what) for at, kind, what in events]
    frame = pd.DataFrame(found, columns=["at", "row", "key", "kind", "what"])
    return frame.sort_values("at", kind="stable", ignore_index=True)


def true_values(result: Backtest, rows: np.ndarray) -> np.ndarray:
    """The numbers or class codes of these scored rows."""
    return result.stream.router_.target.encode(result.labels[rows]) if len(rows) else np.zeros(0)


def jumps(series: pd.Series, least: float = 0.0) -> dict[int, int]:
    """Where the mean of a span differs from that of the two spans before by far more than is usual here.

    Gives each such position with its span. What is usual comes from the series itself, so a series that
    wanders needs a larger jump. The gap must also exceed `least`, and not rest on one odd value.
    """
    values, found = series.ffill().bfill().to_numpy(float), dict[int, int]()
    for span in (span for span in _SPANS if len(values) >= 6 * span):
        before, after = np.split(sliding_window_view(values, 3 * span), [2 * span], axis=1)
        gaps = after.mean(axis=1) - before.mean(axis=1)
        firm = (np.median(after, axis=1) - np.median(before, axis=1)) * gaps > gaps**2 / 2
        # Two robust estimates of the gaps' deviation; the second is steadier, but blind to wandering.
        usual = 1.48 * max(np.median(np.abs(gaps)), np.median(np.abs(np.diff(values))) * (0.75 / span) ** 0.5)
        bar = max(_DEVIATIONS * usual, least, 1e-9 * np.abs(values).max())
        for at in np.argsort(-np.abs(gaps))[: np.count_nonzero(np.abs(gaps) > bar)]:
            if firm[at] and all(
                abs(at + 2 * span - other) >= 2 * max(span, its) for other, its in found.items()
            ):
                found[int(at) + 2 * span] = span
    return dict(sorted(found.items()))


def _told(what: str, series: pd.Series, at: int, span: int, power: float = 1.0) -> str:
    before, after = (
        series.iloc[part].mean() ** power for part in (slice(at - 2 * span, at), slice(at, at + span))
    )
    return f"{what} {'rose' if after > before else 'fell'} from {shown(before, 3)} to {shown(after, 3)}."


def _error_jumps(errors: pd.Series, classifies: bool) -> Iterator[Event]:
    what, power = ("The error rate", 1.0) if classifies else ("The RMSE", 0.5)
    # The floor keeps flawless blocks, which classifiers often have, from dominating the logarithms.
    floor = errors.mean() * (1.0 if classifies else 0.1)
    if floor > 0:
        for at, span in jumps(np.log(errors + floor), np.log(_LEAST_ERROR_RATIO)).items():
            yield at, "error", _told(what, errors, at, span, power)


def _level_jumps(means: pd.Series) -> Iterator[Event]:
    for at, span in jumps(means, means.std()).items():
        yield at, "level", _told("The target's level", means, at, span)


def _new_leaders(weights: pd.DataFrame) -> Iterator[Event]:
    if len(weights) < 2 * _REIGN:
        return
    names, reigns = weights.columns, sliding_window_view(weights.to_numpy(), _REIGN, axis=0)
    heaviest = reigns.mean(axis=2).argmax(axis=1)
    leader = heaviest[0]
    for at, rival in enumerate(heaviest):
        leads = reigns[at, rival] - reigns[at, leader]
        if leads.min() > 0 and leads.mean() > _LEAST_LEAD:
            yield at, "leader", f"The most weight passed from {names[leader]} to {names[rival]}."
            leader = rival
