"""Measuring a call or a process."""

import json
import subprocess
import time
import timeit
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

import psutil


class Timing(NamedTuple):
    job: str
    ours: float
    against: str
    theirs: float
    unit: str


class Ended(NamedTuple):
    printed: bytes
    seconds: float
    peak_mb: float


def fastest(call, repeats):
    return min(timeit.repeat(call, number=1, repeat=repeats))


def run_watched(command, memory="rss", stdin=None):
    """Run a command, and note the most memory that it and its workers held together.

    `rss` counts a page that they share once for each of them, and `pss` once in all, but is slow to read.
    """
    began, peak = time.monotonic(), 0
    with psutil.Popen([str(part) for part in command], stdin=stdin, stdout=subprocess.PIPE) as process:
        while True:
            try:
                printed = process.communicate(timeout=0.1 if memory == "rss" else 0.5)[0]
                break
            except subprocess.TimeoutExpired:
                with suppress(psutil.Error):
                    family = [process, *process.children(recursive=True)]
                    read = psutil.Process.memory_info if memory == "rss" else psutil.Process.memory_full_info
                    peak = max(peak, sum(getattr(read(each), memory) for each in family))
    if process.returncode:
        raise SystemExit(f"{command} failed")
    return Ended(printed, time.monotonic() - began, peak / 1e6)


def call_apart(python, function, *arguments):
    """Call a function of this package in a process of its own. Return its answer, and the peak memory."""
    code = (
        f"import json, sys; sys.path.insert(0, {str(Path(__file__).parents[1])!r}); "
        f"from {function.__module__} import {function.__name__} as call; print(json.dumps(call(*{arguments!r})))"
    )
    ended = run_watched([python, "-c", code], "pss")
    return json.loads(ended.printed.splitlines()[-1]), ended.peak_mb
