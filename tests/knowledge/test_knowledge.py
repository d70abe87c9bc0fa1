from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from metapick import InputError, Knowledge, Workflow
from metapick.knowledge.costs import Costs, RunTimes
from metapick.knowledge.records import Findings
from metapick.learners.catalogue import Scope
from metapick.learners.training import Shape
from metapick.metrics import METRICS


def known(name, rows=1000, columns=10, seconds=1.0):
    facts = {"fit_rows": rows, "fit_columns": columns, "fit_classes": 0, "constant_rmse": 4.0}
    trials = [("ridge", "rmse", 1.0, seconds, "ok"), ("tree", "rmse", 5.0, seconds, "ok")]
    return Findings("regression", facts, trials).as_knowledge(name)


def test_the_shipped_knowledge_covers_the_catalogue_and_no_benchmark_table():
    shipped = Knowledge.load()
    held_out = (Path(__file__).parents[2] / "benchmarks/held_out.txt").read_text().split()
    assert len(held_out) == 24
    assert not set(held_out) & {*shipped.datasets["dataset"], *shipped.datasets["family"]}
    for task, least in [("classification", 35), ("regression", 15)]:
        for metric in METRICS[task]:
            results = shipped.results_for(task, metric)
            assert results["dataset"].nunique() >= least
            assert set(results["workflow"]) == {workflow.name for workflow in Scope().catalogue(task)}


def test_a_loss_enters_as_the_share_of_the_constant_models_loss_that_is_gone():
    assert known("a").results_for("regression", "neg_mean_squared_error")["score"].tolist() == [0.75, 1e-6]


def test_additions_at_the_same_time_lose_nothing(tmp_path):
    with ThreadPoolExecutor(4) as threads:
        list(threads.map(lambda name: Knowledge.extend(tmp_path, known(name)), "abcdefgha"))
    assert sorted(Knowledge.load(tmp_path).results["dataset"]) == sorted("abcdefgh" * 2)


def test_a_newer_format_is_refused(tmp_path):
    known("a").save(tmp_path)
    table = pd.read_parquet(tmp_path / "results.parquet")
    table.attrs["format"] += 1
    table.to_parquet(tmp_path / "results.parquet")
    with pytest.raises(InputError, match="newer format"):
        Knowledge.load(tmp_path)


def test_run_times_follow_a_power_law_within_and_beyond_the_known_sizes():
    rng, knowledge = np.random.default_rng(0), known("0", 100, 2, 2e-4)
    for name, (rows, columns) in enumerate(10 ** rng.uniform([2, 0.3], [5, 3], (60, 2)), 1):
        knowledge = knowledge.joined(known(str(name), rows, columns, 1e-6 * rows * columns))
    for rows, columns in [(3000, 30), (10**7, 30)]:
        (seconds,) = RunTimes(knowledge, "regression").predict([Workflow("ridge")], Shape(rows, columns, 0))
        assert seconds == pytest.approx(1e-6 * rows * columns, rel=0.3)


def test_a_slow_trial_raises_its_learners_costs_most():
    costs = Costs([Workflow("ridge"), Workflow("ridge", {"alpha": 9}), Workflow("tree")], np.ones(3))
    costs.observe(2, 0.1, at_least=True)
    costs.observe(0, 10)
    assert 1 < costs.seconds[2] < costs.seconds[1] < 10
