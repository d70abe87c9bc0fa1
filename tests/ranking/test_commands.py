import json

import pandas as pd
import pytest
import typer
from typer.testing import CliRunner

from metapick.cli.evaluate import evaluate as evaluate_command
from metapick.cli.rank import rank as rank_command
from metapick.errors import InputError
from metapick.ranking.evaluation import evaluate
from metapick.report.loss_curves import plot_losses


def run(command, *arguments):
    app = typer.Typer()
    app.command()(command)
    result = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert result.exit_code == 0, result.output
    return result.stdout


@pytest.fixture
def file(simulated, tmp_path):
    simulated(8).to_csv(tmp_path / "results.csv", index=False)
    return tmp_path / "results.csv"


def test_evaluate_prints_what_python_gives(file, simulated):
    options = [
        "--method",
        "ar-star",
        "--method",
        "adaptive",
        "--t-min",
        0.1,
        "--t-max",
        100,
        "--baseline",
        0.5,
    ]
    printed = json.loads(run(evaluate_command, file, *options, "--power", "1/16", "--json"))
    expected = evaluate(
        simulated(8), ["ar-star", "adaptive"], t_min=0.1, t_max=100, baseline=0.5, power=1 / 16
    )
    assert {method: facts["mil"] for method, facts in printed.items()} == pytest.approx(expected.mil())
    assert (
        printed["adaptive"]["against"]["ar-star"]["wins"]
        == printed["ar-star"]["against"]["adaptive"]["losses"]
    )


def test_a_spreadsheet_export_gives_the_same_result(file, simulated, tmp_path):
    saved = tmp_path / "saved.csv"
    simulated(8).rename(columns=str.title).to_csv(
        saved, sep=";", decimal=",", encoding="utf-8-sig", index=False
    )
    assert run(evaluate_command, saved) == run(evaluate_command, file)


def test_evaluate_writes_a_plot_and_curves(file, tmp_path):
    text = run(
        evaluate_command, file, "--plot", tmp_path / "p.pdf", "--median", "--curves", tmp_path / "c.csv"
    )
    assert "Wilcoxon" in text and "Friedman" in text
    assert (tmp_path / "p.pdf").read_bytes().startswith(b"%PDF")
    curves = pd.read_csv(tmp_path / "c.csv")
    assert curves.groupby("method")["mean"].is_monotonic_decreasing.all()


def test_evaluate_writes_a_report_and_shows_in_a_notebook(file, simulated, tmp_path):
    run(evaluate_command, file, "--method", "pruned", "--report", tmp_path / "report.html")
    assert "pruned" in (tmp_path / "report.html").read_text()
    assert "pruned" in evaluate(simulated(4), ["pruned"])._repr_html_()


def test_plots_show_the_losses_and_keep_labels_as_text(simulated):
    evaluation = evaluate(simulated(6), ["ar"], portfolios={r"$\bad$": ["w0a", "w1a"], "_": ["w2a"]})
    figure = plot_losses(evaluation, top_n=2)
    figure.draw_without_rendering()
    (axes,) = figure.axes
    assert [text.get_text() for text in axes.get_legend().get_texts()] == list(evaluation.curves)
    assert axes.lines[1].get_ydata() == pytest.approx(evaluation.loss_after("ar, _", [1, 2]).mean(axis=0))


def test_evaluate_refuses_to_overwrite_its_input_or_guess_a_format(file):
    before = file.read_bytes()
    with pytest.raises(InputError, match="an input"):
        run(evaluate_command, file, "--curves", file)
    with pytest.raises(InputError, match="Cannot draw"):
        run(evaluate_command, file, "--plot", file)
    assert file.read_bytes() == before


def test_rank_prints_the_order_with_its_reasons(file, simulated):
    printed = json.loads(run(rank_command, file, "--method", "ar", "--top", 4, "--json"))
    ranks = (
        simulated(8).pivot(index="dataset", columns="workflow", values="score").rank(axis=1, ascending=False)
    )
    expected = ranks.mean().sort_values(kind="stable")[:4]
    assert [(row["workflow"], row["mean_rank"]) for row in printed] == list(expected.items())
    assert len(run(rank_command, file).splitlines()) == 1 + 24


def test_a_bad_file_or_power_is_named(file):
    with pytest.raises(InputError, match="--power takes"):
        run(rank_command, file, "--power", "1/0")
    file.write_text("dataset,model,score,seconds\na,b,0.5,1\n")
    with pytest.raises(InputError, match=r"results\.csv.*'workflow'.*'model'"):
        run(rank_command, file)
