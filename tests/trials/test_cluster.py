import os
import pickle
import threading
import time

import numpy as np
import psutil
import pytest
from tables import QUICK, Misbehaving, mixed_table

from metapick import AutoClassifier, Knowledge
from metapick.knowledge.builder import build_knowledge, find_tables
from metapick.trials.cluster import ClusterPool

distributed = pytest.importorskip("distributed")
X, _, bought = mixed_table()


@pytest.fixture(scope="module")
def client():
    settings = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "host": "127.0.0.1",
        "dashboard_address": "127.0.0.1:0",
    }
    with (
        distributed.LocalCluster(**settings) as cluster,
        distributed.Client(cluster, set_as_default=False) as client,
    ):
        client.run(lambda: __import__("metapick.search.estimators") and None)
        yield client


def test_a_cluster_gives_the_local_model_and_keeps_nothing(client):
    local = AutoClassifier(**QUICK).fit(X, bought)
    remote = AutoClassifier(**QUICK, client=client.scheduler.address).fit(X, bought)
    np.testing.assert_array_equal(remote.predict_proba(X), local.predict_proba(X))
    workers = [psutil.Process(pid) for pid in client.run(os.getpid).values()]
    patience = time.monotonic() + 20
    while any(worker.children() for worker in workers) and time.monotonic() < patience:
        time.sleep(0.1)
    assert not any(worker.children() for worker in workers)


def test_a_model_that_was_given_a_client_pickles_with_its_address(client):
    model = AutoClassifier(**QUICK, client=client).fit(X, bought)
    copy = pickle.loads(pickle.dumps(model))
    assert (copy.client, model.client) == (client.scheduler.address, client)
    np.testing.assert_array_equal(copy.predict_proba(X), model.predict_proba(X))


def test_the_builder_runs_on_a_cluster(client, tmp_path):
    X.assign(bought=bought).to_csv(tmp_path / "shop.csv", index=False)
    outcomes = build_knowledge(
        find_tables(tmp_path), tmp_path / "out", include=["naive_bayes"], client=client
    )
    assert [error for _, error in outcomes] == [None]
    assert set(Knowledge.load(tmp_path / "out").results["state"]) == {"ok"}


def test_the_budget_holds_with_a_sleeper_and_a_worker_killed_midway(client):
    victim = psutil.Process(next(iter(client.run(os.getpid).values())))
    killer, started = threading.Timer(2.5, victim.kill), time.monotonic()
    killer.start()
    model = AutoClassifier(5, client=client, extra_workflows={"sleeper": Misbehaving()}).fit(X, bought)
    killer.join()
    assert time.monotonic() - started < 7
    states = model.leaderboard_.set_index("workflow")["state"]
    assert states["sleeper"] != "ok"
    assert (states == "crashed").sum() <= 1
    assert model.score(X, bought) > 0.9


def test_the_data_is_sent_again_when_every_worker_has_restarted(client):
    with ClusterPool(abs, client.cluster, cpu_time=False) as pool:
        client.restart_workers(list(client.nthreads()))
        answers = []
        while 3 not in answers and len(answers) < 4:
            pool.submit(None, -3)
            while not (ended := pool.collect()):
                pass
            answers.append(ended[0][1])
    assert answers[-1] == 3


def test_waiting_for_a_cluster_that_was_named_by_address_does_not_spin(client):
    with ClusterPool(time.sleep, client.scheduler.address, cpu_time=False) as pool:
        pool.submit(None, 30)
        started = time.monotonic()
        assert [pool.collect() for _ in range(3)] == [[]] * 3
        assert time.monotonic() - started > 0.2
