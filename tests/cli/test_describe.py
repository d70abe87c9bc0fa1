import io
import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
import typer
from scipy import stats
from typer.testing import CliRunner

from metapick.cli.describe import describe
from metapick.errors import InputError

generator = np.random.default_rng(0)
SALES = pd.DataFrame(
    {
        "when": pd.date_range("2024-03-01", periods=120, freq="h"),
        "price": generator.gamma(2, size=120).round(2),
        "shop": generator.choice(["north", "south", "east"], 120),
        "sold": generator.normal(50, 9, 120).round(1),
    }
)
STREAM = "--window 40 --block 10 --horizon 3 --time when --pool LR,CART"


@pytest.fixture
def run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    SALES.to_csv("sales.csv", index=False)
    app = typer.Typer()
    app.command()(describe)
    return lambda line: CliRunner().invoke(app, line, catch_exceptions=False).stdout


def test_a_table_as_text_json_and_csv(run):
    found = json.loads(run("sales.csv --target sold --drop when --json --out one.csv"))
    assert found["skewness.X_train[price]"] == pytest.approx(stats.skew(SALES.price))
    assert found["entropy.X_train[shop]"] == pytest.approx(stats.entropy(SALES.shop.value_counts(), base=2))
    assert found["concentration.X_train~X_train.mean"] is None
    assert pd.read_csv("one.csv").iloc[0].dropna().to_dict() == pytest.approx(
        {name: value for name, value in found.items() if value is not None}
    )
    lines = [line.split() for line in run("sales.csv --target sold --groups paper --summaries").splitlines()]
    assert ["max.y_train", str(SALES.sold.max())] in lines
    assert not any("[" in line[0] for line in lines)


def test_a_european_file_with_unlabelled_rows_gives_the_same(run):
    messy = pd.concat([SALES, SALES.head(2).assign(shop=None)])
    messy.to_csv("messy.csv", index=False, sep=";", decimal=",")
    assert run("messy.csv --target shop --json") == run("sales.csv --target shop --json")


def test_each_block_is_described_by_the_rows_before_it(run):
    blocks = pd.read_csv(
        io.StringIO(run(f"sales.csv --target sold {STREAM} --groups all")), index_col="first_row"
    )
    assert blocks.index.tolist() == list(range(1, 121, 10))
    block = blocks.loc[81]
    assert block["mean.y_train"] == pytest.approx(SALES.sold[37:77].mean())
    assert block["mean.X_horizon[price]"] == pytest.approx(SALES.price[77:80].mean())
    assert block["mean.X_selection[price]"] == pytest.approx(SALES.price[80:90].mean())
    assert block["nmse_ratio.y_train~pred_train[LR, CART]"] > 0
    assert np.isnan(blocks.loc[1, "mean.y_train"])


def test_a_stream_saved_newest_first_is_put_in_order(run):
    SALES[::-1].to_csv("reversed.csv", index=False)
    plain, turned = (
        json.loads(run(f"{name}.csv --target sold {STREAM} --groups target --json"))
        for name in ("sales", "reversed")
    )
    assert [block.pop("first_row") for block in turned] == [121 - block.pop("first_row") for block in plain]
    assert turned == plain


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ("--target sales", "'when', 'price', 'shop', 'sold'"),
        ("--target sold --groups moments", "no meta-feature group 'moments'"),
        ("--target sold --groups shift", "describes a stream"),
        ("--target sold --window 0", "window must be"),
        ("--target sold --out sales.csv", "would be overwritten"),
        ("--target sold --drop when --drop price --drop shop", "no column to describe"),
    ],
)
def test_bad_input_is_explained_and_loses_nothing(run, options, message):
    before = Path("sales.csv").read_bytes()
    with pytest.raises(InputError, match=message):
        run(f"sales.csv {options}")
    assert Path("sales.csv").read_bytes() == before
