"""One whole search, from a problem to the members of its ensemble."""

import math
import sys
import time
import warnings
from dataclasses import dataclass, replace
from typing import Any

import cloudpickle
import numpy as np

from metapick.data.schema import Schema
from metapick.errors import MetapickWarning, SearchError
from metapick.knowledge.costs import RunTimes
from metapick.learners.workflow import Workflow
from metapick.metrics import resolve_metric
from metapick.search.advice import Adviser
from metapick.search.ensemble import Blend
from metapick.search.evidence import (
    Estimate,
    Experience,
    Validation,
    blocks_of,
    estimate_of,
    unseen_predictions,
    validation_of,
)
from metapick.search.latency import LatencyCap
from metapick.search.loop import Search
from metapick.search.model import Member
from metapick.search.pacing import affordable_folds, typical_seconds
from metapick.search.plan import Plan
from metapick.search.preparing import describe_split, make_folds
from metapick.search.probes import Caution, strong_column, time_order
from metapick.search.record import Record
from metapick.search.refitting import LastFits
from metapick.trials.cluster import open_pool
from metapick.trials.cores import usable_cores
from metapick.trials.folds import FoldRunner, Task
from metapick.trials.problem import Problem
from metapick.trials.sampling import Sample
from metapick.trials.trial import Trial

_BASELINES = {"classification": "logistic(C=0.1)", "regression": "ridge(alpha=10)"}
_BASELINE_CELLS = 300_000


@dataclass(frozen=True)
class Outcome:
    record: Record
    blend: Blend
    members: list[Member]  # Heaviest first
    estimate: Estimate
    validation: Validation
    experience: Experience
    cautions: list[str]
    interrupted: bool


def run_search(problem: Problem, schema: Schema, groups: Any, plan: Plan) -> Outcome:
    """Ctrl-C ends the trials early, and the outcome says so; the caller passes it on."""
    cautions = _cautions(problem, schema, groups, plan)
    for caution in cautions:
        plan = replace(plan, **caution.split)
    plan = replace(plan, workflows=list(filter(problem.suits, plan.workflows)) or plan.workflows)
    run_times = RunTimes(plan.knowledge, problem.target.task)
    _split(problem, groups, plan, run_times)
    record, last_fits = Record(problem, plan), LastFits(problem, plan)
    adviser = Adviser(problem, plan, record.findings.facts, run_times)
    cap = LatencyCap(plan.latency_ms, problem, schema) if plan.latency_ms else None
    # Only a user's own workflow can need the table as it was given, and a cluster would be sent it.
    runner = FoldRunner(problem if plan.own else replace(problem, table=None), times_rows=bool(cap))
    with open_pool(runner, plan.n_jobs, plan.client, fork=not _uses_polars(plan.own)) as pool:
        interrupted = _was_interrupted(Search(record, adviser, pool, plan, last_fits), record)
        if not record.finished:
            _fall_back(record, runner)
        if cap:
            cap.narrow(record, plan.ensemble)
        blend = record.best_blend(plan.ensemble)
        blocks = blocks_of(problem, last_fits.in_time_order)
        predictions, decided = unseen_predictions(
            problem, record.finished, record.metric, plan.ensemble, blocks
        )
        estimate = estimate_of(problem, decided, record.metric, blocks)
        members = last_fits.members(record, blend, pool, interrupted)
    validation = validation_of(problem, predictions, describe_split(problem, groups, last_fits.in_time_order))
    texts = _doubts(estimate, record, groups) + [caution.text for caution in cautions]
    if cap:
        members, texts = cap.thinned(members), texts + cap.cautions()
    return Outcome(record, blend, members, estimate, validation, adviser.experience, texts, interrupted)


def _was_interrupted(search: Search, record: Record) -> bool:
    try:
        search.run()
    except KeyboardInterrupt:
        if not record.finished:
            raise
        return True
    return False


def _uses_polars(workflows: list[Workflow]) -> bool:
    """Its threads do not survive a fork, and a worker would wait on them for ever."""
    return "polars" in sys.modules and any(b"polars" in cloudpickle.dumps(each) for each in workflows)


def _doubts(estimate: Estimate, record: Record, groups: Any) -> list[str]:
    if not record.metric.loss(estimate.score) >= record.metric.loss(estimate.constant):
        return []
    problem = record.problem
    units = (
        f"{len(np.unique(problem.units[problem.validation_rows])):,} {'rows' if groups is None else 'groups'}"
    )
    return [f"On {units}, the model has no lead over a constant beyond luck, so the estimate shows none."]


def _cautions(problem: Problem, schema: Schema, groups: Any, plan: Plan) -> list[Caution]:
    """The order of the rows is questioned only if the user said nothing of how to split them."""
    open_split = plan.cv is None and plan.time_column is None and groups is None
    metric = resolve_metric(plan.metric.nearest, problem.target.task)
    probes = [strong_column, time_order] if open_split else [strong_column]
    return [caution for probe in probes if (caution := probe(problem, schema, metric))]


def _split(problem: Problem, groups: Any, plan: Plan, run_times: RunTimes) -> None:
    seconds = typical_seconds(run_times, problem.shape)
    affordable = affordable_folds(
        plan.deadline - time.monotonic(), usable_cores(plan.n_jobs), seconds, len(problem.y)
    )
    problem.folds = make_folds(problem, plan.cv, plan.time_column, groups, affordable)
    if plan.journal:
        chosen_here = plan.cv is None or isinstance(plan.cv, str | int)
        asked = plan.cv if chosen_here else [fold.fingerprint() for fold in problem.folds]
        plan.journal.join(problem, [asked, plan.time_column])


def _fall_back(record: Record, run: FoldRunner) -> None:
    """With no finished trial, raise if workflows broke, and fit a baseline if time was merely short."""
    if record.trials and not any(trial.state in ("timeout", "cancelled") for trial in record.trials):
        causes = {trial.message: trial.workflow.name for trial in reversed(record.trials)}
        told = " ".join(f"{name}: {message}" for message, name in list(causes.items())[-3:])
        raise SearchError(f"Every workflow failed. {told}")
    problem = record.problem
    workflow = replace(Workflow.parse(_BASELINES[problem.target.task]), label="baseline")
    rows, columns = problem.shape.rows, problem.X.shape[1]
    halvings = math.ceil(math.log2(max(1, rows / 2000, rows * columns / _BASELINE_CELLS)))
    sample = Sample.halved(rows, columns, halvings) if halvings else None
    results = [run(Task(workflow, fold, sample=sample)) for fold in range(len(problem.folds))]
    record.add(Trial.of(problem, workflow, results, sample))
    warnings.warn(
        "No workflow finished within the time budget, so the model is a linear baseline. Allow more time.",
        MetapickWarning,
        stacklevel=4,
    )
