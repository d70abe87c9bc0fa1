"""Run the stream paper's study. It goes on from where it last stopped.

python -m studies.stream_characterization.run STREAMS --jobs 2
"""

import argparse
import json
import sys
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor, as_completed
from pathlib import Path
from typing import Any

import pandas as pd
from threadpoolctl import threadpool_limits

from benchmarks.stream_data import read_streams
from metapick.data.atomic import atomic_write
from studies.stream_characterization.base_level import record
from studies.stream_characterization.experiments import jobs_of

RESULTS = Path(__file__).with_name("results.jsonl")
KEY = ["experiment", "stream", "variant"]


def timed(task: Callable[..., dict[str, Any] | None], *arguments: Any) -> dict[str, Any]:
    began = time.process_time()
    with threadpool_limits(1):
        return (task(*arguments) or {}) | {"seconds": round(time.process_time() - began, 1)}


def read_results(path: Path) -> list[dict[str, Any]]:
    return [json.loads(line) for line in path.read_text().splitlines()] if path.exists() else []


def write_results(lines: list[dict[str, Any]], path: Path) -> None:
    ordered = sorted(lines, key=lambda line: [line[part] for part in KEY])
    with atomic_write(path) as file:
        file.writelines(f"{pd.Series(line).to_json(double_precision=5)}\n".encode() for line in ordered)


def run(folder: Path, recordings: Path, results: Path, workers: int, names: list[str]) -> None:
    lines = read_results(results)
    done = {tuple(line[part] for part in KEY) for line in lines}
    left = [
        (stream, job, recordings / f"{stream.name}.{job.refit_every}.npz")
        for stream in read_streams(folder, names)
        for job in jobs_of(stream)
        if (job.experiment, stream.name, job.variant) not in done
    ]
    missing = {
        path: (stream, job.refit_every) for stream, job, path in left if job.refit_every and not path.exists()
    }
    recordings.mkdir(parents=True, exist_ok=True)
    with ProcessPoolExecutor(workers) as pool:
        for future in [pool.submit(timed, record, *what, path) for path, what in missing.items()]:
            print(f"Recorded a base level in {future.result()['seconds']:.0f} s", file=sys.stderr)
        keys = {
            pool.submit(timed, job.run, stream, path): (job.experiment, stream.name, job.variant)
            for stream, job, path in left
        }
        for future in as_completed(keys):
            lines.append(dict(zip(KEY, keys[future], strict=True)) | future.result())
            write_results(lines, results)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("streams", type=Path, help="a folder with manifest.csv and NAME.parquet")
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--stream", action="append", default=[], help="only this one; may be repeated")
    parser.add_argument("--recordings", type=Path, default=Path("results/recordings"))
    parser.add_argument("--results", type=Path, default=RESULTS)
    given = parser.parse_args()
    run(given.streams, given.recordings, given.results, given.jobs, given.stream)
