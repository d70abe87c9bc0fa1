"""How many cores and how much memory may be used, and keeping native libraries from using more."""

import contextlib
import sys
import threading
from collections.abc import Iterator
from functools import lru_cache
from pathlib import Path

import psutil
from threadpoolctl import ThreadpoolController


def usable_cores(n_jobs: int | None) -> int:
    """`n_jobs` as scikit-learn reads it, within the limits set on this process; None means all."""
    from loky import cpu_count

    cores = min(cpu_count(), 61) if sys.platform == "win32" else cpu_count()  # Windows waits on no more pipes
    return cores if n_jobs is None else max(1, min(cores, n_jobs if n_jobs > 0 else cores + 1 + n_jobs))


def free_memory() -> int:
    """In bytes. psutil sees the whole machine's, also from inside a container."""
    free = int(psutil.virtual_memory().available)
    with contextlib.suppress(OSError, ValueError):  # No control group, or one without a limit
        return min(
            free, int(Path("/sys/fs/cgroup/memory.max").read_text()) - psutil.Process().memory_info().rss
        )
    return free


@lru_cache(maxsize=1)
def _native_libraries(_modules_imported: int) -> ThreadpoolController:
    """Finding them takes longer than predicting a thousand rows, so it is done again only after an import."""
    return ThreadpoolController()


class _SharedLimit:
    """Holds BLAS and OpenMP to one thread. The limit is the whole process's, so the last to leave lifts it."""

    def __init__(self) -> None:
        self._lock, self._holders, self._limit = threading.Lock(), 0, contextlib.ExitStack()

    @contextlib.contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._holders:
                self._limit.enter_context(_native_libraries(len(sys.modules)).limit(limits=1))
            self._holders += 1
        try:
            yield
        finally:
            with self._lock:
                self._holders -= 1
                if not self._holders:
                    self._limit.close()


one_native_thread = _SharedLimit()
