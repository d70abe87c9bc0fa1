"""Pools that run one function on many tasks, and hold each task to its limits of time and memory."""

import contextlib
import math
import sys
import time
from abc import ABC, abstractmethod
from collections.abc import Callable
from multiprocessing.connection import wait
from typing import Any, Self

import cloudpickle
import psutil

from metapick.trials.cores import free_memory
from metapick.trials.worker import POLL_SECONDS, Failure, Worker, memory_of

_STARTING_SECONDS = 60.0


def _forks() -> bool:
    """A fork starts at once and shares the data. Only Linux allows it, and a Java machine does not survive it."""
    return sys.platform == "linux" and not ("jpype" in sys.modules and sys.modules["jpype"].isJVMStarted())


class Pool(ABC):
    """Runs one function on many tasks, in `size` processes of one thread each. A context manager."""

    size: int

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_error: object) -> None:
        self.close()

    @property
    @abstractmethod
    def free(self) -> int:
        """The workers that have no task."""

    @abstractmethod
    def submit(self, ticket: Any, task: Any, seconds: float = math.inf) -> None:
        """Start a task on a free worker, to be killed after `seconds`."""

    @abstractmethod
    def cancel(self, unwanted: Callable[[Any], bool]) -> None:
        """Stop the tasks whose tickets are unwanted."""

    @abstractmethod
    def collect(self, until: float = math.inf) -> list[tuple[Any, Any]]:
        """Wait a moment, but not past `until`. Return each ended task's ticket, and answer or `Failure`."""

    @abstractmethod
    def close(self) -> None:
        """End every task and worker."""


class WorkerPool(Pool):
    """Workers on this machine, each started when it is first needed.

    With `cpu_time`, limits count the processor time that a task uses, so that a busy machine changes nothing.
    """

    def __init__(
        self, run: Callable[[Any], Any], size: int, *, cpu_time: bool = False, fork: bool = True
    ) -> None:
        self.size, self._run, self._cpu_time, self._fork = size, run, cpu_time, fork
        self._busy: list[Worker] = []
        self._idle: list[Worker] = []
        self._memory_each = 0.9 * free_memory() / min(size, 4)
        self._cpu_at_start: dict[int, float] = {}

    def close(self) -> None:
        for worker in self._busy + self._idle:
            worker.stop()
        self._busy, self._idle = [], []

    @property
    def free(self) -> int:
        return self.size - len(self._busy)

    def submit(self, ticket: Any, task: Any, seconds: float = math.inf) -> None:
        parcel = cloudpickle.dumps(task)
        worker = self._idle.pop() if self._idle else Worker(self._run, self._fork and _forks())
        self._busy.append(worker)
        worker.ticket, worker.parcel, worker.seconds = ticket, parcel, seconds
        if self._cpu_time:
            self._cpu_at_start[worker.watched.pid] = sum(worker.watched.cpu_times()[:2])
        if worker.ready:
            worker.begin()

    def cancel(self, unwanted: Callable[[Any], bool]) -> None:
        for worker in [worker for worker in self._busy if unwanted(worker.ticket)]:
            self._drop(worker)

    def collect(self, until: float = math.inf) -> list[tuple[Any, Any]]:
        pause = min(POLL_SECONDS, max(0.0, until - time.monotonic()))
        speaking = wait([worker.connection for worker in self._busy], pause)
        ended = []
        for worker in list(self._busy):
            answer = self._read(worker) if worker.connection in speaking else self._breach(worker)
            if isinstance(answer, Failure):
                answer.seconds = min(max(0.0, time.monotonic() - worker.started), worker.seconds)
            if answer is not None:
                ended.append((worker.ticket, answer))
        return ended

    def _read(self, worker: Worker) -> Any:
        try:
            parcel = worker.connection.recv_bytes()
        except EOFError, OSError:
            return Failure("crashed", f"Its process ended with code {self._drop(worker)}.")
        if not worker.ready:
            worker.resting_memory = memory_of(worker.watched)
            return worker.greet()
        self._busy.remove(worker)
        self._idle.append(worker)
        return cloudpickle.loads(parcel)

    def _breach(self, worker: Worker) -> Failure | None:
        failure, spent = None, time.monotonic() - worker.started
        with contextlib.suppress(psutil.Error):
            if self._cpu_time:
                # The clock still counts a little, or a task that sleeps would never end.
                used = sum(worker.watched.cpu_times()[:2]) - self._cpu_at_start[worker.watched.pid]
                spent = max(used, spent / 10)
            if worker.ready and memory_of(worker.watched) - worker.resting_memory > self._memory_each:
                failure = Failure(
                    "memory", f"It took more than its {self._memory_each / 1e9:.1f} GB of memory."
                )
        if not worker.ready:
            failure = Failure("crashed", "Its process never started.") if spent > _STARTING_SECONDS else None
        elif spent > worker.seconds:
            failure = Failure("timeout", f"It was stopped after {worker.seconds:.3g} s on one fold.")
        if failure:
            self._drop(worker)
        return failure

    def _drop(self, worker: Worker) -> int | None:
        self._busy.remove(worker)
        return worker.stop()
