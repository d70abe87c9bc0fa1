"""Runs the catalogue on a folder of tables, and can be stopped and resumed at any trial."""

import math
import time
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import pandas as pd

from metapick.data.atomic import PathLike
from metapick.data.files import read_table
from metapick.data.frames import find_column
from metapick.data.options import DEFAULT_OPTIONS, ReadOptions, table_name
from metapick.data.schema import Schema
from metapick.data.splits import shuffled_folds, units_of
from metapick.data.target import Target, unlabelled
from metapick.errors import InputError, listing
from metapick.knowledge.base import Knowledge
from metapick.knowledge.records import Findings
from metapick.learners.catalogue import Scope
from metapick.trials.cluster import open_pool
from metapick.trials.evaluator import Attempt, Evaluator
from metapick.trials.folds import FoldRunner
from metapick.trials.journal import Journal
from metapick.trials.problem import Problem
from metapick.trials.trial import Trial

MANIFEST = "manifest.csv"
_TABLE_SUFFIXES = {".csv", ".tsv", ".parquet", ".arff", ".xlsx"}
_FOLDS = 5
# More validation rows than this steady a score less than the same time spent on another table would.
_ENOUGH_VALIDATION_ROWS = 1200


@dataclass(frozen=True)
class Source:
    """A table to learn from. Without a manifest, its target is the last column and its task is guessed."""

    name: str
    path: Path
    target: str | None = None
    task: str | None = None
    family: str | None = None


def find_tables(folder: PathLike, target: str | None = None, skip: Iterable[str] = ()) -> list[Source]:
    """The folder's tables, smallest first. `manifest.csv` may give each name a target, task and family."""
    folder = Path(folder)
    if not folder.is_dir():
        raise InputError(f"{folder} is not a folder.")
    paths = [path for path in folder.iterdir() if _TABLE_SUFFIXES & {s.lower() for s in path.suffixes}]
    paths.sort(key=lambda path: (path.stat().st_size, path.name))
    sources = [Source(table_name(path), path, target) for path in paths if path.name != MANIFEST]
    names = [source.name for source in sources]
    if repeated := {name for name in names if names.count(name) > 1}:
        raise InputError(
            f"Several files in {folder} are named {listing(sorted(repeated))}. Keep one of each."
        )
    if (folder / MANIFEST).exists():
        manifest = read_table(folder / MANIFEST).rename(columns=str.lower).astype(object)
        find_column(manifest.columns, "name", source=folder / MANIFEST)
        facts = {str(row["name"]).casefold(): row.dropna() for _, row in manifest.iterrows()}
        sources = [_described(source, facts.get(source.name.casefold(), {})) for source in sources]
    skipped = {name.strip() for name in skip}
    sources = [source for source in sources if source.name not in skipped]
    if not sources:
        raise InputError(f"{folder} holds no table to use ({listing(sorted(_TABLE_SUFFIXES))}).")
    return sources


def _described(source: Source, facts: pd.Series) -> Source:
    stated: dict[str, Any] = {key: str(facts[key]) for key in ("target", "task", "family") if key in facts}
    return replace(source, **stated)


def problem_of(source: Source, reading: ReadOptions = DEFAULT_OPTIONS) -> Problem:
    frame = read_table(source.path, reading)
    column = (
        find_column(frame.columns, source.target, source=source.path) if source.target else frame.columns[-1]
    )
    frame = frame[~unlabelled(frame[column])]
    y = frame.pop(column)
    schema, target = Schema.infer(frame), Target.infer(y, source.task and source.task.lower())
    X = schema.encode(frame)
    problem = Problem(X, schema.levels, target.encode(y), target, units_of(X))
    needed = math.ceil(_FOLDS * _ENOUGH_VALIDATION_ROWS / len(X))
    problem.folds = shuffled_folds(problem.strata, problem.units, _FOLDS, problem.seed, needed)
    return problem


def build_knowledge(
    sources: Iterable[Source],
    out: PathLike,
    *,
    cap: float = 3.0,
    draws: int = 0,
    include: Iterable[str] | None = None,
    exclude: Iterable[str] | None = None,
    n_jobs: int | None = None,
    client: Any = None,
    reading: ReadOptions = DEFAULT_OPTIONS,
    on_trial: Callable[[Source, Trial], None] = lambda *_: None,
) -> Iterator[tuple[Source, InputError | None]]:
    """Add each table's results to the knowledge base `out`, and yield it, with the reason if it was unusable.

    The catalogue is joined by `draws` workflows with random settings, the same on every table.
    One fit is killed after `cap` seconds of processor time, and asked to stop at two thirds of that.
    `out/trials/NAME` keeps each trial's out-of-fold predictions, and is what a later call resumes from.
    """
    if not cap > 0:
        raise InputError(f"The cap must be a positive number of seconds, not {cap}.")
    scope = Scope(include, exclude)
    for source in sources:
        journal = Journal(Path(out) / "trials" / source.name)
        try:
            problem = problem_of(source, reading)
            journal.join(problem, "knowledge")
        except InputError as error:
            yield source, error
            continue
        trials = journal.trials()
        done = {trial.workflow.name for trial in trials}
        workflows = [w for w in scope.catalogue(problem.target.task, draws) if w.name not in done]
        attempts = [Attempt(workflow, cap * 2 / 3, cap) for workflow in workflows if problem.suits(workflow)]
        for trial in _run(problem, attempts, n_jobs, client):
            trials.append(replace(trial, models=[], number=len(trials)))
            journal.add(trials[-1])
            on_trial(source, trials[-1])
        findings = Findings.about(problem)
        for trial in trials:
            findings.add(problem, trial)
        Knowledge.extend(out, findings.as_knowledge(source.name, source.family))
        yield source, None


def _run(problem: Problem, attempts: list[Attempt], n_jobs: int | None, client: Any) -> Iterator[Trial]:
    with open_pool(FoldRunner(problem, time.process_time), n_jobs, client, cpu_time=True) as pool:
        evaluator = Evaluator(problem, pool)
        while attempts or evaluator.attempts:
            while attempts and evaluator.has_room:
                evaluator.start(attempts.pop(0))
            yield from evaluator.advance()
