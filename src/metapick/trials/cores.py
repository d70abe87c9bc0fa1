"""How many cores may be used, and keeping native libraries from using more."""

import contextlib
import threading
from collections.abc import Iterator

from threadpoolctl import threadpool_limits


def usable_cores(n_jobs: int | None) -> int:
    """`n_jobs` as scikit-learn reads it, within the limits set on this process; None means all."""
    from joblib import cpu_count

    cores = cpu_count()
    return cores if n_jobs is None else max(1, min(cores, n_jobs if n_jobs > 0 else cores + 1 + n_jobs))


class _SharedLimit:
    """Holds BLAS and OpenMP to one thread. The limit is the whole process's, so the last to leave lifts it."""

    def __init__(self) -> None:
        self._lock, self._holders, self._limit = threading.Lock(), 0, contextlib.ExitStack()

    @contextlib.contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._limit.enter_context(threadpool_limits(1))
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._limit.close()


one_native_thread = _SharedLimit()
