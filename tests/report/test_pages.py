import base64
import copy
import html
import json
import os
import re
import shutil
import subprocess
import sys
import warnings
from dataclasses import replace
from xml.etree import ElementTree

import numpy as np
import pytest
from tables import QUICK, mixed_table

from metapick import AutoClassifier, AutoRegressor, InputError, StreamRegressor, backtest, load
from metapick.report import notebook_html, write_report
from metapick.report.page import shown

SUBJECTS = [
    "classifier",
    "regressor",
    "replayed",
    "replayed_classes",
    "replayed_backwards_by_key",
    "evaluation",
]
# Frames have the width that they are given, whereas a headless window has a least width.
INSPECTOR = """<body><script>
const pages = %s, found = {};
const looks = Object.entries(pages).flatMap(([name, page]) => [360, 1200].map(width => new Promise(done => {
  const frame = Object.assign(document.createElement("iframe"), {width, srcdoc: page});
  frame.onload = () => {
    const doc = frame.contentDocument;
    doc.querySelectorAll("details").forEach(details => details.open = true);
    done(found[`${name} ${width}`] = {
      overflow: doc.documentElement.scrollWidth - doc.documentElement.clientWidth,
      images: [...doc.images].map(image => image.width / image.naturalWidth),
      foreign: doc.querySelectorAll("script, b, [onerror], a, iframe").length,
      requests: frame.contentWindow.performance.getEntriesByType("resource").map(entry => entry.name),
      heading: doc.querySelector("h1").textContent,
    });
  };
  document.body.append(frame);
})));
Promise.all(looks).then(() => document.body.textContent = JSON.stringify(found));
</script>"""


def page_of(subject, folder):
    write_report(subject, folder / "report.html")
    return (folder / "report.html").read_text(encoding="utf-8")


def text_of(page):
    return html.unescape(re.sub(r"<style>.*?</style>|<[^>]*>", "", page, flags=re.DOTALL))


def drawn_texts(page):
    images = [base64.b64decode(data) for data in re.findall(r'base64,([^"]*)"', page)]
    return [node.text for image in images for node in ElementTree.fromstring(image).iterfind(".//{*}text")]


@pytest.fixture(scope="module")
def pages(request, tmp_path_factory):
    return {name: page_of(request.getfixturevalue(name), tmp_path_factory.mktemp(name)) for name in SUBJECTS}


@pytest.mark.parametrize(
    ("name", "titles"),
    [
        ("classifier", ["Score against time", "Column importance", "Confusion", "Calibration"]),
        ("regressor", ["Score against time", "Column importance", "True against predicted", "Residuals"]),
        ("replayed", ["The whole stream", "The last rows", "Error over time", "Weights over time"]),
        ("replayed_classes", ["The whole stream", "Error over time", "Weights over time"]),
        ("evaluation", ["Mean over datasets", "The typical dataset", "The first 20 tests"]),
    ],
)
def test_a_page_holds_its_plots_and_refers_to_nothing_outside(pages, name, titles):
    assert re.findall("<h3>(.*?)</h3>", pages[name])[: len(titles)] == titles
    assert set(re.findall(r' (?:src|srcset|href)="(.{5})', pages[name])) == {"data:"}
    assert not re.search(r"url\(|@import|<script|\bnan\b|\bNone\b", re.sub('base64,[^"]*', "", pages[name]))


def test_pages_give_the_subjects_own_figures(pages, regressor, replayed, evaluation):
    text, estimate = text_of(pages["regressor"]), regressor.estimate_
    assert f"expect its RMSE to be about {estimate.score:.3f}" in text
    assert f"90% interval {estimate.low:.3f} to {estimate.high:.3f}" in text
    assert all(name in text for name in regressor.leaderboard_["workflow"])
    assert regressor.validation_.split in text and "leans most on “size”" in text
    assert f"NMSE was {shown(replayed.scores['nmse'], 3)}" in text_of(pages["replayed"])
    best = min(["ar", "ar-star"], key=evaluation.mil().get)
    assert f"\n  {best} has the lowest" in text_of(pages["evaluation"])


def test_users_text_stays_text(pages, odd_names):
    markup, dollars, japanese, *_ = odd_names
    for name in ("classifier", "replayed", "evaluation"):
        assert markup in text_of(pages[name]) and "<b>" not in pages[name]
    assert all(name in text_of(pages["classifier"]) for name in odd_names)
    drawn = drawn_texts(pages["classifier"])
    assert markup in drawn and dollars in drawn and "عمر {{ 7*7 }}" in drawn
    assert any(text.startswith(japanese[:10]) and "…" in text for text in drawn)
    assert dollars in drawn_texts(pages["replayed"])


@pytest.mark.skipif(not shutil.which("chromium"), reason="needs Chromium")
def test_pages_fit_a_phone_and_a_desktop_in_a_browser(pages, odd_names, tmp_path):
    (tmp_path / "look.html").write_text(INSPECTOR % json.dumps(pages).replace("<", r"\u003c"))
    flags = "headless disable-gpu disable-quic no-first-run disable-background-networking disable-sync"
    flags += " disable-component-update dump-dom" + " no-sandbox" * (
        hasattr(os, "geteuid") and os.geteuid() == 0
    )
    command = [
        "chromium",
        *(f"--{flag}" for flag in flags.split()),
        f"--user-data-dir={tmp_path / 'profile'}",
    ]
    dom = subprocess.run(
        [*command, (tmp_path / "look.html").as_uri()], capture_output=True, text=True, timeout=120, check=True
    ).stdout
    found = json.loads(text_of(dom))
    assert len(found) == 2 * len(SUBJECTS) and odd_names[0] in found["classifier 360"]["heading"]
    for name, look in found.items():
        assert (look["overflow"], look["foreign"], look["requests"]) == (0, 0, []), name
        # A plot that did not load has no scale; one that shrank much cannot be read.
        assert len(look["images"]) >= 3 and all(0.55 < scale < 1.3 for scale in look["images"]), name


@pytest.mark.parametrize(
    ("interval", "lower_is_better", "words"),
    [
        ((0.1, 0.3), True, "does better than"),
        ((0.1, 0.3), False, "does worse than"),
        ((0.3, 0.7), False, "is not clearly better than"),
        ((np.nan, np.nan), True, "too few rows"),
    ],
)
def test_the_verdict_follows_the_interval(regressor, interval, lower_is_better, words):
    model = copy.copy(regressor)
    model.estimate_ = replace(
        model.estimate_, low=interval[0], high=interval[1], constant=0.5, lower_is_better=lower_is_better
    )
    assert words in notebook_html(model)


def test_cautions_stand_above_the_figures(regressor):
    model = copy.copy(regressor)
    model.cautions_ = ["One column nearly gives the target."]
    fragment = notebook_html(model)
    assert fragment.index(model.cautions_[0]) < fragment.index("Expected RMSE")


def test_a_loaded_model_gives_the_same_summary_and_loads_no_pyplot(regressor, tmp_path):
    regressor.save(tmp_path / "model")
    assert notebook_html(load(tmp_path / "model")) == notebook_html(regressor)
    code = (
        "import sys, metapick.report; assert not {'matplotlib', 'jinja2', 'numpy'} & set(sys.modules);"
        "import metapick.report.table_plots; assert 'matplotlib.pyplot' not in sys.modules"
    )
    subprocess.run([sys.executable, "-c", code], check=True)


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize(
    "case", ["five rows", "constant target", "one class", "30 classes", "constant columns"]
)
def test_awkward_tables_get_a_page(case, tmp_path):
    X, amount, bought = mixed_table()
    kind, X, y = {
        "five rows": (AutoRegressor, X[:5], amount[:5]),
        "constant target": (AutoRegressor, X, 0 * amount),
        "one class": (AutoClassifier, X, np.ones(len(X), int)),
        "30 classes": (AutoClassifier, X, amount.rank().astype(int) // 10),
        "constant columns": (AutoClassifier, np.ones((len(X), 2)), bought),
    }[case]
    with warnings.catch_warnings(action="ignore"):
        model = kind(**QUICK).fit(X, y)
    text = text_of(page_of(model, tmp_path))
    assert "What was done to the data" in text and not re.search(r"\b(nan|inf)\b", text)
    assert ("does better" in text) == (case == "30 classes")


def test_notebooks_get_a_short_fragment_for_any_estimator(classifier, replayed, evaluation):
    for subject, words in [
        (classifier, "Validation F1"),
        (replayed, "Forecasts against truth"),
        (replayed.stream, "It has forecast 1,200 rows"),
        (evaluation, "Mean rank"),
        (AutoClassifier(3), "AutoClassifier(time_budget=3)"),
        (StreamRegressor(), "no rows yet"),
    ]:
        fragment = notebook_html(subject)
        assert words in fragment and "<body" not in fragment and fragment.count("<section>") <= 1
    selectors = re.findall(r"^(\S.*?) \{", fragment, re.MULTILINE)
    assert selectors and all(selector.startswith(".metapick") for selector in selectors)


def test_a_stream_that_never_left_its_warm_up_says_so(tmp_path):
    X, amount, _ = mixed_table(30)
    assert "No row was scored" in page_of(
        backtest(StreamRegressor(60, 10, selector="mean"), X, amount, warm_up=30), tmp_path
    )


def test_a_model_refitted_to_other_classes_gets_no_stale_confusion(tmp_path):
    X, amount, bought = mixed_table()
    model = AutoClassifier(**QUICK).fit(X, bought).refit(X, np.where(amount > 3, "twice", bought))
    page = page_of(model, tmp_path)
    assert "Column importance" in page and "Confusion" not in page and "Right answers" not in page


def test_a_refusal_leaves_the_earlier_report(regressor, tmp_path):
    (path := tmp_path / "report.html").write_text("earlier")
    with pytest.raises(InputError, match="not list"):
        write_report([], path)
    with pytest.raises(ValueError, match="not fitted"):
        write_report(AutoRegressor(), path)
    with pytest.raises(InputError, match="size"):
        write_report(regressor, path, mixed_table()[0].drop(columns="size"))
    assert path.read_text() == "earlier" and os.listdir(tmp_path) == ["report.html"]


@pytest.mark.parametrize(
    ("value", "text"),
    [
        (0.5, "0.5000"),
        (1234567.8, "1,234,568"),
        (-0.012345, "-0.01235"),
        (3e-7, "3e-07"),
        (0.0, "0"),
        (np.nan, "–"),
    ],
)
def test_numbers_are_shown_plainly(value, text):
    assert shown(value) == text
