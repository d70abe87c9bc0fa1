import io
import json
import shutil
import signal
import subprocess
import sys

import numpy as np
import pandas as pd
import pytest
from streams import make_stream, small
from typer.testing import CliRunner

from metapick import InputError, backtest, load
from metapick.cli.main import app

SMALL = ["--target", "y", "--window", "40", "--block", "10"]
LAST = ["--target", "y", "--pool", "last_label"]


def run(*arguments, lines=None):
    return CliRunner().invoke(app, ["stream", *map(str, arguments)], input=lines, catch_exceptions=False)


def table(n_rows=120, classifies=False):
    X, y = make_stream(n_rows, classifies)
    return X.round(3).assign(y=y if classifies else y.round(3))


def as_csv(frame):
    return frame.to_csv(index=False)


def test_a_file_gives_the_librarys_backtest(tmp_path):
    frame = table()
    frame.to_csv(tmp_path / "rows.csv", index=False)
    result = run(
        tmp_path / "rows.csv",
        *SMALL,
        "--horizon",
        3,
        "--json",
        "--coverage",
        0.9,
        "--out",
        tmp_path / "out.csv",
    )
    expected = backtest(small(), frame.drop(columns="y"), frame["y"], 3)
    assert json.loads(result.stdout)["nmse"] == pytest.approx(expected.scores["nmse"])
    written = pd.read_csv(tmp_path / "out.csv")
    assert list(written) == ["prediction", "lower", "upper"]
    assert written["prediction"].tolist() == pytest.approx(expected.predictions.tolist())


def test_a_file_newest_first_with_future_rows_and_no_sizes(tmp_path):
    frame = table(200, classifies=True).assign(when=pd.date_range("2024-01-01", periods=200), id=range(200))
    frame.loc[195:, "y"] = None
    frame[::-1].to_csv(tmp_path / "rows.csv", index=False)
    result = run(
        tmp_path / "rows.csv",
        "--target",
        "y",
        "--id",
        "id",
        "--proba",
        "--importance",
        "--out",
        tmp_path / "out.csv",
    )
    for told in ("classification", "order of 'when'", "--window 50 --block 12", "5 rows have no label"):
        assert told in result.stderr
    assert "Best fixed learner" in result.stdout
    assert "Meta-feature" in result.stdout
    written = pd.read_csv(tmp_path / "out.csv")
    assert list(written) == ["id", "prediction", "probability_down", "probability_up"]
    assert written["id"][written["prediction"].isna()].tolist() == list(range(11, -1, -1))


@pytest.mark.parametrize("live", [False, True])
@pytest.mark.parametrize(
    ("text", "found"), [("a,load\n1,2\n3,4\n", "'a', 'load'"), ("1.5,2\n3,4\n5,6\n", "1.5")]
)
def test_a_wrong_target_or_no_header_lists_the_columns(tmp_path, text, found, live):
    (tmp_path / "rows.csv").write_text(text)
    with pytest.raises(InputError, match=found):
        run("-" if live else tmp_path / "rows.csv", "--target", "y", lines=text)


def test_csv_and_json_lines_give_the_backtests_predictions():
    frame = table(80)
    expected = backtest(small(), frame.drop(columns="y"), frame["y"], 3, step=1).predictions.tolist()
    options = ["-", *SMALL, "--horizon", 3, "--task", "regression"]
    for lines in (as_csv(frame), "\ufeff" + frame.to_csv(index=False, sep=";", lineterminator="\r\n")):
        assert pd.read_csv(io.StringIO(run(*options, lines=lines).stdout))[
            "prediction"
        ].tolist() == pytest.approx(expected)
    answers = run(*options, lines=frame.to_json(orient="records", lines=True)).stdout.splitlines()
    assert [json.loads(line)["prediction"] for line in answers] == pytest.approx(expected)


def test_labels_on_later_lines_and_bad_lines():
    lines = [
        "id,a,y",
        "p,1,",
        "q,2,",
        "q,,7.5",
        "r,3,",
        "q,,9",
        "zz,,9",
        "s,oops,",
        "t,1",
        'u,"4,',
        "p,1,2.5",
        "p,1,2.5",
        "v,5,",
    ]
    result = run(
        "-", *LAST, "--id", "id", "--task", "regression", lines="\n".join(lines).encode() + b"\nw,\xff,\n"
    )
    assert result.stdout.split() == ["id,prediction", "p,0", "q,0", "r,7.5", "v,7.5"]
    skipped = [line.split()[2] for line in result.stderr.splitlines() if line.startswith("Skipped line")]
    assert skipped == ["6.", "7.", "8.", "9.", "10.", "12.", "14."]
    assert "bad lines 4, stray labels 3" in result.stderr
    assert "scored 2" in result.stderr


def test_without_ids_a_bare_label_goes_to_the_oldest_row():
    lines = '{"a": 1}\n{"a": 2}\n{"y": "cat"}\n[1]\n{"a": \n{"a": 3, "more": {"deep": 1}}\n'
    result = run("-", *LAST, lines=lines)
    assert [json.loads(line)["prediction"] for line in result.stdout.splitlines()] == [None, None, "cat"]
    assert "bad lines 2" in result.stderr


def test_decimal_commas_are_read_once_shown_and_refused_while_unclear():
    result = run("-", *LAST, "--task", "regression", lines="a;y\n1;1,234\n1;2,5\n1;1,234\n1;0\n")
    assert result.stdout.split()[2:] == ["2,2.5", "3,1.234"]
    assert "line 2. '1,234' may hold a decimal comma" in result.stderr


def test_a_horizon_in_time_holds_labels_back():
    lines = "when,y\n" + "".join(f"2024-01-01 00:{minute:02},{minute}.5\n" for minute in (0, 1, 5, 6, 30))
    result = run("-", *LAST, "--horizon", "5min", "--task", "regression", lines=lines)
    assert pd.read_csv(io.StringIO(result.stdout))["prediction"].tolist() == [0, 0, 0.5, 1.5, 6.5]


@pytest.mark.parametrize(
    ("labels", "task"), [([0, 1, 1] * 40, "classification"), (range(0, 360, 3), "regression")]
)
def test_a_feeds_task_is_guessed_from_its_labels(labels, task):
    lines = as_csv(pd.DataFrame({"a": 1, "y": labels}))
    guessed, stated = run("-", *LAST, lines=lines), run("-", *LAST, "--task", task, lines=lines)
    assert f"The task is {task}" in guessed.stderr
    assert guessed.stdout.split()[10:] == stated.stdout.split()[10:]


@pytest.mark.parametrize("cut", [1, 45, 130])
def test_a_feed_resumes_exactly(tmp_path, cut):
    frame, options = table(160), ["-", *SMALL, "--horizon", 4]
    unbroken = run(*options, lines=as_csv(frame)).stdout.split()
    parts = [
        run(*options, "--checkpoint", tmp_path / "c", lines=as_csv(part)).stdout.split()
        for part in (frame[:cut], frame[cut:])
    ]
    assert parts[0] + parts[1][1:] == unbroken
    with pytest.raises(InputError, match="window=40, not 50"):
        run("-", "--target", "y", "--window", 50, "--checkpoint", tmp_path / "c", lines="")


def test_a_file_warms_up_a_feed(tmp_path):
    frame = table(400)
    frame[:150].to_csv(tmp_path / "past.csv", index=False)
    run(tmp_path / "past.csv", *SMALL, "--checkpoint", tmp_path / "c")
    result = run("-", "--target", "y", "--checkpoint", tmp_path / "c", lines=as_csv(frame[150:160]))
    assert (
        np.abs(pd.read_csv(io.StringIO(result.stdout))["prediction"] - frame["y"][150:160].to_numpy()).max()
        < 1.5
    )


@pytest.mark.skipif(sys.platform == "win32", reason="Windows cannot catch SIGTERM")
def test_each_line_is_answered_at_once_and_sigterm_saves(tmp_path):
    path = tmp_path / "c"
    command = [
        sys.executable,
        "-m",
        "metapick",
        "stream",
        "-",
        *LAST,
        "--checkpoint",
        path,
        "--checkpoint-every",
        "3",
    ]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        for row in range(1, 6):
            print(json.dumps({"a": row, "y": row / 2}), file=process.stdin, flush=True)
            assert json.loads(process.stdout.readline())["row"] == row
        assert load(path).status_["forecast"] == 3
        process.send_signal(signal.SIGTERM)
        assert process.wait(30) == 0
    assert load(path).status_["forecast"] == 5


def numbered(n_rows=120):
    frame = table(n_rows)
    return frame.assign(rid=[f"r{at}" for at in range(n_rows)], twin=frame["y"] * 2)


def test_a_backtests_checkpoint_keeps_its_options_for_a_feed_and_for_a_file(tmp_path):
    frame, options = numbered(160), ["--id", "rid", "--drop", "twin", "--horizon", 3]
    frame[:120].to_csv(tmp_path / "past.csv", index=False)
    frame[120:].to_csv(tmp_path / "next.csv", index=False)
    outputs = []
    for at, again in enumerate([options, []]):
        common = ["--checkpoint", tmp_path / f"c{at}"]
        run(tmp_path / "past.csv", *SMALL, *options, *common)
        with pytest.raises(InputError, match="made with target='y'"):
            run("-", "--target", "twin", *common, lines="")
        shutil.copy(common[1], tmp_path / "copy")
        replayed = run(tmp_path / "next.csv", *SMALL, *again, "--json", "--checkpoint", tmp_path / "copy")
        fed = run("-", "--target", "y", *again, *common, lines=as_csv(frame[120:]))
        outputs.append((fed.stdout, json.loads(replayed.stdout)["mse"]))
        assert not {"rid", "twin"} & set(load(common[1]).router_.encoder.names)
    assert outputs[0] == outputs[1]


@pytest.mark.parametrize(("option", "label"), [("--id", {"rid": "r118", "y": 1}), ("--drop", {"y": 1})])
def test_a_feed_labels_the_rows_that_a_backtest_left_waiting(tmp_path, option, label):
    frame = numbered().drop(columns="twin")
    frame.loc[117:, "y"] = None
    frame.to_csv(tmp_path / "past.csv", index=False)
    run(tmp_path / "past.csv", *SMALL, option, "rid", "--checkpoint", tmp_path / "c")
    run("-", "--target", "y", "--checkpoint", tmp_path / "c", lines=json.dumps(label))
    status = load(tmp_path / "c").status_
    assert (status["forecast"], status["waiting"]) == (120, 2)


def test_a_copy_of_the_target_stops_a_backtest_until_it_is_kept(tmp_path):
    numbered().drop(columns="rid").to_csv(tmp_path / "rows.csv", index=False)
    with pytest.raises(InputError, match="'twin' copies"):
        run(tmp_path / "rows.csv", *SMALL)
    assert run(tmp_path / "rows.csv", *SMALL, "--keep", "twin").exit_code == 0
    with pytest.raises(InputError, match="still holds the target"):
        backtest(small(), table(), table()["y"])


def daily(n_rows=90):
    return pd.DataFrame(
        {"day": pd.date_range("2024-01-01", periods=n_rows), "y": np.arange(n_rows) % 7 * 1.5}
    )


def test_the_same_rows_are_not_replayed_onto_their_own_checkpoint(tmp_path):
    daily().to_csv(tmp_path / "rows.csv", index=False)
    run(tmp_path / "rows.csv", *SMALL, "--checkpoint", tmp_path / "c")
    with pytest.raises(InputError, match="older than those"):
        run(tmp_path / "rows.csv", *SMALL, "--checkpoint", tmp_path / "c")
    assert load(tmp_path / "c").status_["forecast"] == 90


def test_rows_that_come_newest_first_are_replayed_oldest_first():
    X, y = daily()[["day"]], daily()["y"]
    forwards, backwards = (backtest(small(), X[::step], y[::step]).predictions for step in (1, -1))
    np.testing.assert_array_equal(forwards, backwards[::-1])


def test_one_clear_date_settles_the_day_order_of_a_feed(tmp_path):
    rows = daily()[12:].assign(day=lambda frame: frame["day"].dt.strftime("%d/%m/%Y"))
    assert len(run("-", *SMALL, lines=as_csv(rows)).stdout.split()) == 1 + len(rows)
    rows[:19].to_csv(tmp_path / "past.csv", index=False)
    run(tmp_path / "past.csv", *SMALL, "--checkpoint", tmp_path / "c")
    assert (
        len(run("-", *SMALL, "--checkpoint", tmp_path / "c", lines=as_csv(rows[19:24])).stdout.split()) == 6
    )


@pytest.mark.parametrize(
    ("outputs", "message"),
    [("--out c", "saved model"), ("--out p.xlsx", "written as CSV"), ("--out a --report a", "same file")],
)
def test_an_output_replaces_no_model_and_no_other_output(tmp_path, monkeypatch, outputs, message):
    monkeypatch.chdir(tmp_path)
    table().to_csv("rows.csv", index=False)
    small().save("c")
    with pytest.raises(InputError, match=message):
        run("rows.csv", *SMALL, *outputs.split())
