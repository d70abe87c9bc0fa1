import json
import os
import signal
import subprocess
import sys
import time
import warnings
from types import SimpleNamespace

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from tables import mixed_table

from metapick import load
from metapick.cli.main import app, main

X, amount, bought = mixed_table()
QUICK = "--max-trials 3 --include logistic --include ridge --include tree --no-report"
FIT = f"fit shop.csv --target bought {QUICK}"


@pytest.fixture
def run(tmp_path, monkeypatch, capsys):
    """Runs a command line in a folder that holds shop.csv."""
    monkeypatch.chdir(tmp_path)
    X.assign(bought=bought).to_csv("shop.csv", index=False)

    def run(line, code=0):
        monkeypatch.setattr(sys, "argv", ["metapick", *line.split()])
        with warnings.catch_warnings(), pytest.raises(SystemExit) as leaving:
            main()
        out, err = capsys.readouterr()
        assert leaving.value.code == code, err
        return SimpleNamespace(out=out, err=err, json=json.loads(out) if "--json" in line else None)

    return run


def test_fit_predict_and_score_agree_with_each_other_and_scikit_learn(run):
    fitted = run(f"{FIT} --report")
    assert "classification with 2 classes (a guess" in fitted.err
    assert "logistic" in fitted.out
    assert sorted(os.listdir()) == ["shop.csv", "shop.metapick", "shop.metapick.html"]
    run("predict shop.metapick shop.csv --proba --id shop --out answers.csv")
    answers = pd.read_csv("answers.csv")
    assert list(answers) == ["shop", "prediction", "probability_no", "probability_yes"]
    np.testing.assert_allclose(answers.iloc[:, 2:], load("shop.metapick").predict_proba(X), atol=1e-6)
    scores = run("score shop.metapick shop.csv --json").json
    assert scores["roc_auc"] == pytest.approx(metrics.roc_auc_score(bought, answers["probability_yes"]))
    assert scores["f1"] == pytest.approx(metrics.f1_score(bought, answers["prediction"], pos_label="yes"))
    other = run("score shop.metapick shop.csv --positive no --metric recall --json").json
    assert other["recall"] == pytest.approx(
        metrics.recall_score(bought, answers["prediction"], pos_label="no")
    )


def test_a_file_as_a_spreadsheet_saves_it_gives_the_same_model(run):
    clean = run(f"{FIT} --json").json
    text = X.assign(Bought=bought).to_csv(sep=";", decimal=",", index=False, date_format="%d.%m.%Y")
    with open("shop.csv", "w", encoding="utf-8-sig", newline="\r\n") as file:
        file.write(f"Sales\n\n{text}\n\n")
    assert run(f"{FIT} --json").json["validation_score"] == pytest.approx(clean["validation_score"])


def test_regression_gives_intervals_and_contributions_that_add_up(run):
    X.assign(amount=amount).to_parquet("shop.parquet")
    X[:20].assign(size=[99, *X["size"][1:20]]).to_csv("new.csv", index=False)
    run(f"fit shop.parquet --target amount {QUICK}")
    printed = run("predict shop.metapick new.csv --interval 0.9 --explain --json")
    answers = pd.DataFrame(printed.json["predictions"])
    assert ((answers["lower"] < answers["prediction"]) & (answers["prediction"] < answers["upper"])).all()
    np.testing.assert_allclose(answers.filter(like="contribution_").sum(axis=1), answers["prediction"])
    assert "size" in printed.err


def test_unlabelled_rows_are_skipped_and_counted(run):
    X.assign(amount=amount.mask(amount.index < 3).mask(amount.index == 9, np.inf)).to_csv(
        "shop.csv", index=False
    )
    fitted = run(f"fit shop.csv --target amount {QUICK} --json")
    assert "Skipped 4 of 300 rows" in fitted.err
    assert fitted.json["rows"] == 296


def test_a_stated_task_wins_and_a_guessed_one_is_printed(run):
    pd.concat([X, X]).head(400).assign(code=np.arange(400) * 7 % 200).to_csv("shop.csv", index=False)
    line = "fit shop.csv --target code --max-trials 1 --include knn --cv 2 --no-report --json"
    guessed, stated = run(line), run(f"{line} --task classification")
    assert (guessed.json["task"], stated.json["task"]) == ("regression", "classification")
    assert "as regression (a guess" in guessed.err
    assert "a guess" not in stated.err


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ("--groups shop --weights weight", "keep groups whole"),
        ("--time day", "each later than"),
        ("--cv time", "each later than"),
        ("--cv 3", "in 3 folds"),
        ("--split part", "100 of the 300 rows, in 1 fold"),
    ],
)
def test_each_kind_of_split(run, options, words):
    X.assign(bought=bought, weight=2, part=["Train", "test", "train"] * 100).to_csv("shop.csv", index=False)
    assert words in run(f"{FIT} {options}").out
    assert (
        not set(options.split()) & {"shop", "weight", "part"} & set(load("shop.metapick").feature_names_in_)
    )


def test_a_recoded_target_stops_the_fit_until_it_is_settled(run):
    X.assign(bought=bought, receipt=np.where(bought == "yes", 7, 3)).to_csv("shop.csv", index=False)
    assert "'receipt' copies or recodes the target" in run(FIT, code=1).err
    assert run(f"{FIT} --drop receipt --json").json["validation_score"] > 0.05
    assert run(f"{FIT} --keep receipt --json").json["validation_score"] < 0.05


@pytest.mark.parametrize(
    ("line", "words"),
    [
        ("fit nothing.csv --target bought", "nothing.csv"),
        ("fit shop.csv --target left", "'size', 'noise'"),
        (f"{FIT} --out shop.csv", "also an input"),
        (f"{FIT} --out kept.txt", "is not a model"),
        (f"{FIT} --out nowhere/model", "folder nowhere does not exist"),
        (f"{FIT} --metric rmse", "metric for regression"),
        (f"{FIT} --positive maybe", "'maybe' is not one of"),
        (f"{FIT} --weights noise", "weights are missing, negative"),
        (f"{FIT} --time colour", "must hold dates or numbers"),
        (f"{FIT} --ranker best", "no ranker 'best'"),
        (f"{FIT} --budget 0", "above zero"),
        (f"{FIT} --add forest(leafs=2)", "no setting 'leafs'"),
        ("predict shop.metapick short.csv --out kept.txt", "'colour'"),
        ("predict shop.csv shop.csv --out kept.txt", "not a metapick file"),
        ("predict shop.metapick shop.csv --interval 0.9", "Use --proba"),
        ("score shop.metapick short.csv", "'bought'"),
        ("knowledge show nowhere", "not a knowledge base"),
    ],
)
def test_bad_input_gets_one_message_and_changes_no_file(run, tmp_path, line, words):
    run(FIT)
    X.drop(columns="colour").to_csv("short.csv", index=False)
    (tmp_path / "kept.txt").write_text("mine")
    before = {path: path.read_bytes() for path in tmp_path.iterdir()}
    failed = run(line, code=1)
    assert (failed.out, failed.err.count("Error:")) == ("", 1)
    assert words in failed.err
    assert {path: path.read_bytes() for path in tmp_path.iterdir()} == before


@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_fit_leaves_the_earlier_model_and_resumes(run, tmp_path, stop):
    run(FIT)
    earlier = (tmp_path / "shop.metapick").read_bytes()
    command = [
        sys.executable,
        "-m",
        "metapick",
        "fit",
        "shop.csv",
        "--target",
        "bought",
        "--max-trials",
        "999",
    ]
    with subprocess.Popen(command, stderr=subprocess.PIPE, preexec_fn=_heed_ctrl_c) as process:
        while len(list(tmp_path.glob("*.journal/trial-*.entry"))) < 2:
            assert process.poll() is None
            time.sleep(0.02)
        process.send_signal(stop)
        assert b"Traceback" not in process.stderr.read()
    assert (tmp_path / "shop.metapick").read_bytes() == earlier
    assert (tmp_path / "shop.interrupted.metapick").exists() == (stop == signal.SIGINT)
    assert "Going on from the" in run("fit shop.csv --target bought --max-trials 3 --no-report").err
    assert not list(tmp_path.glob("*.journal"))


def _heed_ctrl_c():
    signal.signal(signal.SIGINT, signal.SIG_DFL)  # A background job inherits it ignored


def test_knowledge_is_built_resumed_extended_shown_and_used(run, tmp_path):
    (tmp_path / "tables").mkdir()
    X.assign(amount=amount).to_parquet("tables/sums.parquet")
    X.assign(bought=bought).iloc[:, ::-1].to_csv("tables/buyers.csv", index=False)
    (tmp_path / "tables/manifest.csv").write_text("name,target,family\nbuyers,bought,shops\n")
    build = "knowledge build tables --out mine --include constant --include naive_bayes"
    assert sorted(run(f"{build} --json").json["datasets"]) == ["buyers", "sums"]
    first = pd.read_parquet("mine/results.parquet")
    (tmp_path / "tables/empty.csv").write_text("")
    assert list(run(f"{build} --include ridge --json", code=1).json["unusable"]) == ["empty"]
    assert len(first.merge(pd.read_parquet("mine/results.parquet"))) == len(first) == 4 * 5 + 2 * 3
    run(FIT)
    run("knowledge add shop.metapick --out mine")
    shown = {row["dataset"]: row for row in run("knowledge show mine --json").json["datasets"]}
    assert (shown["sums"]["task"], shown["shop"]["trials"]) == ("regression", 3)
    assert "ridge" in shown["sums"]["best"]
    run(f"{FIT} --knowledge mine --no-shipped")
    assert load("shop.metapick").experience_.datasets == 2


def test_the_demo_beats_chance_and_writes_nothing(run):
    result = run("demo --budget 2 --json").json
    assert result["table"]["test"]["metapick"]["roc_auc"] > 0.7
    assert os.listdir() == ["shop.csv"]


def test_each_command_takes_json_and_its_help_shows_an_example(run):
    names = [command.callback.__name__ for command in app.registered_commands]
    for name in [*names, "knowledge build", "knowledge add", "knowledge show", "knowledge openml"]:
        text = run(f"{name} --help").out
        assert "--json" in text
        assert f"  metapick {name}" in text


def test_help_loads_no_heavy_library():
    script = "import sys, metapick.cli.main; assert not {'numpy', 'pandas', 'sklearn'} & set(sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0


@pytest.mark.parametrize("file", ["sales.2024.csv", "sales.2024.parquet"])
def test_ids_are_carried_as_written_and_the_model_keeps_the_files_whole_name(run, file):
    orders = pd.array([None if at % 9 == 1 else 10**17 + at for at in range(300)], "Int64")
    table = X.assign(order_id=orders, version=["1.10", "1.25", "2.50"] * 100, bought=bought)
    table.to_csv(file, index=False) if file.endswith("csv") else table.to_parquet(file)
    assert "identifiers: 'order_id'" in run(f"fit {file} --target bought {QUICK}").out
    lines = run(f"predict sales.2024.metapick {file} --id order_id --id version").out.splitlines()
    assert [line.rpartition(",")[0] for line in lines[:3]] == ["order_id,version", f"{10**17},1.10", ",1.25"]
