"""Kills `fit`, `knowledge build` and a live `stream` at seeded moments, then runs each on a full disk.

    python tests/interruptions.py 100

After each blow, all that had been finished must be there and open, and the same command must go on from it.
Commands are forked from this process, so that the moments fall in their work and not in their imports.
"""

import os
import resource
import signal
import sys
import tempfile
import time
import traceback
from pathlib import Path

import numpy as np
from tables import mixed_table

from metapick import Knowledge, load
from metapick.cli.main import main
from metapick.stream.demo import make_demand
from metapick.trials.journal import Journal

LEARNERS = "--include tree --include knn --include naive_bayes"


def run(line, seconds=None, most_bytes=None, feed=os.devnull):
    """Return the exit code of a command that is killed after `seconds`, or whose files cannot grow."""
    if not (child := os.fork()):
        try:
            sys.argv, sys.stdin = ["metapick", *line.split()], open(feed)  # noqa: SIM115
            sys.stdout = sys.stderr = open(os.devnull, "w")  # noqa: SIM115
            if most_bytes:
                resource.setrlimit(resource.RLIMIT_FSIZE, (most_bytes, most_bytes))
            main()
        except SystemExit as leaving:
            os._exit(leaving.code or 0)
        except BaseException:
            traceback.print_exc(file=sys.__stderr__)
        os._exit(99)
    if seconds is not None:
        time.sleep(seconds)
        os.kill(child, signal.SIGKILL)
    return os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])


def trials_in(folder):
    journals = {path.parent for path in Path(folder).rglob("*.entry")}
    return {
        (path, trial.workflow.name, trial.seconds) for path in journals for trial in Journal(path).trials()
    }


class Fit:
    def __init__(self):
        X, _, bought = mixed_table()
        X.assign(bought=bought).to_csv("shop.csv", index=False)
        self.X, self.done, self.searches = X, set(), 0

    def go(self, **blow):
        """Each search has a journal of its own, and all save to one model."""
        journal = f"journal-{self.searches}"
        line = (
            f"fit shop.csv --target bought --max-trials 12 --cv 2 {LEARNERS} --journal {journal} --no-report"
        )
        code = run(line, **blow)
        self.searches += code == 0
        return code

    def check(self):
        done = trials_in(".")
        assert self.done <= done
        assert len(load("shop.metapick").predict(self.X)) == len(self.X)
        self.done = done


class Build:
    def __init__(self):
        Path("tables").mkdir()
        self.done, self.datasets, self.tables, self.whole = set(), set(), 0, True

    def go(self, **blow):
        """A table is added whenever the last run got to the end. The oldest leaves the folder, not the base."""
        if self.whole:
            X, _, bought = mixed_table(rows=100, seed=self.tables)
            X.assign(bought=bought).to_csv(f"tables/t{self.tables}.csv", index=False)
            Path(f"tables/t{self.tables - 2}.csv").unlink(missing_ok=True)
            self.tables += 1
        code = run("knowledge build tables --out base --include knn --exclude cfs", **blow)
        self.whole = code == 0
        return code

    def check(self):
        done, datasets = trials_in("base"), set(Knowledge.load("base").results["dataset"])
        assert self.done <= done
        assert self.datasets <= datasets
        assert len(datasets) == self.tables or not self.whole
        self.done, self.datasets = done, datasets


class Stream:
    def __init__(self):
        X, y = make_demand(20_000)
        self.header, *self.lines = X.assign(demand=y).to_csv(index=False).splitlines(keepends=True)
        self.rows = 0

    def go(self, **blow):
        Path("feed.csv").write_text("".join([self.header, *self.lines[self.rows : self.rows + 120]]))
        line = (
            "stream - --target demand --task regression --window 100 --checkpoint state --checkpoint-every 10"
        )
        return run(line, feed="feed.csv", **blow)

    def check(self):
        status = load("state").status_
        assert status["forecast"] >= self.rows
        assert (status["scored"], status["waiting"]) == (status["forecast"], 0)
        self.rows = status["forecast"]


def strike(job, moments):
    assert job.go() == 0
    job.check()
    started = time.monotonic()
    assert job.go() == 0
    whole = time.monotonic() - started
    job.check()
    codes = []
    for share in np.random.default_rng(0).uniform(0, 1.1, moments):
        codes.append(job.go(seconds=share * whole))
        job.check()
    assert set(codes) <= {0, -signal.SIGKILL}, codes
    assert job.go() == 0
    job.check()
    for most_bytes in (100, 3000):
        assert job.go(most_bytes=most_bytes) == 1
        job.check()
    assert job.go() == 0
    job.check()
    return codes.count(-signal.SIGKILL)


if __name__ == "__main__":
    for kind in (Fit, Build, Stream):
        with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
            os.chdir(folder)
            print(
                f"{kind.__name__}: killed {strike(kind(), int(sys.argv[1]))} times, nothing lost", flush=True
            )
