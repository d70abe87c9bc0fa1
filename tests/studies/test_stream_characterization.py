import numpy as np
import pandas as pd
import pytest

from benchmarks.stream_data import read_streams
from metapick import backtest
from studies.stream_characterization import base_level, experiments, report, run


@pytest.fixture
def folder(tmp_path):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame({"x": rng.normal(size=90), "sky": rng.choice(["sun", "rain"], 90)})
    rows.assign(y=rows["x"] ** 2 + rng.normal(size=90)).to_parquet(tmp_path / "numbers.parquet")
    # The third class comes late.
    kinds = np.where((rows["x"] > 0.5) & (rows.index > 40), "c", rng.choice(["a", "b"], 90))
    rows.assign(y=kinds).to_parquet(tmp_path / "classes.parquet")
    (tmp_path / "manifest.csv").write_text(
        "name,task,target,time_column,window,horizon,block\nnumbers,regression,y,,20,2,5\nclasses,classification,y,,20,0,5"
    )
    return tmp_path


@pytest.mark.parametrize(
    ("name", "refit_every", "features"), [("numbers", 3, "paper"), ("classes", 5, "all")]
)
def test_a_replay_equals_the_papers_protocol_run_live(folder, name, refit_every, features):
    (stream,), path = read_streams(folder, [name]), folder / "recording.npz"
    base_level.record(stream, refit_every, path)
    selection = {"selector": "metastream", "meta_refit_every": 4, "meta_features": features}
    replayed = base_level.replay(stream, path, **selection)
    live = base_level.estimator_for(
        stream, pool="paper", refit_every=refit_every, time=base_level.ROW, **selection
    )
    step = 1 if refit_every < stream.block else stream.block
    live = backtest(live, base_level.numbered(stream), stream.y, stream.horizon, step=step, lookahead=True)
    for part in ("errors", "meta_features", "weights"):
        pd.testing.assert_frame_equal(getattr(replayed, part), getattr(live, part))
    pd.testing.assert_series_equal(replayed.kappa, live.kappa)


def test_a_run_repeats_only_the_jobs_that_are_missing(folder, monkeypatch):
    wanted = {"Default", "paper", "none"}
    monkeypatch.setattr(
        run, "jobs_of", lambda one: [job for job in experiments.jobs_of(one) if job.variant in wanted]
    )
    arguments = folder, folder / "recordings", folder / "results.jsonl", 1, ["numbers"]
    run.run(*arguments)
    lost, *kept = run.read_results(folder / "results.jsonl")
    assert len(kept) == 4
    kept = [line | {"seconds": -1} for line in kept]
    run.write_results(kept, folder / "results.jsonl")
    run.run(*arguments)
    again, *others = run.read_results(folder / "results.jsonl")
    assert others == kept
    assert again["error"] == lost["error"]


def test_the_lead_of_five_wins_has_wilcoxons_exact_p():
    assert report.lead(pd.Series([0.1, 0.2, 0.3, 0.4, 0.5, np.nan])) == "+0.300 (p = 0.062)"
