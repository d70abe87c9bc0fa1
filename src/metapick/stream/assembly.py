"""From an estimator's parameters to a stream that has seen no row."""

import copy
from collections import Counter
from dataclasses import replace
from typing import Any

import numpy as np
from sklearn.base import is_classifier, is_regressor

from metapick.data.archive import Foreign
from metapick.data.batch import Batch
from metapick.data.growing import with_classes
from metapick.data.leaks import refuse_namesake
from metapick.data.target import Target
from metapick.errors import InputError
from metapick.stream.blend import Blend
from metapick.stream.engine import Engine
from metapick.stream.history import History
from metapick.stream.meta_learning import META_LEARNERS, META_TARGETS, MetaModel
from metapick.stream.metadata import MetaData
from metapick.stream.pool import Pool
from metapick.stream.router import Router
from metapick.stream.selectors import Blast, Majority, Mean, MetaStream, MLpol, Selector
from metapick.stream.settings import Settings, one_of, whole_number
from metapick.stream.sizes import USUAL_BLOCK, USUAL_WINDOW, Pace, dates_in, needs_dates, seconds_of
from metapick.stream.uncertainty import Calibration, Intervals

_SIZES = {"window": USUAL_WINDOW, "block": USUAL_BLOCK, "refit_every": USUAL_BLOCK}
_ROWS_FOR_PACE = 100
SELECTORS = ("blend", "metastream", "default", "blast", "mean", "mlpol")
# What told the winners apart best in the study. No set lowered the error of `blend`, so that one has none.
TELLING_FEATURES = ["predictions", "shift"]


def assemble(given: dict[str, Any], classifies: bool) -> Router:
    target, state = Target("regression"), given["random_state"]
    if classifies:
        classes = [] if given["classes"] is None else given["classes"]
        target = with_classes(Target("classification", np.zeros(0, object)), classes)
    if state is None or isinstance(state, np.random.RandomState | np.random.Generator):
        state = int.from_bytes((state or np.random.default_rng()).bytes(4))
    settings = _settings(given, classifies, whole_number("random_state", state, 0) % 2**31, None)
    return Router(_engine(given, settings), None if given["by"] is None else str(given["by"]), target)


def prepare(router: Router, given: dict[str, Any], batch: Batch, y: Any) -> None:
    """Decide the kinds of columns and the sizes from a whole table, before it is replayed."""
    if batch.names and getattr(y, "name", None) in batch.names:
        refuse_namesake(y, batch.arrays[batch.names.index(y.name)])
    router.encoder.declare(router.keyed(batch))
    if router.blank.settings.provisional:
        settle_sizes(router, given, batch, whole=True)


def settle_sizes(router: Router, given: dict[str, Any], batch: Batch, *, whole: bool) -> None:
    """Turn durations into rows, from the times of the busiest key's rows so far and those in `batch`.

    Unless `batch` is the `whole` of the data, stand-ins serve until enough rows have come to tell.
    """
    old = router.blank.settings
    twin = replace(router, encoder=copy.deepcopy(router.encoder))
    X, keys = twin.encode(batch)
    if (times := dates_in(X, twin.encoder, old.time)) is None:
        raise needs_dates(next(name for name in _SIZES if seconds_of(name, given[name]) is not None))
    key = Counter(keys.tolist()).most_common(1)[0][0]
    seen = (
        dates_in(router.engines[key].history.X, router.encoder, old.time) if key in router.engines else None
    )
    pace = Pace(np.concatenate([[] if seen is None else seen, times[keys == key]]))
    if not pace.is_known or not (whole or len(pace.times) >= _ROWS_FOR_PACE):
        return
    router.blank = _engine(given, _settings(given, old.classifies, old.seed, pace))
    for engine in router.engines.values():
        engine.end_block()
        engine.pool, engine.selector = copy.deepcopy((router.blank.pool, router.blank.selector))
        if len(engine.history.labelled):
            engine.pool.learn(engine.history, router.encoder, engine.history.labelled)


def _settings(given: dict[str, Any], classifies: bool, seed: int, pace: Pace | None) -> Settings:
    sizes = {name: given[name] for name in _SIZES}
    if sizes["refit_every"] is None:
        sizes["refit_every"] = sizes["block"]
    durations = {name: seconds for name in _SIZES if (seconds := seconds_of(name, sizes[name])) is not None}
    for name, seconds in durations.items():
        if not seconds:
            raise InputError(f"{name} must be longer than 0, not {sizes[name]!r}.")
        sizes[name] = pace.rows_in(seconds) if pace else _SIZES[name]
    sizes |= {name: given[name] for name in ("meta_window", "max_waiting")}
    return Settings(
        classifies=classifies,
        time=None if given["time"] is None else str(given["time"]),
        seed=seed,
        provisional=bool(durations) and pace is None,
        **{name: whole_number(name, size) for name, size in sizes.items()},
    )


def _engine(given: dict[str, Any], settings: Settings) -> Engine:
    pool = Pool.of(given["pool"], settings)
    selector = _selector(given, settings, pool.names)
    features = given["meta_features"]
    if features is None:
        features = TELLING_FEATURES if given["selector"] == "metastream" else []
    dependent = one_of("morphology", given["morphology"], ("MDIndDep", "MDInd")) == "MDIndDep"
    bins = whole_number("histogram_bins", given["histogram_bins"], 0)
    metadata = MetaData.of(pool.names, features, dependent, bins, settings.meta_window)
    uncertainty = Calibration() if settings.classifies else Intervals(_coverage(given["coverage"]))
    return Engine(History.empty(len(pool.names), settings.classifies), pool, metadata, selector, uncertainty)


def _coverage(share: Any) -> float:
    if not isinstance(share, float | np.floating) or not 0 < share < 1:
        raise InputError(f"coverage must lie between 0 and 1, such as 0.9, not {share!r}.")
    return float(share)


def _selector(given: dict[str, Any], settings: Settings, learners: list[str]) -> Selector:
    name, model = given["selector"], _meta_model(given, settings)
    if isinstance(name, Selector):
        return copy.deepcopy(name)
    selectors = {
        "blend": Blend.of(model, learners, settings.window),
        "metastream": MetaStream(model),
        "default": Majority(),
        "blast": Blast(max(settings.window // settings.block, 1)),
        "mean": Mean(),
        "mlpol": MLpol(np.zeros(len(learners)), np.zeros(len(learners))),
    }
    return selectors[one_of("selector", name, SELECTORS)]


def _meta_model(given: dict[str, Any], settings: Settings) -> MetaModel:
    advises = given["selector"] == "blend"
    target = one_of("meta_target", given["meta_target"] or ("best" if advises else "pairs"), META_TARGETS)
    every, learner = given["meta_refit_every"], given["meta_learner"]
    if every is None:
        every = max(settings.meta_window // (2 if advises else 10), 1)
    if not hasattr(learner, "fit"):
        one_of("meta_learner", learner, META_LEARNERS)
    elif hasattr(learner, "__sklearn_tags__"):
        needs_classes = target in ("pairs", "best")
        if is_regressor(learner) if needs_classes else is_classifier(learner):
            kind = "classifier" if needs_classes else "regressor"
            raise InputError(f"With meta_target={target!r}, meta_learner must be a {kind}.")
    recipe = learner if isinstance(learner, str) else Foreign(learner)
    return MetaModel(recipe, target, whole_number("meta_refit_every", every), settings.seed)
