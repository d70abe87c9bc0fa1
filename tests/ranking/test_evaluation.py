from itertools import permutations

import numpy as np
import pandas as pd
import pytest
from pytest import approx

from metapick.errors import InputError
from metapick.ranking.bound import best_order
from metapick.ranking.comparison import Duel, duel, friedman_p
from metapick.ranking.curves import Interval, curve_of
from metapick.ranking.evaluation import evaluate
from metapick.ranking.rankers import RANKERS

# AR takes x's order, a then b, from y; and y's order, b then a, from x.
WORKED = pd.DataFrame(
    [("x", "a", 0.7, 10), ("x", "b", 0.9, 90), ("y", "a", 0.8, 990), ("y", "b", 0.6, 10)],
    columns=["dataset", "workflow", "score", "seconds"],
)
SPAN = {"t_min": 1, "t_max": 1000, "baseline": 0.5}


def mils(table=WORKED, **options):
    return evaluate(table, ["ar"], **SPAN | options).mil_by_dataset().to_numpy().T.ravel().tolist()


def test_a_worked_example():
    assert mils() == approx([(40 + 20 + 0) / 3, (30 + 20 + 20) / 3])
    assert mils(baseline=None) == approx([40 / 3, 20])
    assert mils(t_min=0, log_time=False) == approx([(400 + 20 * 90) / 1000, (300 + 20 * 990) / 1000])
    evaluation = evaluate(WORKED, ["ar"], **SPAN)
    assert evaluation.loss_after("ar", np.array([0, 1, 2, 9]))[0] == approx([40, 20, 0, 0])
    assert evaluation.loss_at("ar", np.array([9.9, 10, 100]))[0] == approx([40, 20, 0])


def test_percentages_give_the_same_points():
    assert mils(WORKED.assign(score=WORKED["score"] * 100), baseline=50) == approx(mils())


def test_a_failure_costs_its_time_and_a_missing_result_does_not():
    assert mils(WORKED.assign(state=["timeout", "ok", "ok", "ok"]))[0] == approx(80 / 3)
    assert mils(WORKED[1:])[0] == approx(40 * np.log10(90) / 3)


def test_loss_is_measured_against_the_whole_table():
    assert mils(portfolios={"only a": ["a"]})[0] == approx((40 + 20 + 20) / 3)
    both = evaluate(WORKED, ["ar"], portfolios={"p": ["a"], "q": ["b"]})
    assert list(both.mil()) == ["ar, p", "ar, q"]


def test_the_offline_share_delays_the_first_test():
    assert evaluate(WORKED, ["ar"], offline_share=0.01).curves["ar"][0].seconds == approx([0, 20, 110])


def test_a_family_is_left_out_whole():
    copies = pd.concat([WORKED, WORKED[:2].assign(dataset="x2"), WORKED[:2].assign(dataset="x3")])
    copies["family"] = copies["dataset"].str[0]
    assert mils(copies, by_family=True)[0] == approx(mils()[0])
    assert mils(copies)[0] != approx(mils()[0])


@pytest.mark.parametrize("method", RANKERS)
def test_untested_results_cannot_reach_a_ranker(method, simulated):
    table = simulated(8)
    curve = evaluate(table, [method]).curves[method][0]
    paid = np.isclose(table["seconds"].to_numpy()[:, None], np.diff(curve.seconds), rtol=1e-9).any(axis=1)
    table.loc[(table["dataset"] == "d00") & ~paid, ["score", "seconds"]] *= 0.5
    assert evaluate(table, [method]).curves[method][0].seconds.tolist() == curve.seconds.tolist()


@pytest.mark.parametrize("seed", range(12))
def test_the_oracle_equals_the_best_of_all_orders(seed):
    rng, interval = np.random.default_rng(seed), Interval(0.5, 50, log=seed % 3 > 0)
    scores, seconds = np.sort(rng.random(5)), np.sort(rng.lognormal(0, 1.5, 5)) * rng.uniform(0.5, 2, 5)

    def mil(order):
        return curve_of(scores[list(order)], seconds[list(order)], scores.max(), 0.1, 0).mil(interval)

    assert mil(best_order(scores, seconds, 0.1, interval)) == approx(min(map(mil, permutations(range(5)))))


@pytest.mark.parametrize("gaps", [0, 0.1])
def test_adaptive_beats_ar_star_and_nothing_beats_the_oracle(gaps, simulated):
    losses = evaluate(simulated(gaps=gaps), [*RANKERS, "oracle"]).mil_by_dataset()
    assert (losses.min(axis=1) >= losses["oracle"] - 1e-9).all()
    assert losses["adaptive"].mean() < 0.9 * min(losses["ar-star"].mean(), losses["random"].mean())


@pytest.mark.parametrize(
    ("table", "options", "message"),
    [
        (WORKED, {"methods": ["best"]}, "no method 'best'"),
        (WORKED, {"t_min": 0, "t_max": 5}, "above zero on a log axis"),
        (WORKED, {"t_min": 9, "t_max": 5}, "start must come before"),
        (WORKED, {"baseline": 50}, "baseline 50"),
        (WORKED, {"power": float("nan")}, "power"),
        (WORKED, {"portfolios": {"p": ["z"]}}, "lack 'z'"),
        (WORKED[:2], {}, "two datasets"),
        (WORKED.assign(family="one"), {"by_family": True}, "family 'one'"),
    ],
)
def test_bad_settings_are_explained(table, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(table, **options)


def test_significance_against_closed_forms():
    losses = pd.DataFrame({"a": np.zeros(7), "b": np.arange(7.0), "c": np.full(7, 9.0)})
    assert duel(losses, "a", "b") == Duel(6, 0, 1, approx(2 / 2**6))
    assert duel(losses, "a", "a") == Duel(0, 0, 7, 1.0)
    # Six datasets that agree give a statistic of 12 on two degrees of freedom.
    assert friedman_p(losses[1:]) == approx(np.exp(-6))
    assert friedman_p(losses * 0) == 1
