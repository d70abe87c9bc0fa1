"""What earlier releases stored must open whole. Run this file to write the samples of a new format version."""

import shutil
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

from metapick import AutoClassifier, AutoRegressor, Knowledge, load
from metapick.knowledge import base
from metapick.search import estimators
from metapick.search.model import Member
from metapick.trials import journal

SAMPLES = Path(__file__).parent / "samples"
BOTH = [
    "constant",
    "lightgbm(rounds=2)",
    "catboost(rounds=2,depth=2,view=native)",
    "cfs+forest(trees=2)",
    "knn",
]
WORKFLOWS = {
    "classes": [*BOTH, "adaboost(trees=2)", "naive_bayes", "logistic", "svm_poly", "network(width=2,bins=4)"],
    "numbers": [*BOTH, "ridge(target=log,view=ranked)", "svm_rbf", "kernel_ridge(rounds=2)", "mars", "ppr"],
}


def table(kind):
    """Made without a random generator, whose streams may change."""
    step = np.arange(60)
    size = (step * 37 % 60) / 10
    X = pd.DataFrame(
        {
            "id": step + 1,
            "size": np.where(step % 13, size, np.nan),
            "shop": [f"s{number}" for number in step * 7 % 15],
            "member": step % 4 == 0,
            "day": pd.Timestamp("2020-01-01") + pd.to_timedelta(step * 53 % 400, unit="D"),
            "note": [
                f"the {'big' if x > 3 else 'small'} one came in box {at} of many" for at, x in enumerate(size)
            ],
        }
    )
    return X, np.array(["a", "b", "c"])[(size // 2).astype(int)] if kind == "classes" else size**2 + step % 3


def search(kind, folder, count):
    extras = {name: name for name in WORKFLOWS[kind][-count:]}
    estimator = AutoClassifier if kind == "classes" else AutoRegressor
    return estimator(
        max_trials=count, include=[], extra_workflows=extras, cv=2, random_state=0, journal=folder
    )


@pytest.mark.parametrize("version", range(1, estimators.FORMAT_VERSION + 1))
@pytest.mark.parametrize("kind", WORKFLOWS)
def test_a_stored_model_of_every_learner_predicts_as_it_did(kind, version):
    model, (X, y) = load(SAMPLES / f"{kind}-{version}.metapick"), table(kind)
    expected = np.loadtxt(SAMPLES / f"{kind}-{version}.txt")
    np.testing.assert_allclose(model.model_.respond(X[:8]), expected, rtol=1e-5)
    assert sorted(model.leaderboard_["workflow"]) == sorted(WORKFLOWS[kind])
    assert model.refit(X, y).score(X, y) > 0.5


@pytest.mark.parametrize("version", range(1, journal.FORMAT_VERSION + 1))
def test_a_stored_journal_resumes(version, tmp_path):
    folder = shutil.copytree(SAMPLES / f"journal-{version}", tmp_path / "journal")
    (earlier,) = journal.Journal(folder).trials()
    board = search("classes", folder, 2).fit(*table("classes")).leaderboard_
    assert len(board) == 2
    assert earlier.seconds in board["seconds"].tolist()


@pytest.mark.parametrize("version", range(1, base.FORMAT_VERSION + 1))
def test_a_stored_knowledge_base_advises(version):
    knowledge = Knowledge.load(SAMPLES / f"knowledge-{version}")
    model = AutoRegressor(max_trials=1, ranker="ar", knowledge=knowledge).fit(*table("numbers"))
    assert (model.best_workflow_.name, model.experience_.datasets) == ("ridge", 1)


def crossable():
    step = np.arange(1200)
    X = np.column_stack([step % 10, step // 10 % 8, step * 7 % 13 + 1.0, step % 3 + 1.0])
    return X, (X[:, 0] * 8 + X[:, 1]) ** 2 % 11 + X[:, 3] / X[:, 2]


def test_stored_crosses_find_their_combinations_again():
    model = load(SAMPLES / "crossed-1.metapick")
    view = model.model_.members[0].models[0].view
    assert view.formulas and view.combinations
    np.testing.assert_allclose(model.predict(crossable()[0][:8]), np.loadtxt(SAMPLES / "crossed-1.txt"), 1e-5)


def write_crossed_sample():
    X, y = crossable()
    X = pd.DataFrame(X).astype({0: "category", 1: "category"})
    extras = {"crossed": "ridge(view=crossed)"}
    model = AutoRegressor(max_trials=1, include=[], extra_workflows=extras, cv=2, random_state=0).fit(X, y)
    model.save(SAMPLES / f"crossed-{estimators.FORMAT_VERSION}.metapick")
    np.savetxt(SAMPLES / f"crossed-{estimators.FORMAT_VERSION}.txt", model.predict(X[:8]), "%.9g")


def write_samples():
    import tempfile

    write_crossed_sample()
    for kind, names in WORKFLOWS.items():
        with tempfile.TemporaryDirectory() as folder:
            model = search(kind, folder, len(names)).fit(*table(kind))
            model.model_.members = [
                Member.of(trial, 1 / len(names)) for trial in journal.Journal(folder).trials()
            ]
        model.save(SAMPLES / f"{kind}-{estimators.FORMAT_VERSION}.metapick")
        answers = model.model_.respond(table(kind)[0][:8])
        np.savetxt(SAMPLES / f"{kind}-{estimators.FORMAT_VERSION}.txt", answers, "%.9g")
    search("classes", SAMPLES / f"journal-{journal.FORMAT_VERSION}", 1).fit(*table("classes"))
    findings = (
        AutoRegressor(max_trials=1, include=["ridge"], exclude=["cfs", "*(*"])
        .fit(*table("numbers"))
        .findings_
    )
    (folder := SAMPLES / f"knowledge-{base.FORMAT_VERSION}").mkdir(exist_ok=True)
    findings.as_knowledge("sample").save(folder)


if __name__ == "__main__":
    write_samples()
