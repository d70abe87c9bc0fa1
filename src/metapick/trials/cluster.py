"""A Dask cluster as a pool of workers. Each task still runs in a process that can be stopped."""

import math
import threading
import time
import weakref
from collections.abc import Callable
from contextlib import ExitStack, suppress
from functools import partial
from typing import Any

from metapick.errors import InputError
from metapick.trials.cores import usable_cores
from metapick.trials.pool import Pool, WorkerPool
from metapick.trials.worker import POLL_SECONDS, Failure

_RESTART_SECONDS = 2


def open_pool(
    run: Callable[[Any], Any], n_jobs: int | None, client: Any, *, cpu_time: bool = False, fork: bool = True
) -> Pool:
    """Local workers, or with `client` (a Dask client or a scheduler's address) those of a cluster."""
    if client is None:
        return WorkerPool(run, usable_cores(n_jobs), cpu_time=cpu_time, fork=fork)
    return ClusterPool(run, client, cpu_time)


class _Host:
    """Lives on each Dask worker with the data, and ends its processes when Dask lets go of it."""

    def __init__(self, run: Callable[[Any], Any], cpu_time: bool) -> None:
        self._run, self._cpu_time = run, cpu_time
        self._pools: dict[int, WorkerPool] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return _Host, (self._run, self._cpu_time)

    def perform(self, task: Any, seconds: float) -> Any:
        from distributed import get_worker

        worker, thread = get_worker(), threading.get_ident()
        if thread not in self._pools:
            self._pools[thread] = WorkerPool(self._run, 1, cpu_time=self._cpu_time)
            weakref.finalize(self, self._pools[thread].close)
        pool, state = self._pools[thread], worker.state.tasks[worker.get_current_task()]
        pool.submit(None, task, seconds)
        while not (ended := pool.collect()):
            if state.state == "cancelled":  # Dask only marks a running task; it cannot stop one
                return pool.cancel(lambda _: True)
        return ended[0][1]


class ClusterPool(Pool):
    """A task whose worker dies is run again on another, which has the data already."""

    def __init__(self, run: Callable[[Any], Any], client: Any, cpu_time: bool) -> None:
        try:
            from distributed import Client
        except ImportError as error:
            raise InputError("A cluster needs Dask. Install metapick with its extra `dask`.") from error
        self._closing = ExitStack()
        self._futures: dict[Any, Any] = {}
        client = getattr(client, "scheduler_address", client)  # A cluster has one, and a client has not
        if isinstance(client, str):
            try:
                client = self._closing.enter_context(Client(client, timeout=5, set_as_default=False))
            except (OSError, ValueError) as error:
                raise InputError(f"Cannot reach a Dask scheduler at {client}: {error}") from error
        self._client, self.size = client, sum(client.nthreads().values())
        if not self.size:
            self._closing.close()
            raise InputError("The Dask cluster has no workers. Start some with `dask worker ADDRESS`.")
        self._scatter = partial(client.scatter, _Host(run, cpu_time), broadcast=True, hash=False)
        self._host = self._scatter()

    @property
    def free(self) -> int:
        return self.size - len(self._futures)

    def submit(self, ticket: Any, task: Any, seconds: float = math.inf) -> None:
        if self._host.status != "finished":  # Every worker that had the data is gone
            with suppress(Exception):  # With none in their place yet, this task is lost too
                self._host = self._scatter(timeout=_RESTART_SECONDS)
        self._futures[self._client.submit(_Host.perform, self._host, task, seconds, pure=False)] = ticket

    def cancel(self, unwanted: Callable[[Any], bool]) -> None:
        for future in [future for future, ticket in self._futures.items() if unwanted(ticket)]:
            del self._futures[future]
            future.release()

    def collect(self, until: float = math.inf) -> list[tuple[Any, Any]]:
        from distributed import wait

        pause = min(POLL_SECONDS, max(1e-3, until - time.monotonic()))
        # A lost task raises here, and again when its answer is read.
        with self._client.as_current(), suppress(Exception):
            wait(list(self._futures), pause, "FIRST_COMPLETED")
        return [
            (self._futures.pop(future), _answer(future)) for future in list(self._futures) if future.done()
        ]

    def close(self) -> None:
        self.cancel(lambda _: True)
        self._host.release()
        self._closing.close()


def _answer(future: Any) -> Any:
    try:
        return future.result(timeout=10)
    except Exception as error:
        return Failure("crashed", f"The cluster lost it. {type(error).__name__}: {error}")
