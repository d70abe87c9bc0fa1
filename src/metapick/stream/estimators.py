"""Estimators for rows that arrive in order, with labels that come later."""

import warnings
from collections import Counter
from collections.abc import Mapping
from dataclasses import replace
from importlib.util import find_spec
from typing import Any, ClassVar, Self

import cloudpickle
import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin

from metapick.data.atomic import PathLike
from metapick.data.batch import Batch
from metapick.data.growing import with_classes
from metapick.errors import InputError, MetapickWarning
from metapick.estimator import Estimator
from metapick.stream.assembly import assemble, prepare, settle_sizes
from metapick.stream.router import Router
from metapick.stream.sizes import USUAL_BLOCK, USUAL_WINDOW, time_order
from metapick.stream.waiting import as_ids


class StreamEstimator(Estimator):
    """Keeps choosing among learners while a stream drifts. docs/streams.md has the whole manual.

    Parameters
    ----------
    window : labelled rows that batch learners train on. The built-in learners scale their memories to it.
    block : rows between two choices; each block is one meta-example.
    refit_every : labelled rows between two refits of a batch learner; by default `block`.
        These three also take a duration such as "14d", if there is a column of dates.
    meta_window : labelled meta-examples that the meta-learner trains on.
    selector : "blend", "metastream", "default", "blast", "mean", "mlpol", or a `Selector`.
    pool : "default", "paper", or a list or dict of built-in names and scikit-learn or River models.
    meta_features : group names and functions of a window; by default none, unless for metastream.
    morphology : "MDIndDep" keeps the meta-features of single columns; "MDInd" only their summaries.
    histogram_bins : if above 0, those summaries include a histogram.
    meta_learner : "small_rf", the paper's "rf" or "svm", or a scikit-learn estimator.
    meta_target : "pairs", "best", "errors" or "ranking"; by default "best" for blend, else "pairs".
    meta_refit_every : labelled meta-examples between two refits of the meta-learner. The paper has 1.
    max_waiting : a row expires if it still has no label when so many later rows have come.
    time : the column that orders the rows; by default the first one of rising dates.
    by : a column whose every value is a stream of its own.
    classes : for a classifier, those known in advance. Others are added when they appear.
    coverage : for a regressor, the share of labels that its intervals should hold.
    random_state : the seed. With one, the same calls give the same answers.
    """

    _classifies: ClassVar[bool]
    _supervised = True  # River asks.

    def __init__(
        self,
        window: int | str = USUAL_WINDOW,
        block: int | str = USUAL_BLOCK,
        *,
        refit_every: int | str | None = None,
        meta_window: int = 300,
        selector: Any = "blend",
        pool: Any = "default",
        meta_features: Any = None,
        morphology: str = "MDIndDep",
        histogram_bins: int = 0,
        meta_learner: Any = "small_rf",
        meta_target: str | None = None,
        meta_refit_every: int | None = None,
        max_waiting: int = 10_000,
        time: str | None = None,
        by: str | None = None,
        classes: Any = None,
        coverage: float = 0.9,
        random_state: Any = None,
    ) -> None:
        self.window = window
        self.block = block
        self.refit_every = refit_every
        self.meta_window = meta_window
        self.selector = selector
        self.pool = pool
        self.meta_features = meta_features
        self.morphology = morphology
        self.histogram_bins = histogram_bins
        self.meta_learner = meta_learner
        self.meta_target = meta_target
        self.meta_refit_every = meta_refit_every
        self.max_waiting = max_waiting
        self.time = time
        self.by = by
        self.classes = classes
        self.coverage = coverage
        self.random_state = random_state

    def fit(self, X: Any, y: Any) -> Self:
        """Start afresh and replay past rows, a block at a time. Only as many as the memory holds are used."""
        batch, given = Batch.of(X), self.get_params(deep=False)
        router = assemble(given, self._classifies)
        labels = checked_labels(router, y, batch.size)
        if not batch.size:
            raise InputError("fit needs at least one row. A stream can also start without it.")
        prepare(router, given, batch, y)
        order = time_order(batch, router.encoder, router.blank.settings.time)
        batch, labels = batch[order], labels[order]
        router.target, settings = with_classes(router.target, labels), router.blank.settings
        first = max(batch.size - settings.memory, 0) if self.by is None else 0
        for start in range(first, batch.size, settings.block):
            rows = slice(start, start + settings.block)
            router.forecast(batch[rows])
            router.observe(list(router.waiting.tickets), labels[rows])
        for engine in router.engines.values():
            engine.end_block()
            engine.pool.catch_up(engine.history, router.encoder)
        self.router_ = replace(router, forecasts=0, blind=0, scored=0, loss=0.0)
        return self

    def forecast(self, X: Any, ids: Any = None) -> np.ndarray:
        """Predict the next rows, and keep them until their labels come."""
        return self._decode(self._forecast(Batch.of(X), ids))

    def observe(self, y: Any, ids: Any = None) -> Self:
        """Take labels: for the oldest waiting rows, or by id in any order. An error changes nothing."""
        labels, waiting = _as_labels(y), self._started().waiting
        serials = (
            waiting.oldest(len(labels)) if ids is None else waiting.find(as_ids(ids, len(labels), "labels"))
        )
        self.router_.observe(serials, labels)
        return self

    def predict(self, X: Any) -> np.ndarray:
        """What `forecast` would answer. Nothing is kept."""
        return self._decode(self._what_if(X))

    def partial_fit(self, X: Any, y: Any) -> Self:
        """Forecast the rows, then observe their labels. Other waiting rows go on waiting."""
        self._train(Batch.of(X), y, scored=True)
        return self

    def predict_one(self, x: Mapping[Any, Any]) -> Any:
        """River's name for a forecast of one row."""
        return self._decode(self._forecast(Batch.of_row(x))).tolist()[0]

    def learn_one(self, x: Mapping[Any, Any], y: Any) -> None:
        """Label the oldest waiting row that equals `x`; if there is none, train on the row unscored."""
        batch, router = Batch.of_row(x), self._started()
        if serials := router.oldest_equal(batch):
            router.observe(serials, _as_labels([y]))
        else:
            self._train(batch, [y], scored=False)

    def save(self, path: PathLike) -> None:
        """Write a checkpoint, atomically. From `metapick.load` it goes on exactly as this stream does."""
        from metapick.stream.checkpoint import save

        save(self, path)

    @property
    def learners_(self) -> list[str]:
        return list(self.router_.blank.pool.names)

    @property
    def status_(self) -> dict[str, Any]:
        """The sizes in rows, counts of rows, the error so far, and the learners' failures."""
        router, settings = self.router_, self.router_.blank.settings
        pools = [engine.pool for engine in router.engines.values()]
        return {
            "window": settings.window,
            "block": settings.block,
            "forecast": router.forecasts,
            "before_first_label": router.blind,
            "scored": router.scored,
            "waiting": len(router.waiting.tickets),
            "expired": router.waiting.expired,
            "error_rate" if self._classifies else "mse": router.loss / router.scored
            if router.scored
            else np.nan,
            "failures": dict(sum((Counter(pool.failures) for pool in pools), Counter())),
            "last_errors": {name: error for pool in pools for name, error in pool.last_errors.items()},
        }

    @property
    def _raw_memory_usage(self) -> int:
        """In bytes, for River's `show_memory`."""
        return len(cloudpickle.dumps(self))

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.requires_fit = False
        return tags

    def _started(self) -> Router:
        if "router_" not in vars(self):
            self.router_ = assemble(self.get_params(deep=False), self._classifies)
        return self.router_

    def _forecast(self, batch: Batch, ids: Any = None, *, scored: bool = True) -> np.ndarray:
        router = self._started()
        listed, expired = None if ids is None else as_ids(ids, batch.size, "rows"), router.waiting.expired
        if router.blank.settings.provisional and batch.size:
            settle_sizes(router, self.get_params(deep=False), batch, whole=False)
        said = router.forecast(batch, listed, scored=scored)
        if router.waiting.expired and not expired and ids is None:
            message = (
                f"Rows have expired: they had no label after {self.max_waiting:,} later rows. Labels without "
                "ids now go to later rows. Raise max_waiting if theirs are still to come."
            )
            warnings.warn(message, MetapickWarning, stacklevel=3)
        return said

    def _train(self, batch: Batch, y: Any, *, scored: bool) -> None:
        router = self._started()
        labels, first = checked_labels(router, y, batch.size), router.waiting.issued
        self._forecast(batch, scored=scored)
        router.observe(list(range(first, first + batch.size)), labels)

    def _what_if(self, X: Any) -> np.ndarray:
        return self._started().what_if(Batch.of(X))

    def _decode(self, said: np.ndarray) -> np.ndarray:
        return said[:, 0].copy()


def _as_labels(y: Any) -> np.ndarray:
    # As objects, or NumPy would turn the numbers and NaN among text into text.
    listed = isinstance(y, list | tuple) and any(isinstance(label, str) for label in y)
    return np.atleast_1d(np.asarray(y, dtype=object if listed else None))


def checked_labels(router: Router, y: Any, count: int, unused: np.ndarray | None = None) -> np.ndarray:
    """`y` as an array, once it is known to hold a usable label for each row that is not marked `unused`."""
    labels = _as_labels(y)
    if len(labels) != count:
        raise InputError(f"X has {count:,} rows, but y has {len(labels):,} labels.")
    used = labels if unused is None else labels[~unused]
    with_classes(router.target, used).encode(used)
    return labels.reshape(count)


class StreamRegressor(RegressorMixin, StreamEstimator):
    __doc__ = StreamEstimator.__doc__
    _classifies = False

    def forecast_interval(self, X: Any, ids: Any = None) -> np.ndarray:
        """Like `forecast`, but with three columns: the prediction, and its lower and upper bound."""
        return self._forecast(Batch.of(X), ids)

    def predict_interval(self, X: Any) -> np.ndarray:
        """What `forecast_interval` would answer. Nothing is kept."""
        return self._what_if(X)


class _NoLabelYet(dict[Any, Any]):
    """A classifier's answer before it knows any class. River leaves answers that equal `{}` out of scores."""

    def __hash__(self) -> int:  # type: ignore[override]
        return 0

    def __repr__(self) -> str:
        return "NO_LABEL_YET"


NO_LABEL_YET = _NoLabelYet()


class StreamClassifier(ClassifierMixin, StreamEstimator):
    __doc__ = StreamEstimator.__doc__
    _classifies = True

    @property
    def classes_(self) -> np.ndarray:
        """The classes so far, sorted. Probabilities come in this order."""
        return self._typed_classes()[self._sorted()]

    def forecast_proba(self, X: Any, ids: Any = None) -> np.ndarray:
        """Like `forecast`, but answer with a probability for each of `classes_`."""
        return self._forecast(Batch.of(X), ids)[:, self._sorted()]

    def predict_proba(self, X: Any) -> np.ndarray:
        """What `forecast_proba` would answer. Nothing is kept."""
        return self._what_if(X)[:, self._sorted()]

    def predict_one(self, x: Mapping[Any, Any]) -> Any:
        """River's name for a forecast of one row. Until a class is known, the answer is `NO_LABEL_YET`."""
        label = super().predict_one(x)
        return label if self.router_.target.n_classes else NO_LABEL_YET

    def predict_proba_one(self, x: Mapping[Any, Any]) -> dict[Any, float]:
        shares = self._forecast(Batch.of_row(x))[0]
        return dict(zip(self._typed_classes().tolist(), shares.tolist(), strict=False))

    def _typed_classes(self) -> np.ndarray:
        classes = self.router_.target.classes
        assert classes is not None
        kinds = set(map(type, classes))
        return np.array(classes.tolist()) if len(kinds) == 1 and kinds <= {bool, int, float} else classes

    def _sorted(self) -> np.ndarray:
        classes = self._typed_classes()
        try:
            return np.argsort(classes)
        except TypeError:  # Labels of several types
            return np.argsort(classes.astype(str))

    def _decode(self, said: np.ndarray) -> np.ndarray:
        classes = self._typed_classes()
        return classes[said.argmax(axis=1)] if len(classes) else np.full(len(said), np.nan, object)


if find_spec("river"):
    # River's metrics accept only its own kinds of model.
    from river import base

    base.Regressor.register(StreamRegressor)
    base.Classifier.register(StreamClassifier)
