"""Compare the stream estimators with their peers, or time the `metapick stream` command.

    python benchmarks/streams.py DATA --results FOLDER --systems blend arf last-label
    python benchmarks/streams.py DATA --command

DATA holds a Parquet file per stream and a manifest.csv with the columns name, task, target, time_column,
window, horizon and block. A run that FOLDER already holds is not repeated.
"""

import argparse
import json
import os
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
from printing import print_table
from scipy.stats import gmean
from stream_data import TUNED_ON, read_streams
from stream_systems import SYSTEMS


def replay(system, stream, rows=None):
    """Own the labels: after each block, hand over all but those of the last `horizon` rows."""
    rows = min(rows or len(stream.y), len(stream.y))
    predictions, handed, began = [], 0, time.process_time()
    for start in range(0, rows, stream.block):
        stop = min(start + stream.block, rows)
        predictions.extend(system.forecast(stream.X[start:stop]))
        if stop - stream.horizon > handed:
            system.observe(stream.y[handed : stop - stream.horizon].copy())
            handed = stop - stream.horizon
    seconds = time.process_time() - began
    # The first window is every system's warm-up.
    guesses, truth = np.array(predictions[stream.window :], stream.y.dtype), stream.y[stream.window : rows]
    if guesses.ndim == 2:
        guesses = guesses[:, np.nanargmin(((guesses - truth[:, None]) ** 2).mean(axis=0))]
    losses = (guesses - truth) ** 2 if stream.task == "regression" else guesses != truth
    return {"losses": losses.astype(float), "speed": rows / seconds}


def result_of(name, stream, folder, rows):
    path = folder / f"{stream.name}.{name}.npz"
    if not path.exists():
        replay(SYSTEMS[name](stream), stream, stream.window + stream.block)  # Imports and compiles.
        np.savez(path, **replay(SYSTEMS[name](stream), stream, rows))
    with np.load(path) as saved:
        return dict(saved)


def error_ratio(ours, theirs):
    shared = min(len(ours["losses"]), len(theirs["losses"]))
    mine, other = (run["losses"][:shared].sum() for run in (ours, theirs))
    return 1.0 if mine == other else mine / other


def figure(number):
    return f"{number:.{3 if number < 0.01 else 2}f}"


def compare(streams, names, folder, rows):
    """Print the first system's error as a share of each other's, and its speed as a multiple."""
    folder.mkdir(parents=True, exist_ok=True)
    runs = [[result_of(name, stream, folder, rows) for name in names] for stream in streams]
    errors = np.array([[error_ratio(ours, other) for other in others] for ours, *others in runs])
    speeds = np.array([[ours["speed"] / other["speed"] for other in others] for ours, *others in runs])
    groups = {}
    for at, stream in enumerate(streams):
        half = "tuned on" if stream.name in TUNED_ON else "held out"
        for group in (f"{stream.task}, {half}", f"{stream.task}, all"):
            groups.setdefault(f"**{group}**", []).append(at)
    for title, ratios in (("Error", errors), ("Rows per CPU second", speeds)):
        lines = [[stream.name, *line] for stream, line in zip(streams, ratios, strict=True)]
        lines += [[group, *gmean(ratios[groups[group]])] for group in sorted(groups, reverse=True)]
        print_table([f"{title}: {names[0]} over", *names[1:]], lines, figure)


def time_command(stream):
    command = [sys.executable, "-m", "metapick", "stream", str(stream.path), "--json"]
    for option in ("target", "task", "window", "block", "horizon"):
        command += [f"--{option}", str(getattr(stream, option))]
    began = time.perf_counter()
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        result = json.load(process.stdout)
        usage = os.wait4(process.pid, 0)[2]
    speed = len(stream.y) / (time.perf_counter() - began)
    error = f"NMSE {result['nmse']:.3f}" if "nmse" in result else f"{1 - result['accuracy']:.2%} wrong"
    covered = f"{result['coverage']:.1%}" if "coverage" in result else ""
    megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
    speeds = f"{result['rows_per_second']:,.0f}", f"{speed:,.0f}"
    return [stream.name, f"{len(stream.y):,}", error, covered, *speeds, f"{megabytes:.0f}"]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("data", type=Path)
    parser.add_argument("--results", type=Path, default=Path("results/streams"))
    parser.add_argument("--systems", nargs="+", choices=SYSTEMS, default=["blend", "arf", "last-label"])
    parser.add_argument("--streams", nargs="+", help="only these streams")
    parser.add_argument("--task", choices=["regression", "classification"], help="only streams of this task")
    parser.add_argument("--rows", type=int, help="stop new runs here; errors are compared on shared rows")
    parser.add_argument("--command", action="store_true", help="time `metapick stream` on each file")
    options = parser.parse_args()
    streams = [one for one in read_streams(options.data, options.streams) if options.task in (None, one.task)]
    if options.command:
        header = [
            "Stream",
            "Rows",
            "Error",
            "In the 90% interval",
            "Rows/s",
            "Rows/s with start-up",
            "Peak MB",
        ]
        print_table(header, [time_command(stream) for stream in streams])
    else:
        compare(streams, options.systems, options.results, options.rows)


if __name__ == "__main__":
    main()
