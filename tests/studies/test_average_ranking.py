import shutil

import numpy as np
import pandas as pd
import pytest

from metapick.learners.weka_folds import WekaFolds
from metapick.learners.weka_jars import WekaMissingError
from studies.average_ranking import autoweka, report, run
from studies.average_ranking.workflows import PORTFOLIOS, WORKFLOWS


@pytest.fixture
def table():
    """A small table of mixed columns, which both of Weka's versions are installed to learn."""
    pytest.importorskip("jpype")
    try:
        WORKFLOWS["J48"].estimator([]), WORKFLOWS["RandomForest"].estimator([])
    except WekaMissingError as error:
        pytest.skip(str(error))
    if not shutil.which("java"):
        pytest.skip("Java is not installed")
    rng, labels = np.random.default_rng(0), np.arange(48) % 3
    size = np.where(rng.random(48) < 0.1, np.nan, labels + rng.normal(0, 0.1, 48))
    return pd.DataFrame({"size": size, "colour": rng.choice(["red", "blue", None], 48), "kind": labels})


def made_up_results(datasets):
    rng = np.random.default_rng(0)
    rows = [
        (
            name,
            workflow,
            rng.uniform(0.5, 0.8) + 0.2 * (not workflow.startswith("cfs+")),
            rng.lognormal(),
            "ok",
            name,
        )
        for name in datasets
        for workflow in WORKFLOWS
    ]
    return pd.DataFrame(rows, columns=run.COLUMNS)


def test_the_portfolios_have_the_papers_sizes():
    assert [len(workflows) for workflows in PORTFOLIOS.values()] == [62, 62, 124, 92, 184]


def test_an_algorithm_without_settings_has_the_defaults_of_its_class(table):
    for name in sorted(set(PORTFOLIOS["AR*"]) - {"A1DE", "MultilayerPerceptron"}):
        if "_" not in name:
            estimator = WORKFLOWS[name].estimator([])
            weka = estimator.weka()
            ours, default = estimator.unfitted(weka), weka[estimator.classname]()
            assert list(ours.getOptions()) == list(default.getOptions()), name


def test_every_workflow_runs_on_nominal_and_missing_values(table):
    data = run.Dataset.of(table, "kind")
    assert data.levels == [0, 2]
    folds = WekaFolds(data.X, data.y, folds=2)
    scores = {
        name: folds.cross_validate(workflow.estimator(data.levels))[0] for name, workflow in WORKFLOWS.items()
    }
    assert scores["ZeroR"] == pytest.approx(1 / 3)
    assert min(scores[name] for name in ("A1DE", "cfs+AdaBoostM1_LMT", "END_ND_J48", "RandomForest")) > 0.7


def test_a_run_goes_on_after_a_line_cut_short(table, tmp_path):
    table.to_parquet(tmp_path / "tiny.parquet")
    (tmp_path / "manifest.csv").write_text(
        "name,target,rows,features,group,family\ntiny,kind,48,2,paper37,f\n"
    )
    earlier = made_up_results(["tiny"]).query("workflow not in ('J48', 'HoeffdingTree')").to_csv(index=False)
    (results := tmp_path / "results.csv").write_text(earlier + "tiny,J48,0.1")
    run.run(tmp_path, results, jobs=1, names=[])
    assert results.read_text().startswith(earlier)
    added = pd.read_csv(results)[182:]
    assert sorted(added["workflow"]) == ["HoeffdingTree", "J48"]
    assert (added["state"] == "ok").all() and (added["score"] > 0.7).all()


def test_a_trial_over_the_cap_is_a_timeout(table):
    (outcome,) = run.trials([("tiny", "J48", run.Dataset.of(table, "kind"))], jobs=1, cap=1e-6)
    assert outcome[3:] == (1e-6, "timeout") and np.isnan(outcome[2])


def test_the_contest_counts_only_tests_that_end_in_time(monkeypatch):
    outcomes = [("", "c", 0.9, 5.0, "ok"), ("", "a", 0.6, 1.0, "ok"), ("", "b", 0.7, 2.0, "ok")]
    monkeypatch.setattr(autoweka, "trials", lambda tasks, jobs: iter(outcomes))
    assert [autoweka.best_within(seconds, list("abc"), None) for seconds in (0.5, 7, 8)] == [
        "ZeroR",
        "b",
        "c",
    ]


def test_the_report_draws_the_figures_and_says_what_is_missing(tmp_path, capsys):
    made_up_results("pqrs")[:-1].to_csv(tmp_path / "results.csv", index=False)
    contest = [("p", 0.8, "J48", 0.9, 0.8), ("q", 0.8, "J48", 0.7, 0.9)]
    pd.DataFrame(contest, columns=autoweka.COLUMNS).to_csv(tmp_path / "contest.csv", index=False)
    report.report(tmp_path / "results.csv", tmp_path / "contest.csv", tmp_path / "out")
    printed = capsys.readouterr().out
    assert "Only 3 of 37" in printed and "may understate" in printed
    assert "| Always running CFS hurts | holds (p = 0.25) | holds (p = 0.25) |" in printed
    assert "| metapick at 10 s, 2 datasets | 1 | 0 | 1 |" in printed
    assert sorted(path.name for path in (tmp_path / "out").glob("*.pdf")) == ["figure2.pdf", "figure3.pdf"]
