"""Deadlines, failures and interruptions. The margins allow for a busy machine; benchmarks hold the 5%."""

import os
import signal
import subprocess
import sys
import time
from pathlib import Path

import numpy as np
import psutil
import pytest
from sklearn.linear_model import LogisticRegression
from tables import QUICK, Misbehaving, mixed_table
from threadpoolctl import threadpool_info

from metapick import AutoClassifier, InputError, MetapickWarning
from metapick.search import loop, record
from metapick.trials import folds, pool
from metapick.trials.cores import usable_cores

X, _, bought = mixed_table()
X_new, _, bought_new = mixed_table(seed=1)
SLACK = 1.5


def timed_fit(**settings):
    started = time.monotonic()
    model = AutoClassifier(random_state=0, **settings).fit(X, bought)
    return model, time.monotonic() - started


def state_of(model, workflow):
    return model.leaderboard_.set_index("workflow").loc[workflow, "state"]


@pytest.mark.parametrize("n_jobs", [1, 2])
def test_a_workflow_that_sleeps_is_stopped_and_a_good_model_comes_on_time(n_jobs):
    before = set(psutil.Process().children())
    model, seconds = timed_fit(time_budget=3, n_jobs=n_jobs, extra_workflows={"sleeper": Misbehaving()})
    assert seconds < 3 + SLACK
    assert state_of(model, "sleeper") == "timeout"
    assert model.score(X_new, bought_new) > 0.85
    assert set(psutil.Process().children()) <= before


class SlowOnAllRows(LogisticRegression):
    def fit(self, X, y):
        time.sleep(60 * (len(y) == 300))
        return super().fit(X, y)


def test_the_budget_covers_a_refit_that_never_ends():
    model, seconds = timed_fit(
        time_budget=2, cv="time", include=[], extra_workflows={"slow": SlowOnAllRows()}
    )
    assert seconds < 2 + SLACK
    assert model.score(X_new, bought_new) > 0.85


def test_a_tiny_budget_gives_a_baseline_and_says_so():
    with pytest.warns(MetapickWarning, match="baseline"):
        model, _ = timed_fit(time_budget=0.01)
    assert model.score(X_new, bought_new) > 0.8


def test_a_trial_that_time_cuts_between_folds_gets_no_score():
    extras = {"slow": Misbehaving(seconds=0.02)}
    with pytest.MonkeyPatch.context() as patch:
        run = folds.FoldRunner._run
        patch.setattr(
            folds.FoldRunner, "_run", lambda self, task: _stall_later_folds(task) or run(self, task)
        )
        model, _ = timed_fit(time_budget=2, cv=4, include=["logistic"], extra_workflows=extras, n_jobs=2)
    row = model.leaderboard_.set_index("workflow").loc["slow"]
    assert (row["state"], row["weight"]) == ("timeout", 0)
    assert np.isnan(row["score"])


def _stall_later_folds(task):
    time.sleep(60 * (task.workflow.name == "slow" and task.fold > 1))


@pytest.mark.parametrize(("how", "state"), [("crash", "crashed"), ("memory", "memory"), ("raise", "failed")])
def test_a_workflow_that_breaks_costs_one_trial(how, state):
    model = AutoClassifier(**QUICK, extra_workflows={"bad": Misbehaving(how)}).fit(X, bought)
    assert model.leaderboard_["state"].tolist() == ["ok", "ok", "ok", state]


def test_a_worker_that_outgrows_its_share_of_memory_is_stopped():
    with pool.WorkerPool(lambda size: (np.ones(size), time.sleep(30)), 1) as workers:
        workers._memory_each = 50e6
        workers.submit("ticket", 30_000_000, seconds=20)
        while not (ended := workers.collect()):
            pass
    assert ended[0][1].state == "memory"


@pytest.mark.parametrize("forks", [True, False])
def test_workers_use_one_thread_each_however_they_start(forks, monkeypatch):
    monkeypatch.setattr(pool, "_forks", lambda can=pool._forks: forks and can())
    with pool.WorkerPool(
        lambda _: (np.eye(2), [each["num_threads"] for each in threadpool_info()]), 1
    ) as workers:
        workers.submit("ticket", None)
        while not (ended := workers.collect()):
            pass
    assert set(ended[0][1][1]) == {1}


@pytest.mark.skipif(not hasattr(os, "sched_setaffinity"), reason="needs processor affinity")
def test_a_process_limited_to_one_core_uses_one():
    cores = os.sched_getaffinity(0)
    os.sched_setaffinity(0, [min(cores)])
    try:
        assert [usable_cores(n_jobs) for n_jobs in (None, -1, 64)] == [1, 1, 1]
    finally:
        os.sched_setaffinity(0, cores)


def test_a_seed_repeats_exactly_although_one_run_is_slowed_down(monkeypatch):
    settings = {"max_trials": 7, "cv": 2, "exclude": ["catboost"]}
    first, _ = timed_fit(**settings, n_jobs=1)
    run, rng = folds.FoldRunner._run, np.random.default_rng(0)
    monkeypatch.setattr(folds.FoldRunner, "_run", lambda *given: time.sleep(rng.random() / 5) or run(*given))
    second, _ = timed_fit(**settings, n_jobs=2)
    assert first.leaderboard_.drop(columns=["seconds", "ended"]).equals(
        second.leaderboard_.drop(columns=["seconds", "ended"])
    )
    np.testing.assert_array_equal(first.predict_proba(X_new), second.predict_proba(X_new))


def test_a_resumed_search_keeps_its_trials_and_is_no_worse(tmp_path):
    scores, seconds = [], {}
    for max_trials in (2, 4, 9):
        model = AutoClassifier(**QUICK | {"max_trials": max_trials}, journal=tmp_path, metric="roc_auc").fit(
            X, bought
        )
        scores.append(model.validation_score_)
        now = dict(zip(model.leaderboard_["workflow"], model.leaderboard_["seconds"], strict=True))
        assert len(now) == max_trials
        assert seconds.items() <= now.items()
        seconds = now
    assert scores == sorted(scores)
    with pytest.raises(InputError, match="other data"):
        AutoClassifier(**QUICK, journal=tmp_path).fit(X_new, bought_new)


def test_ctrl_c_leaves_the_best_model_so_far_and_a_journal_to_resume(tmp_path, monkeypatch):
    take = loop.Search._take

    def interrupt_after_two(search, trial):
        take(search, trial)
        if trial.number == 2:
            raise KeyboardInterrupt

    model = AutoClassifier(**QUICK, journal=tmp_path)
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(loop.Search, "_take", interrupt_after_two)
        model.fit(X, bought)
    assert model.score(X_new, bought_new) > 0.8
    earlier = model.leaderboard_.query("state == 'ok'")["seconds"]
    assert set(earlier) < set(model.fit(X, bought).leaderboard_["seconds"])


def test_an_error_in_the_last_step_loses_no_trial(tmp_path, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(record, "choose_weights", lambda *_: 1 / 0)
        AutoClassifier(**QUICK, journal=tmp_path).fit(X, bought)
    monkeypatch.setattr(pool.WorkerPool, "submit", None)
    assert len(AutoClassifier(**QUICK, journal=tmp_path).fit(X, bought).leaderboard_) == 4


@pytest.mark.parametrize("forks", [True, False])
def test_a_script_without_a_guard_that_is_killed_leaves_no_worker_and_no_file(forks, tmp_path):
    script = tmp_path / "script.py"
    script.write_text(
        "from tables import Misbehaving, mixed_table\n"
        "from metapick import AutoClassifier\n"
        "from metapick.trials import pool\n"
        + ("" if forks else "pool._forks = lambda: False\n")
        + "X, _, y = mixed_table()\n"
        "AutoClassifier(max_trials=1, include=['tree']).fit(X, y)\n"
        "print('ready', flush=True)\n"
        "AutoClassifier(max_trials=1, extra_workflows={'sleeper': Misbehaving()}).fit(X, y)\n"
    )
    environment = os.environ | {"PYTHONPATH": str(Path(__file__).parents[1]), "TMPDIR": str(tmp_path)}
    command = [sys.executable, script]
    with psutil.Popen(command, cwd=tmp_path, env=environment, stdout=subprocess.PIPE) as parent:
        assert parent.stdout.readline() == b"ready\n"
        time.sleep(1)
        children = parent.children(recursive=True)
        parent.send_signal(signal.SIGKILL)
    _, alive = psutil.wait_procs(children, timeout=15)
    assert children
    assert not [child for child in alive if child.status() != psutil.STATUS_ZOMBIE]
    assert list(tmp_path.iterdir()) == [script]
