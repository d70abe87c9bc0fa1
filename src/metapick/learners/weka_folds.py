"""Weka's own cross-validation of many classifiers on one table, timed and capped."""

import contextlib
import math
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from functools import partial
from typing import Any, NamedTuple

from metapick.learners.weka import WekaClassifier
from metapick.learners.weka_jars import Weka

# How far a trial may run ahead of an even pace to its cap. Java's warm-up fits in this.
_SLACK_SECONDS = 2.0
_WATCH_SECONDS = 0.1
# It works in a pool of threads, so only the whole process's time shows its cost.
_THREADED = "weka.classifiers.meta.IterativeClassifierOptimizer"


class _Fold(NamedTuple):
    train: Any
    test: Any
    selection_seconds: float = 0.0


class WekaFolds:
    """Weka's stratified folds of a table. CFS runs once on each, and every classifier that uses it pays.

    Seconds are the processor time of one thread, so other work on the machine hardly changes them.
    """

    def __init__(self, X: Any, y: Any, folds: int = 10, seed: int = 1) -> None:
        self.X, self.y, self.folds, self.seed = X, y, folds, seed
        self._plain: dict[tuple[Any, ...], list[_Fold]] = {}
        self._selected: dict[tuple[Any, ...], _Fold] = {}

    def cross_validate(self, classifier: WekaClassifier, cap: float = math.inf) -> tuple[float, float]:
        """The accuracy and the seconds. A trial that is on course to pass `cap` ends early, as (NaN, cap)."""
        weka, correct, seconds = classifier.weka(), 0.0, 0.0
        with weka.explaining(classifier.classname):
            for number in range(self.folds):
                fold = self._fold(weka, classifier, number)
                seconds += fold.selection_seconds
                allowed = min(cap, cap * (number + 1) / self.folds + _SLACK_SECONDS)
                model = classifier.unfitted(weka)
                outcome = _within(
                    allowed - seconds,
                    weka,
                    partial(_correct_answers, weka, model, fold),
                    classifier.classname == _THREADED,
                )
                if outcome is None:
                    return math.nan, cap
                correct, seconds = correct + outcome[0], seconds + outcome[1]
        return correct / len(self.y), seconds

    def _fold(self, weka: Weka, classifier: WekaClassifier, number: int) -> _Fold:
        key = (weka, *(() if classifier.levels is None else classifier.levels))
        if key not in self._plain:
            data, random = classifier.dataset(weka, self.X, self.y), weka["java.util.Random"](self.seed)
            data.randomize(random)
            data.stratify(self.folds)
            self._plain[key] = [
                _Fold(data.trainCV(self.folds, at, random), data.testCV(self.folds, at))
                for at in range(self.folds)
            ]
        if not classifier.cfs:
            return self._plain[key][number]
        if (key, number) not in self._selected:
            self._selected[key, number] = _after_cfs(weka, self._plain[key][number])
        return self._selected[key, number]


def _after_cfs(weka: Weka, fold: _Fold) -> _Fold:
    start = time.thread_time()
    selection = weka["weka.attributeSelection.AttributeSelection"]()  # CFS and best-first search
    selection.setEvaluator(weka["weka.attributeSelection.CfsSubsetEval"]())
    selection.setSearch(weka["weka.attributeSelection.BestFirst"]())
    selection.SelectAttributes(fold.train)
    reduced = selection.reduceDimensionality(fold.train), selection.reduceDimensionality(fold.test)
    return _Fold(*reduced, time.thread_time() - start)


def _correct_answers(weka: Weka, model: Any, fold: _Fold) -> float:
    train = weka["weka.core.Instances"](fold.train)  # Some classifiers sort the rows in place
    evaluation = weka["weka.classifiers.Evaluation"](train)
    model.buildClassifier(train)
    evaluation.evaluateModel(model, fold.test)
    return float(evaluation.correct())


def _within(
    seconds: float, weka: Weka, work: Callable[[], float], threaded: bool
) -> tuple[float, float] | None:
    """What `work` returns and its processor time, or None if it takes longer than `seconds`.

    Stopping only its thread keeps the code that Java has compiled, which a new process would lose.
    """
    if seconds <= 0:
        return None
    threads = weka["java.lang.Thread"]
    clock = weka["java.lang.management.ManagementFactory"].getThreadMXBean()
    running: Future[Any] = Future()
    own_time, began = time.process_time if threaded else time.thread_time, time.process_time()

    def timed() -> tuple[float, float]:
        running.set_result(threads.currentThread())
        start = own_time()
        try:
            return work(), own_time() - start
        finally:
            threads.detach()

    with ThreadPoolExecutor(1) as executor:
        outcome = executor.submit(timed)
        while wait([outcome], _WATCH_SECONDS).not_done:
            in_thread = clock.getThreadCpuTime(running.result().getId()) / 1e9
            if (time.process_time() - began if threaded else in_thread) > seconds:
                # Java 20 and later refuse, and the work then runs to its end.
                with contextlib.suppress(weka["java.lang.UnsupportedOperationException"]):
                    running.result().stop()
                return None
    return outcome.result() if outcome.result()[1] <= seconds else None
