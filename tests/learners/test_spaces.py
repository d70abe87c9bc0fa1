import numpy as np
import pytest
from sklearn.datasets import make_friedman1

from metapick.learners.catalogue import Scope
from metapick.learners.spaces import (
    SPACES,
    canonical_name,
    drawn_workflows,
    more_patient,
    neighbour,
    relative_cost,
)
from metapick.learners.training import Rows, Training
from metapick.learners.workflow import Workflow

LISTED = [each for each in Scope().catalogue("regression") if each.learner in SPACES]


def test_a_larger_draw_extends_a_smaller_one_and_every_name_reads_back():
    many = drawn_workflows(200)
    assert many[:20] == drawn_workflows(20) and len({workflow.name for workflow in many}) == 200
    assert [Workflow.parse(workflow.name) for workflow in many] == many
    assert (
        len(Scope("network").catalogue("regression", 200))
        > len(Scope("network").catalogue("regression")) + 30
    )


def test_settings_in_any_order_or_at_their_defaults_have_one_name():
    names = ["lightgbm(leaves=6,rate=0.04)", "lightgbm(rate=0.04,l2=0,leaves=6)"]
    assert {canonical_name(Workflow.parse(name)) for name in names} == {"lightgbm(rate=0.04,leaves=6)"}


def test_a_neighbour_keeps_the_selector_the_target_and_most_settings():
    rng = np.random.default_rng(0)
    for workflow in LISTED * 5:
        varied = neighbour(workflow, rng)
        assert (varied.selector, varied.takes_logs) == (workflow.selector, workflow.takes_logs)
        assert sum(value != varied.all_settings[key] for key, value in workflow.all_settings.items()) <= 3
        assert Workflow.parse(varied.name) == varied


def test_patience_costs_more_and_comes_to_an_end():
    workflow = Workflow.parse("lightgbm(leaves=6)")
    assert more_patient(workflow).name == "lightgbm(rate=0.04,leaves=6)"
    assert 1.5 < relative_cost(more_patient(workflow), workflow) < 2.5
    for workflow in LISTED:
        for _ in range(4):
            workflow = more_patient(workflow)
        assert more_patient(workflow) == workflow


@pytest.mark.parametrize("learner", SPACES)
@pytest.mark.parametrize("end", [0, -1])
def test_the_ends_of_every_ladder_can_be_fitted(learner, end):
    X, y = make_friedman1(40, n_features=5, random_state=0)
    settings = {
        key: ladder.values[0 if ladder.buys_accuracy else end] for key, ladder in SPACES[learner].items()
    }
    rows = Rows(X.astype("f4"), (y > 14).astype(int))
    training = Training(rows, 0 if learner == "ridge" else 2, np.zeros(5, int), valid=rows)
    brief = {"rounds": 5} if "rate" in settings and learner != "network" else {}
    assert np.isfinite(Workflow(learner, settings | brief).fit(training).model.predict(rows.X)).all()
