import pickle
import shutil
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn.datasets import load_iris
from sklearn.model_selection import cross_val_score
from sklearn.naive_bayes import CategoricalNB

from metapick import AutoClassifier, load
from metapick.errors import InputError
from metapick.learners.weka import WekaClassifier
from metapick.learners.weka_folds import WekaFolds
from metapick.learners.weka_jars import WekaMissingError, find_jar

J48 = "weka.classifiers.trees.J48"
X, y = load_iris(return_X_y=True)


def jar_of(version):
    pytest.importorskip("jpype")
    if not shutil.which("java"):
        pytest.skip("Java is not installed")
    try:
        return str(find_jar(J48, version))
    except WekaMissingError:
        pytest.skip(f"Weka {version} is not installed")


@pytest.fixture(params=["3.6", "3.9"])
def jar(request):
    return jar_of(request.param)


def test_shared_folds_and_cfs_give_what_weka_gives_on_its_own(jar):
    noisy = np.c_[X, np.random.default_rng(0).normal(size=(len(X), 3))]
    model = WekaClassifier("weka.classifiers.lazy.IBk", cfs=True, jar=jar).fit(noisy, y)
    weka = model.weka()
    data = model.dataset(weka, noisy, y)
    evaluation = weka["weka.classifiers.Evaluation"](data)
    evaluation.crossValidateModel(model._classifier, data, 10, weka["java.util.Random"](1))
    folds = WekaFolds(noisy, y)
    assert folds.cross_validate(model)[0] == pytest.approx(evaluation.pctCorrect() / 100)
    assert folds.cross_validate(model.set_params(cfs=False))[0] < evaluation.pctCorrect() / 100


def test_a_trial_past_its_cap_is_stopped_and_the_next_one_runs(jar):
    folds = WekaFolds(X, y)
    slow = WekaClassifier("weka.classifiers.functions.MultilayerPerceptron", "-N 10000", jar=jar)
    accuracy, seconds = folds.cross_validate(slow, cap=0.1)
    assert np.isnan(accuracy) and seconds == 0.1
    assert folds.cross_validate(WekaClassifier(J48, jar=jar))[0] == pytest.approx(0.96)


def test_j48_gives_wekas_known_results_on_iris(jar):
    model = WekaClassifier(J48, jar=jar)
    assert WekaFolds(X, y).cross_validate(model)[0] == pytest.approx(0.96)
    assert model.fit(X, y).score(X, y) == pytest.approx(0.98)
    assert cross_val_score(model.set_params(options="-M 60"), X, y, cv=3).mean() < 0.7


def test_nominal_columns_and_missing_values_match_naive_bayes_by_hand(jar):
    rng = np.random.default_rng(0)
    codes, labels = rng.integers(0, 3, (60, 2)), np.repeat(["no", "yes"], 30)
    model = WekaClassifier("weka.classifiers.bayes.NaiveBayes", levels=[3, 3], jar=jar).fit(codes, labels)
    assert_allclose(model.predict_proba(codes), CategoricalNB().fit(codes, labels).predict_proba(codes))
    first_only = CategoricalNB().fit(codes[:, :1], labels).predict_proba([[1], [1]])
    assert_allclose(model.predict_proba([[1, np.nan], [1, 7]]), first_only)
    assert set(model.predict(codes)) == {"no", "yes"}


def test_cfs_hides_the_sepals(jar):
    model = WekaClassifier("weka.classifiers.lazy.IBk", ["-K", 5], cfs=True, jar=jar).fit(X, y)
    assert_array_equal(model.predict_proba(X * [9, 9, 1, 1]), model.predict_proba(X))


@pytest.mark.parametrize("classname", ["rules.ZeroR", "rules.OneR"])
def test_weights_count_even_where_weka_ignores_them(jar, classname):
    model = WekaClassifier(f"weka.classifiers.{classname}", jar=jar)
    assert (model.fit(X, y, sample_weight=np.where(y == 2, 1, 1e-9)).predict(X) == 2).all()


def test_a_model_pickles_and_starts_java_only_to_predict(jar):
    model = WekaClassifier(J48, jar=jar).fit(X, y)
    code = (
        "import pickle, sys; model, X = pickle.load(sys.stdin.buffer); assert 'jpype' not in sys.modules;"
        "pickle.dump(model.predict_proba(X), sys.stdout.buffer)"
    )
    child = subprocess.run(
        [sys.executable, "-c", code], input=pickle.dumps((model, X)), stdout=subprocess.PIPE
    )
    assert_array_equal(pickle.loads(child.stdout), model.predict_proba(X))


def test_both_versions_serve_one_process():
    models = [WekaClassifier(J48, jar=jar_of(version)).fit(X, y) for version in ("3.6", "3.9")]
    assert [model.weka_version_[:3] for model in models] == ["3.6", "3.9"]
    assert_array_equal(*(pickle.loads(pickle.dumps(model)).predict(X) for model in models))


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"classname": "J48"}, "has no class J48"),
        ({"options": "-Zork 3"}, "Illegal options"),
        ({"levels": [0]}, "levels has 1 entries"),
        ({"levels": [0, 2, 0, 0]}, "Column 1 must hold category codes"),
    ],
)
def test_bad_settings_are_explained(jar, settings, message):
    with pytest.raises(InputError, match=message):
        WekaClassifier(jar=jar, **settings).fit(X, y)


def test_a_missing_jar_is_explained(tmp_path):
    with pytest.raises(WekaMissingError, match=r"weka\.jar is missing"):
        WekaClassifier(jar=str(tmp_path / "weka.jar")).fit(X, y)
    with pytest.raises(WekaMissingError, match=r"No jar of Weka 1\.0 was found"):
        find_jar(J48, "1.0")


def test_missing_java_is_explained():
    code = (
        "import jpype._jvmfinder as finder; finder.JVMFinder.get_jvm_path = lambda self: '/no/libjvm.so';"
        f"from metapick.learners.weka_jars import *; Weka(Path({jar_of('')!r}))"
    )
    child = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert "WekaMissingError: Weka needs Java" in child.stderr


def test_sigterm_ends_a_process_that_runs_java_without_a_crash(tmp_path):
    code = (
        "import os, signal, time; from metapick.learners.weka_jars import *;"
        f"Weka(Path({jar_of('')!r})); os.kill(os.getpid(), signal.SIGTERM); time.sleep(20)"
    )
    assert subprocess.run([sys.executable, "-c", code], cwd=tmp_path).returncode == -signal.SIGTERM
    assert not list(tmp_path.iterdir())


def test_the_search_runs_weka_and_saves_it_as_foreign(tmp_path):
    weka = WekaClassifier(J48, jar=jar_of(""))
    table = pd.DataFrame({"petal": X[:, 3], "kind": np.array(["p", "q", "r"])[y]})
    search = AutoClassifier(time_budget=None, max_trials=1, n_jobs=1, extra_workflows={"j48": weka})
    assert search.fit(table, y).leaderboard_.set_index("workflow").at["j48", "state"] == "ok"
    search.save(tmp_path / "model.metapick")
    with pytest.raises(InputError, match="trusted"):
        load(tmp_path / "model.metapick")
    assert_array_equal(load(tmp_path / "model.metapick", trusted=True).predict(table), y)


def test_threads_that_share_a_model_get_its_answers_and_the_process_ends(jar):
    script = f"""
import numpy as np
from metapick import AutoClassifier, WekaClassifier
X = np.random.default_rng(0).normal(size=(3000, 3))
own = {{"weka": WekaClassifier("weka.classifiers.functions.Logistic", jar={jar!r})}}
model = AutoClassifier(include=[], extra_workflows=own, max_trials=1, cv=2).fit(X[:99], X[:99, 0] > X[:99, 1])
shared = [model.predict_proba(X) for _ in range(3)]
alone = model.set_params(n_jobs=1).predict_proba(X)
assert all(np.allclose(each, alone) for each in shared)
"""
    assert subprocess.run([sys.executable, "-c", script], timeout=90).returncode == 0
