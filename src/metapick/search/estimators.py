"""`AutoClassifier` and `AutoRegressor`: the search behind scikit-learn's interface."""

import warnings
from collections.abc import Callable, Iterable, Mapping
from dataclasses import replace
from numbers import Real
from typing import Any, ClassVar, Self

import numpy as np
import pandas as pd
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from metapick.data.archive import write_archive
from metapick.data.atomic import PathLike
from metapick.data.target import Target
from metapick.errors import MetapickWarning, SearchError, listing
from metapick.estimator import Estimator
from metapick.knowledge.base import Knowledge
from metapick.learners.workflow import Workflow
from metapick.ranking.results import DEFAULT_POWER
from metapick.search.ensemble import mixing_root
from metapick.search.explaining import contributions
from metapick.search.intervals import ErrorBands
from metapick.search.model import Member, TableModel
from metapick.search.novelty import far_rows
from metapick.search.plan import Plan
from metapick.search.preparing import prepare
from metapick.search.reference import Reference
from metapick.search.refitting import refit_members
from metapick.search.session import run_search
from metapick.trials.cluster import open_pool
from metapick.trials.cores import one_native_thread
from metapick.trials.folds import FoldRunner
from metapick.trials.problem import Problem
from metapick.trials.worker import Failure

KIND, FORMAT_VERSION = "table model", 1
_FACTS = ("validation_score_", "metric_", "best_workflow_", "n_rows_", "target_name_")
_EVIDENCE = ("estimate_", "validation_", "experience_", "findings_", "cautions_")


class AutoEstimator(Estimator):
    """Searches for a model of a table, in the order that earlier tables suggest.

    Parameters
    ----------
    time_budget : seconds for the whole of `fit`. By default 10, or no limit if `max_trials` is given.
    metric : a built-in name, a scikit-learn scorer or its name, or a function of truth and predictions.
        By default `log_loss` or `rmse`.
    n_jobs : worker processes, of one thread each. By default all the cores that this process may use.
    random_state : the seed. With `max_trials` and no budget, a search repeats exactly.
    max_trials : stop after this many workflows.
    cv : a number of folds, "time" for rows in time order, a splitter, or (train, validation) pairs.
        By default stratified folds, as many as the budget affords, that keep `groups` together.
    time_column : validate on later rows, by this column.
    include, exclude : learners, portfolios or workflow names with `*`, to narrow the catalogue.
    extra_workflows : by name, estimators or workflows to try first.
    ensemble : False keeps only the best single workflow.
    latency_ms : the most milliseconds that the model may take, on this machine, to answer one row.
    ranker, ranker_power : how the next workflow is chosen, and A3R's power for the rankers that use it.
    knowledge : the folder of a knowledge base to use beside the shipped one, or a `Knowledge` to use alone.
    journal : a folder that keeps each trial. A search with the same data and journal goes on from there.
    keep : columns to learn from although they look like identifiers.
    positive : of two classes, the one that `f1` is about.
    client : a Dask client or a scheduler's address, to run the trials there.
    progress : False hides the bar that a terminal shows.

    Attributes
    ----------
    leaderboard_ : a row per trial, best first: workflow, score, seconds, state, weight, and more.
    estimate_ : the score to expect on new rows (`score`), with a 90% interval (`low`, `high`).
    validation_score_ : the ensemble's out-of-fold score. The search chose by it, so it is flattered.
    metric_ : the name of the metric.
    best_workflow_ : the best single workflow.
    cautions_ : what to know first: no lead over a constant, a column that nearly gives the target, time order.
    notes_ : what was done to the data.
    """

    _task: ClassVar[str]

    def __init__(
        self,
        time_budget: float | None = None,
        *,
        metric: str | Callable[..., float] | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        max_trials: int | None = None,
        cv: Any = None,
        time_column: str | None = None,
        include: str | Iterable[str] | None = None,
        exclude: str | Iterable[str] | None = None,
        extra_workflows: Mapping[str, Any] | None = None,
        ensemble: bool = True,
        latency_ms: float | None = None,
        ranker: str = "adaptive",
        ranker_power: float = DEFAULT_POWER,
        knowledge: Knowledge | PathLike | None = None,
        journal: PathLike | None = None,
        keep: Iterable[str] | None = None,
        positive: Any = None,
        client: Any = None,
        progress: bool = True,
    ) -> None:
        self.time_budget = time_budget
        self.metric = metric
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.max_trials = max_trials
        self.cv = cv
        self.time_column = time_column
        self.include = include
        self.exclude = exclude
        self.extra_workflows = extra_workflows
        self.ensemble = ensemble
        self.latency_ms = latency_ms
        self.ranker = ranker
        self.ranker_power = ranker_power
        self.knowledge = knowledge
        self.journal = journal
        self.keep = keep
        self.positive = positive
        self.client = client
        self.progress = progress

    def fit(self, X: Any, y: Any, sample_weight: Any = None, groups: Any = None) -> Self:
        """Search. After Ctrl-C the estimator holds the best model so far, and the interrupt goes on."""
        plan = Plan.of(self, self._task)
        schema, problem = self._prepare(X, y, sample_weight, groups)
        reference = Reference.of(problem.X, schema)
        with one_native_thread():  # The cores are the workers'
            outcome = run_search(problem, schema, groups, plan)
        record, blend, best = outcome.record, outcome.blend, outcome.record.finished[0]
        validation = outcome.validation
        errors = None if problem.n_classes else ErrorBands.of(validation.y, validation.predictions)
        target, members, root = problem.target, outcome.members, mixing_root(problem.n_classes)
        self._adopt(TableModel(schema, target, members, blend.power, blend.tilt, errors, reference, root))
        self.estimate_, self.validation_, self.experience_ = outcome.estimate, validation, outcome.experience
        self.leaderboard_ = record.leaderboard(blend)
        self.validation_score_, self.metric_ = blend.score, record.metric.name
        self.best_workflow_, self.n_rows_ = best.workflow.with_settings(best.tuned), len(problem.y)
        self.target_name_ = str(y.name) if getattr(y, "name", None) else None
        self.findings_, self.cautions_ = record.findings, outcome.cautions
        if outcome.interrupted:
            raise KeyboardInterrupt
        return self

    def refit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Train the chosen workflows on these rows, with no search and no budget. Their weights stay."""
        check_is_fitted(self)
        schema, problem = self._prepare(X, y, sample_weight, None)
        earlier = self.model_
        with open_pool(FoldRunner(problem), self.n_jobs, self.client) as pool:
            outcomes = refit_members(earlier.members, pool)
        for member, outcome in zip(earlier.members, outcomes, strict=True):
            if isinstance(outcome, Failure):
                raise SearchError(f"{member.workflow.name} failed on the new rows: {outcome.message}")
        members = [outcome for outcome in outcomes if isinstance(outcome, Member)]
        tilt = earlier.tilt if self.validation_.is_about(problem.target) else None
        earlier = replace(earlier, schema=schema, reference=Reference.of(problem.X, schema))
        self._adopt(replace(earlier, target=problem.target, members=members, tilt=tilt))
        return self

    def predict(self, X: Any) -> np.ndarray:
        """Numbers, or labels as they came. For `f1` and `balanced_accuracy`, by the tuned decision rule."""
        check_is_fitted(self)
        return self.model_.decide(self.model_.respond(X, self.n_jobs))

    def contributions(self, X: Any, *, background: Any = None, samples: int | None = None) -> pd.DataFrame:
        """What each column adds to each row's prediction or probability; with `(base)`, a row sums to it."""
        check_is_fitted(self)
        return contributions(self.model_, X, background=background, samples=samples, n_jobs=self.n_jobs)

    def far_rows(self, X: Any) -> pd.DataFrame:
        """The cells of X that lie far from anything in training: their row, column, value, and why."""
        check_is_fitted(self)
        return far_rows(self.model_, X)

    def to_pipeline(self, workflow: str | None = None) -> Any:
        """An unfitted scikit-learn pipeline of the best single workflow, or of the one named."""
        from metapick.search.export import as_pipeline

        check_is_fitted(self)
        tuned = {
            each.name: each for each in [self.best_workflow_, *(m.workflow for m in self.model_.members)]
        }
        chosen = self.best_workflow_ if workflow is None else tuned.get(workflow) or Workflow.parse(workflow)
        return as_pipeline(chosen, self.model_.schema, self.model_.target, self.n_rows_)

    def save(self, path: PathLike) -> None:
        """Write the model atomically, for `metapick.load`. Settings that hold objects or paths are left out."""
        check_is_fitted(self)
        settings = {name: value for name, value in self.get_params(deep=False).items() if _is_plain(value)}
        state = {
            "settings": settings | dict.fromkeys(["journal", "knowledge", "client"]),
            "model": self.model_,
            "leaderboard": self.leaderboard_.to_dict("list"),
            "facts": {name: getattr(self, name) for name in _FACTS + _EVIDENCE},
        }
        write_archive(path, KIND, FORMAT_VERSION, state)

    def _prepare(self, X: Any, y: Any, sample_weight: Any, groups: Any) -> tuple[Any, Problem]:
        seed = int(check_random_state(self.random_state).randint(2**30))
        target = Target.infer(y, self._task, self.positive)
        schema, problem = prepare(X, y, target, sample_weight, groups, self.keep, seed)
        if target.classes is not None and len(rare := target.classes[np.bincount(problem.y) < 2]):
            warnings.warn(
                f"Only one row has the class {listing(rare.tolist())}, which is too few to learn or validate it.",
                MetapickWarning,
                stacklevel=3,
            )
        return schema, problem

    def _adopt(self, model: TableModel) -> None:
        self.model_, self.notes_, self.n_features_in_ = model, model.schema.notes, len(model.schema.columns)
        self.__dict__.pop("feature_names_in_", None)
        if model.schema.named:
            self.feature_names_in_ = np.array([column.name for column in model.schema.columns], dtype=object)
        if model.target.classes is not None:
            self.classes_ = model.target.classes

    def __getstate__(self) -> dict[str, Any]:
        """A Dask client holds connections, so it travels as its scheduler's address."""
        scheduler = getattr(self.client, "scheduler", None)
        return {**super().__getstate__(), "client": scheduler.address if scheduler else self.client}

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        # How far a search gets in a given time differs from run to run.
        tags.non_deterministic = bool(self.time_budget or self.latency_ms or not self.max_trials)
        return tags


class AutoClassifier(ClassifierMixin, AutoEstimator):
    __doc__ = AutoEstimator.__doc__
    _task = "classification"

    def predict_proba(self, X: Any) -> np.ndarray:
        """A calibrated probability for each of `classes_`."""
        check_is_fitted(self)
        return self.model_.respond(X, self.n_jobs)


class AutoRegressor(RegressorMixin, AutoEstimator):
    __doc__ = AutoEstimator.__doc__
    _task = "regression"

    def score(self, X: Any, y: Any, sample_weight: Any = None) -> float:
        """R², with `y` read as it is at fit."""
        check_is_fitted(self)
        return float(super().score(X, self.model_.target.encode(y), sample_weight))

    def predict_interval(self, X: Any, coverage: float = 0.9) -> np.ndarray:
        """A lower and an upper bound per row, between which about this share of true values lies."""
        predictions = self.predict(X)
        assert self.model_.errors is not None
        return self.model_.errors.around(predictions, coverage)


ESTIMATORS = {"classification": AutoClassifier, "regression": AutoRegressor}


def _is_plain(value: Any) -> bool:
    if isinstance(value, list | tuple):
        return all(isinstance(item, str) for item in value)
    return value is None or isinstance(value, str | Real | np.generic)


def restore(state: dict[str, Any]) -> AutoEstimator:
    """The estimator that `save` wrote."""
    estimator = ESTIMATORS[state["model"].target.task](**state["settings"])
    estimator._adopt(state["model"])
    estimator.__dict__.update(state["facts"], leaderboard_=pd.DataFrame(state["leaderboard"]))
    return estimator
