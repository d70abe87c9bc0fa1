"""The paper's sections 5 and 6, and the questions that it left open, as jobs that return plain data."""

import math
import time
from collections.abc import Callable, Iterator
from functools import partial
from itertools import product
from pathlib import Path
from typing import Any, NamedTuple

from benchmarks.stream_data import Stream
from metapick import backtest
from metapick.stream.results import Backtest
from studies.stream_characterization.base_level import estimator_for, replay


class Setup(NamedTuple):
    """The paper's Tables 2 and 3, the blocks of its grid, and the pair of its Figure 4."""

    problem: str
    refit_every: int
    meta_window: int
    blocks: tuple[int, int]
    pair: tuple[str, str]


PAPER = {
    "travel_time_lga_atl": Setup("TTP", 1, 300, (10, 20), ("LR", "PPR")),
    "edp": Setup("EDP", 336, 300, (12, 24), ("RF", "SVM")),
    "airline_lga_ord": Setup("Airline", 1, 100, (10, 20), ("PPR", "CART")),
}
META_WINDOWS = (100, 200, 300)
_GRID_BLOCKS, _WEIGHT_WINDOWS = 75, 8


def _metastream(learner: str, morphology: str, every: int) -> dict[str, Any]:
    return {
        "selector": "metastream",
        "meta_features": "paper",
        "meta_learner": learner,
        "morphology": morphology,
        "meta_refit_every": every,
    }


# A forest of 500 trees for each block and pair would add about two core-hours.
METHODS = {
    "Default": {"selector": "default"},
    "RF MDInd": _metastream("rf", "MDInd", 5),
    "RF MDIndDep": _metastream("rf", "MDIndDep", 5),
    "SVM MDInd": _metastream("svm", "MDInd", 1),
    "SVM MDIndDep": _metastream("svm", "MDIndDep", 1),
    "SVM MDIndDep, every fifth block": _metastream("svm", "MDIndDep", 5),
}
FEATURE_SETS = {
    "paper": ["paper"],
    **{
        f"paper + {group}": ["paper", group]
        for group in ("shift", "second_order", "meta_level", "complexity", "predictions")
    },
    "all": ["all"],
    "predictions": ["predictions"],
    "predictions + shift": ["predictions", "shift"],
    "target + meta_level": ["target", "meta_level"],
}
BASELINES = {"Default": {"selector": "default"}, "blast": {"selector": "blast"}}
ADVICE = {
    "none": [],
    **{name: FEATURE_SETS[name] for name in ("predictions + shift", "paper", "all")},
}


class Job(NamedTuple):
    experiment: str
    variant: str
    refit_every: int | None
    """That of the recording which it replays, if any."""
    run: Callable[[Stream, Path], dict[str, Any]]


def _error(score: float, stream: Stream) -> float:
    return score if stream.task == "regression" else 1 - score


def _outcome(result: Backtest, stream: Stream) -> dict[str, Any]:
    return {
        "task": stream.task,
        "blocks": int(result.blocks["scored"].sum()),
        "error": _error(result.scores.get("nmse", result.scores.get("accuracy")), stream),
        "best_fixed": _error(result.best_fixed[1], stream),
        "oracle": _error(result.oracle, stream),
    }


def _first_scored(stream: Stream, meta_window: int, block: int) -> int:
    """The first row of a block at which the window and then the meta-window have filled."""
    return (math.ceil(stream.window / block) + meta_window) * block


def _selection(stream: Stream, path: Path, **settings: Any) -> dict[str, Any]:
    result = replay(stream, path, **settings)
    found = _outcome(result, stream) | {"kappa": result.kappa.to_dict()}
    if settings.get("meta_features") == ["all"]:
        found["importance"] = result.importance()["importance"].head(30).to_dict()
    return found


def _grid_cell(stream: Stream, path: Path, meta_window: int, block: int) -> dict[str, Any]:
    """Every cell is scored on the same rows: the first that the largest cell can score."""
    longest = max(PAPER[stream.name].blocks)
    first, warm_up = (
        _first_scored(stream, max(META_WINDOWS), longest),
        _first_scored(stream, meta_window, block),
    )
    rows = slice(first - warm_up, first + _GRID_BLOCKS * longest)
    run = partial(replay, stream, path, warm_up, rows, meta_window=meta_window, block=block)
    methods = {"MetaStream": _metastream("small_rf", "MDInd", 10), "Default": METHODS["Default"]}
    return {name: run(**settings).kappa.mean() for name, settings in methods.items()}


def _weights(stream: Stream, path: Path) -> dict[str, Any]:
    """The weight of the independent meta-features in the forests of meta-windows spread over the stream."""
    setup, found = PAPER[stream.name], {"ends": [], "weight": [], "share": []}
    warm_up, length = (_first_scored(stream, blocks, stream.block) for blocks in (0, setup.meta_window))
    spare_blocks = (len(stream.y) - length) // stream.block
    for at in range(_WEIGHT_WINDOWS):
        start = at * spare_blocks // (_WEIGHT_WINDOWS - 1) * stream.block
        result = replay(
            stream, path, warm_up, slice(start, start + length), selector="mean", meta_features="paper"
        )
        ranked = result.importance(setup.pair)
        found["ends"].append(start + length)
        found["weight"].append(ranked.attrs["independent_share"])
        found["share"].append(1 - ranked["dependent"].mean())
    return found


def _blend(stream: Stream, _: Path, meta_features: list[str]) -> dict[str, Any]:
    began, estimator = time.process_time(), estimator_for(stream, meta_features=meta_features)
    result = backtest(estimator, stream.X, stream.y, stream.horizon)
    return _outcome(result, stream) | {"rows_per_second": len(stream.y) / (time.process_time() - began)}


def jobs_of(stream: Stream) -> Iterator[Job]:
    if setup := PAPER.get(stream.name):
        sizes = {
            "warm_up": _first_scored(stream, setup.meta_window, stream.block),
            "meta_window": setup.meta_window,
        }
        for name, settings in METHODS.items():
            yield Job("paper", name, setup.refit_every, partial(_selection, **sizes, **settings))
        for meta_window, block in product(META_WINDOWS, setup.blocks):
            cell = partial(_grid_cell, meta_window=meta_window, block=block)
            yield Job("grid", f"{meta_window}, {block}", setup.refit_every, cell)
        yield Job("weights", "/".join(setup.pair), setup.refit_every, _weights)
    # Only independent meta-features have the same names on every stream.
    with_features = {
        name: {"selector": "metastream", "morphology": "MDInd", "meta_features": groups}
        for name, groups in FEATURE_SETS.items()
    }
    for name, settings in (BASELINES | with_features).items():
        yield Job("features", name, stream.block, partial(_selection, **settings))
    for name, groups in ADVICE.items():
        yield Job("advice", name, None, partial(_blend, meta_features=groups))
    yield Job("pool", "paper", stream.block, partial(_selection, selector="blend"))
