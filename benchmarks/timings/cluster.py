"""The same trials on local workers, and on a Dask cluster of as many on this machine."""

from functools import partial

from table_systems import CORES

from metapick import AutoClassifier
from timings.clocks import Timing, fastest
from timings.large import table

TRIALS = 8


def same_trials():
    from distributed import Client, LocalCluster

    settings = {"n_workers": CORES, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with LocalCluster(**settings) as cluster, Client(cluster, set_as_default=False) as client:
        for rows, include in ((2_000, None), (200_000, ["logistic", "naive_bayes", "mlp"])):
            search = partial(AutoClassifier, max_trials=TRIALS, cv=4, include=include, random_state=0)
            X, y = table(rows, 24, 0)
            there, here = (fastest(partial(search(client=c).fit, X, y), 2) for c in (client, None))
            yield Timing(f"{TRIALS} trials on {rows:,} rows through Dask", there, "Local workers", here, "s")
