"""A bar on a terminal, with the time left and the best score so far. Elsewhere it shows nothing."""

import math
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from metapick.search.record import Record


@contextmanager
def progress_bar(
    record: Record, deadline: float, max_trials: float, wanted: bool
) -> Iterator[Callable[[], None]]:
    """Yield the function that redraws it."""
    if not (wanted and sys.stderr is not None and sys.stderr.isatty()):
        yield lambda: None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TextColumn

    started, drawn, timed = time.monotonic(), 0.0, math.isfinite(deadline)
    columns = BarColumn(20), TextColumn("{task.description}", markup=False)
    # No thread of its own: workers are forked while it shows.
    with Progress(*columns, console=Console(stderr=True), auto_refresh=False, transient=True) as bar:
        task = bar.add_task("Starting", total=1)

        def redraw() -> None:
            nonlocal drawn
            if (now := time.monotonic()) - drawn < 0.1:
                return
            drawn, count = now, len(record.trials)
            parts = [f"{max(0, deadline - now):.0f} s left"] if timed else []
            parts.append(f"{count} trials")
            parts += [
                f"best {record.metric.name} {record.score_of(best):.5g}" for best in record.finished[:1]
            ]
            done = max(count / max_trials, (now - started) / max(deadline - started, 1e-9))
            bar.update(task, completed=done, description="  ".join(parts), refresh=True)

        yield redraw
