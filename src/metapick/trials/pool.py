"""Worker processes that can be stopped at any moment, and that never outlive their parent."""

import contextlib
import math
import multiprocessing
import os
import signal
import sys
import threading
import time
import warnings
from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass
from importlib import import_module
from multiprocessing.connection import wait
from typing import Any, Self

import cloudpickle
import psutil
from threadpoolctl import threadpool_limits

from metapick.trials.cores import free_memory

POLL_SECONDS = 0.1
_STARTING_SECONDS = 60.0
_STARTING = threading.Lock()
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "LOKY_MAX_CPU_COUNT")


@dataclass
class Failure:
    state: str  # "failed", "timeout", "memory" or "crashed"
    message: str
    seconds: float = 0.0


def _forks() -> bool:
    """A fork starts at once and shares the data. Only Linux allows it, and a Java machine does not survive it."""
    return sys.platform == "linux" and not ("jpype" in sys.modules and sys.modules["jpype"].isJVMStarted())


def _leave_with(parent: int) -> None:
    process = psutil.Process(parent)
    with contextlib.suppress(psutil.Error):
        while process.is_running() and process.status() != psutil.STATUS_ZOMBIE:
            time.sleep(POLL_SECONDS)
    _kill(psutil.Process())


def _kill(process: psutil.Process) -> None:
    with contextlib.suppress(psutil.Error):
        for member in [*process.children(recursive=True), process]:
            with contextlib.suppress(psutil.Error):
                member.kill()


def _memory_of(process: psutil.Process) -> int:
    with contextlib.suppress(psutil.Error):
        return int(process.memory_info().rss)
    return 0


def _serve(connection: Any, run: Any, parent: int) -> None:
    """`run` is the function, or the name of its module if the function follows once that is imported."""
    global _STARTING
    _STARTING = threading.Lock()  # The fork copied it locked, and a user's workflow may be a search too
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches all of the group; the parent deals with it
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
    # What learners print would mix with the command's JSON or its progress bar.
    silence = os.open(os.devnull, os.O_WRONLY)
    os.dup2(silence, 1)
    os.dup2(silence, 2)
    sys.stdout = sys.stderr = os.fdopen(silence, "w")
    threading.Thread(target=_leave_with, args=(parent,), daemon=True).start()
    if isinstance(run, str):
        with contextlib.suppress(ImportError):  # Such a function travels whole
            import_module(run)
        connection.send_bytes(b"")
        run = cloudpickle.loads(connection.recv_bytes())
    threadpool_limits(1)
    connection.send_bytes(b"")
    while True:
        task = connection.recv_bytes()
        try:
            answer = cloudpickle.dumps(run(cloudpickle.loads(task)))
        except Exception as error:
            state = "memory" if isinstance(error, MemoryError) else "failed"
            answer = cloudpickle.dumps(Failure(state, f"{type(error).__name__}: {error}"))
        connection.send_bytes(answer)


def _start(process: Any) -> None:
    """A daemon, such as a Dask worker, may have no children lest they outlive it. These cannot."""
    current = multiprocessing.current_process()
    # Python warns of forking beside other threads. A child that they left stuck costs one trial.
    with _STARTING, warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        was_daemon, current.daemon = current.daemon, False
        try:
            process.start()
        finally:
            current.daemon = was_daemon


class _Worker:
    def __init__(self, run: Any, fork: bool) -> None:
        # Passing the data to a new interpreter at once would block until it had done its imports.
        self._unsent: Any = None if fork else run
        run = run if fork else getattr(run, "__module__", __name__)
        if fork:
            context: Any = multiprocessing.get_context("fork")
        else:
            from loky.backend import get_context  # Unlike spawn, it needs no `__main__` guard

            context = get_context("loky")
        self.connection, theirs = context.Pipe()
        self._process = context.Process(target=_serve, args=(theirs, run, os.getpid()))
        _start(self._process)
        theirs.close()
        self.watched = psutil.Process(self._process.pid)
        self.resting_memory = 0
        self.ready = False
        self.ticket: Any = None
        self.parcel = b""
        self.seconds, self.started = math.inf, time.monotonic()

    def greet(self) -> None:
        """Answer a worker that is starting."""
        run, self._unsent = self._unsent, None
        if run is None:
            self.begin()
        else:
            with contextlib.suppress(OSError):
                self.connection.send_bytes(cloudpickle.dumps(run))

    def begin(self) -> None:
        """The task's clock starts here, so that it is not charged for a slow start of the process."""
        self.ready, self.started = True, time.monotonic()
        with contextlib.suppress(OSError):  # A dead worker is found when its answer is read
            self.connection.send_bytes(self.parcel)

    def stop(self) -> int | None:
        _kill(self.watched)
        self._process.join()
        self.connection.close()
        return self._process.exitcode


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
        self._busy: list[_Worker] = []
        self._idle: list[_Worker] = []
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
        worker = self._idle.pop() if self._idle else _Worker(self._run, self._fork and _forks())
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

    def _read(self, worker: _Worker) -> Any:
        try:
            parcel = worker.connection.recv_bytes()
        except (EOFError, OSError):
            return Failure("crashed", f"Its process ended with code {self._drop(worker)}.")
        if not worker.ready:
            worker.resting_memory = _memory_of(worker.watched)
            return worker.greet()
        self._busy.remove(worker)
        self._idle.append(worker)
        return cloudpickle.loads(parcel)

    def _breach(self, worker: _Worker) -> Failure | None:
        failure, spent = None, time.monotonic() - worker.started
        with contextlib.suppress(psutil.Error):
            if self._cpu_time:
                # The clock still counts a little, or a task that sleeps would never end.
                used = sum(worker.watched.cpu_times()[:2]) - self._cpu_at_start[worker.watched.pid]
                spent = max(used, spent / 10)
            if worker.ready and _memory_of(worker.watched) - worker.resting_memory > self._memory_each:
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

    def _drop(self, worker: _Worker) -> int | None:
        self._busy.remove(worker)
        return worker.stop()
