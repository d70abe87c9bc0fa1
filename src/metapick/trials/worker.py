"""One worker process, which can be stopped at any moment and never outlives its parent."""

import contextlib
import ctypes
import gc
import math
import multiprocessing
import os
import platform
import signal
import sys
import threading
import time
import warnings
from dataclasses import dataclass
from importlib import import_module
from typing import Any

import cloudpickle
import psutil
from threadpoolctl import threadpool_limits

POLL_SECONDS = 0.1
_STARTING = threading.Lock()
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "LOKY_MAX_CPU_COUNT")
_GLIBC_LIMITS = {-1: 2**26, -3: 2**25}  # M_TRIM_THRESHOLD and M_MMAP_THRESHOLD, as high as glibc itself goes


@dataclass
class Failure:
    state: str  # "failed", "timeout", "memory" or "crashed"
    message: str
    seconds: float = 0.0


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


def memory_of(process: psutil.Process) -> int:
    with contextlib.suppress(psutil.Error):
        return int(process.memory_info().rss)
    return 0


def _reuse_freed_memory() -> None:
    """Dask has glibc hand back freed memory at once, which halves the speed of fits that make many arrays."""
    if "MALLOC_TRIM_THRESHOLD_" in os.environ and platform.libc_ver()[0] == "glibc":
        for setting, size in _GLIBC_LIMITS.items():
            ctypes.CDLL(None).mallopt(setting, size)


def _serve(connection: Any, run: Any, parent: int) -> None:
    """`run` is the function, or the name of its module if the function follows once that is imported."""
    global _STARTING
    _STARTING = threading.Lock()  # The fork copied it locked, and a user's workflow may be a search too
    gc.freeze()  # Collecting the parent's objects would copy the pages that hold them
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches all of the group; the parent deals with it
    os.environ.update(dict.fromkeys(_THREAD_VARIABLES, "1"))
    _reuse_freed_memory()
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


class Worker:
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
