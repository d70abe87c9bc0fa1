"""An estimator's settings, checked and resolved for one search."""

import math
import time
from collections.abc import Mapping
from dataclasses import dataclass
from numbers import Integral, Real
from typing import Any

from metapick.errors import InputError, listing
from metapick.knowledge.base import Knowledge
from metapick.learners.catalogue import Scope
from metapick.learners.workflow import Workflow
from metapick.metrics import Metric, resolve_metric
from metapick.trials.journal import Journal

DEFAULT_BUDGET = 10.0
_LIMITS: dict[str, tuple[Any, str]] = {
    "time_budget": (Real, "a number of seconds"),
    "max_trials": (Integral, "a whole number"),
    "latency_ms": (Real, "a number of milliseconds"),
}


@dataclass(frozen=True)
class Plan:
    """`own` are the user's extra workflows. A limit that was not set is infinite."""

    deadline: float
    max_trials: float
    latency_ms: float | None
    n_jobs: int | None
    client: Any
    metric: Metric
    scope: Scope
    workflows: list[Workflow]
    own: list[Workflow]
    knowledge: Knowledge
    ranker: str
    power: float
    ensemble: bool
    cv: Any
    time_column: Any
    journal: Journal | None
    progress: bool

    @property
    def varies(self) -> bool:
        """Whether the search may leave the catalogue. The other rankers stay as their papers have them."""
        return self.ranker == "adaptive"

    def wants(self, workflow: Workflow) -> bool:
        """Whether this search could have tried a workflow that its journal holds."""
        if workflow in self.own + self.workflows:
            return True
        return self.varies and workflow.label is None and self.scope.admits(workflow)

    @classmethod
    def of(cls, given: Any, task: str) -> Plan:
        """The budget starts now."""
        now = time.monotonic()
        for name, (kind, what) in _LIMITS.items():
            if (value := getattr(given, name)) is not None and not (
                isinstance(value, kind) and float(value) > 0
            ):
                raise InputError(f"{name} must be {what} above zero, not {value!r}.")
        if given.n_jobs is not None and not (isinstance(given.n_jobs, Integral) and given.n_jobs):
            raise InputError(f"n_jobs must be a whole number other than zero, not {given.n_jobs!r}.")
        if not isinstance(given.ranker_power, Real):
            raise InputError(f"ranker_power must be a number, such as 1 / 64, not {given.ranker_power!r}.")
        if not isinstance(given.extra_workflows or {}, Mapping):
            raise InputError("extra_workflows must be a dict from a name to an estimator or a workflow.")
        own = [Workflow.given(str(name), what) for name, what in (given.extra_workflows or {}).items()]
        if unfit := [workflow.name for workflow in own if not workflow.serves(task)]:
            raise InputError(f"The extra workflow {listing(unfit)} cannot do {task}.")
        taken = {workflow.name for workflow in own}
        scope = Scope(given.include, given.exclude)
        workflows = [workflow for workflow in scope.catalogue(task) if workflow.name not in taken]
        if not workflows and not own:
            raise InputError(f"include and exclude leave no workflow for {task}.")
        return cls(
            deadline=now + (given.time_budget or (math.inf if given.max_trials else DEFAULT_BUDGET)),
            max_trials=given.max_trials or math.inf,
            latency_ms=given.latency_ms,
            n_jobs=given.n_jobs and int(given.n_jobs),
            client=given.client,
            metric=resolve_metric(given.metric, task),
            scope=scope,
            workflows=workflows,
            own=own,
            knowledge=Knowledge.resolve(given.knowledge),
            ranker=given.ranker,
            power=float(given.ranker_power),
            ensemble=given.ensemble,
            cv=given.cv,
            time_column=given.time_column,
            journal=None if given.journal is None else Journal(given.journal),
            progress=given.progress,
        )
