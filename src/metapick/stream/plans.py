"""The calls of a backtest, made in this process or shared among workers."""

import copy
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from metapick.data.batch import Batch
from metapick.errors import MetapickError
from metapick.stream.metadata import Block
from metapick.stream.router import Router

Outcome = tuple[Router, np.ndarray, dict[int, list[Block]]]
"""The stream at the end, what it said for each row, and each key's blocks."""


@dataclass
class Plan:
    batch: Batch
    labels: np.ndarray
    due: np.ndarray
    """For each label, the rows that are forecast before it comes; more than all if it never does."""
    step: int
    lookahead: bool

    def run(
        self, router: Router, share: tuple[int, int] = (0, 1), progress: Callable[[int], None] | None = None
    ) -> Outcome:
        router = copy.deepcopy(router)  # A worker may be given a second share.
        router.share, first, size = share, router.waiting.issued, self.batch.size
        for engine in (router.blank, *router.engines.values()):
            engine.closed = []
        arrivals = np.argsort(self.due, kind="stable")
        moments, handed, answers = self.due[arrivals], 0, []
        for start in range(0, size, self.step):
            stop = min(start + self.step, size)
            answers += self._forecast(router, start, stop)
            ready = int(np.searchsorted(moments, stop, "right"))
            rows = [row for row in arrivals[handed:ready].tolist() if first + row in router.waiting.tickets]
            router.observe([first + row for row in rows], self.labels[rows])
            handed = ready
            if progress:
                progress(stop)
        blocks = {
            key: [*(engine.closed or []), *(block for block in engine.blocks.values() if block.labelled)]
            for key, engine in router.engines.items()
        }
        for engine in (router.blank, *router.engines.values()):
            engine.closed = None
        said, done = np.zeros((size, router.n_outputs)), 0
        for answer in answers:
            said[done : done + len(answer), : answer.shape[1]] = answer
            done += len(answer)
        return router, said, blocks

    def _forecast(self, router: Router, start: int, stop: int) -> list[np.ndarray]:
        answers, size = [], router.blank.settings.block
        while start < stop:
            end = stop
            if self.lookahead and (engine := router.engine(0)):
                if engine.filling is None:
                    encoder = copy.deepcopy(router.encoder)
                    engine.look_ahead(encoder.encode(self.batch[start : start + size]), encoder)
                end = min(stop, start + size - engine.blocks[engine.filling or 0].rows)
            # Before any class is known there is nothing to say.
            knows = router.target.classes is None or router.target.n_classes > 0
            answers.append(router.forecast(self.batch[start:end]) * (1.0 if knows else np.nan))
            start = end
        return answers


def run_apart(plan: Plan, router: Router, n_jobs: int | None, client: Any) -> Outcome:
    """Every worker goes through all the rows, but runs only its own engines."""
    from metapick.trials.cluster import open_pool
    from metapick.trials.worker import Failure

    outcomes: dict[int, Outcome] = {}
    with open_pool(partial(plan.run, router), n_jobs, client) as pool:
        count = pool.size
        for worker in range(count):
            pool.submit(worker, (worker, count))
        while len(outcomes) < count:
            for worker, outcome in pool.collect():
                if isinstance(outcome, Failure):
                    raise MetapickError(f"A worker of the backtest failed: {outcome.message}")
                outcomes[worker] = outcome
    routers, answers, blocks = zip(*(outcomes[worker] for worker in range(count)), strict=True)
    engines = {key: routers[key % count].engines[key] for key in routers[0].rows_of}
    said, merged = np.sum(answers, axis=0), replace(routers[0], engines=engines)
    _rescore(merged, router, plan, said)
    return merged, said, {key: blocks[key % count][key] for key in engines}


def _rescore(merged: Router, before: Router, plan: Plan, said: np.ndarray) -> None:
    """A worker saw only its part of each answer."""
    predictions, came, first = merged.decide(said), plan.due <= len(said), before.waiting.issued
    errors = predictions[came] - merged.target.encode(plan.labels[came])
    merged.loss = before.loss + float(
        errors @ errors if merged.target.classes is None else np.count_nonzero(errors)
    )
    for serial, (name, _, *places) in merged.waiting.tickets.items():
        if serial >= first:
            merged.waiting.tickets[serial] = (name, float(predictions[serial - first]), *places)  # type: ignore[assignment]
