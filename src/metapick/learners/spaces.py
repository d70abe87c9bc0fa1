"""The settings worth trying for the strong learners, beyond those that the catalogue names."""

import math
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from metapick.learners.training import Settings
from metapick.learners.workflow import Workflow

_PATIENT_RUNGS = 2


@dataclass(frozen=True)
class Ladder:
    """A setting's values in order. A fit's time grows as the value to `cost_power`."""

    values: tuple[Any, ...]
    cost_power: float = 0.0
    buys_accuracy: bool = False  # Each later value takes longer, and is seldom worse

    def moved(self, value: Any, rungs: int) -> Any:
        """The value so many rungs from the one nearest to `value`, or the last in that direction."""
        gaps = [_gap(value, rung) for rung in self.values]
        return self.values[int(np.clip(np.argmin(gaps) + rungs, 0, len(gaps) - 1))]


def _gap(value: Any, rung: Any) -> float:
    return float(value != rung) if str in (type(value), type(rung)) else abs(value - rung)


_FLAG, _SCALING = Ladder((False, True)), Ladder(("scaled", "ranked"))
_BOOSTER = {
    "view": Ladder(("native", "tree", "crossed")),
    "rate": Ladder((0.15, 0.1, 0.06, 0.04, 0.025, 0.015, 0.01), -0.8, buys_accuracy=True),
    "columns": Ladder(("few", 0.2, 0.35, 0.5, 0.7, 1.0)),
    "l2": Ladder((0.1, 0.3, 1, 3, 10, 30)),
    "bins": Ladder((31, 63, 127, 254), 0.2),
}
_FOREST = {
    "view": Ladder(("tree", "crossed")),
    "trees": Ladder((100, 150, 300), 1.0, buys_accuracy=True),
    "leaf": Ladder((1, 2, 3, 5, 10, 20)),
    "columns": Ladder(("sqrt", 0.2, 0.35, 0.6, 1.0)),
}
SPACES = {
    "lightgbm": _BOOSTER
    | {
        "leaves": Ladder((3, 6, 10, 16, 31, 60, 120, 255), 0.5),
        "leaf": Ladder((1, 3, 5, 10, 20, 40, 80)),
        "rows": Ladder((0.5, 0.7, 0.85, 1.0)),
        "extra": _FLAG,
    },
    "catboost": _BOOSTER | {"depth": Ladder((3, 4, 5, 6, 7, 8, 10), 2.0)},
    "network": {
        "view": _SCALING,
        "effort": Ladder((0.3, 0.5, 1, 1.5, 3, 5, 10, 20), 1.0, buys_accuracy=True),
        "width": Ladder((32, 48, 64, 96, 128, 256), 1.3),
        "depth": Ladder((1, 2, 3, 4), 0.8),
        "dropout": Ladder((0.0, 0.05, 0.1, 0.2, 0.3, 0.45)),
        "rate": Ladder((0.003, 0.006, 0.01, 0.02, 0.035)),
        "decay": Ladder((0.01, 0.05, 0.2, 0.5, 1.5)),
        "bins": Ladder((0, 4, 8, 16, 32)),
        "soap": _FLAG,
        "gates": Ladder((0, 1, 2, 4, 8)),
    },
    "kernel_ridge": {
        "view": _SCALING,
        "centres": Ladder((400, 1000, 1500, 2500), 1.5, buys_accuracy=True),
        "kernel": Ladder(("laplace", "rbf")),
        "width": Ladder((0.35, 0.6, 1, 1.5, 2, 3, 5)),
        "rounds": Ladder((1, 2, 3, 4, 6), 1.0),
        "diagonal": _FLAG,
    },
    "extra_trees": _FOREST,
    "forest": _FOREST,
    "svm_rbf": {"view": _SCALING, "C": Ladder((0.3, 1, 3, 10, 30, 100), 0.2)},
    "logistic": {"view": _SCALING, "C": Ladder((0.003, 0.01, 0.03, 0.1, 0.3, 1, 3, 10, 30))},
    "ridge": {"view": _SCALING, "alpha": Ladder((0.01, 0.1, 1, 10, 30, 100, 300, 1000))},
}
# How often each learner is drawn.
_DRAWN = {"lightgbm": 0.3, "network": 0.4, "kernel_ridge": 0.12, "catboost": 0.1, "extra_trees": 0.08}
_DEAREST_DRAW = 2.5  # Times its learner's default


def _changed(workflow: Workflow, changes: Settings) -> Workflow:
    """In one spelling for each choice of settings: in the learner's order, and without its defaults."""
    defaults, settings = workflow.traits.defaults, workflow.all_settings | changes
    kept = {key: value for key, value in settings.items() if key not in defaults or value != defaults[key]}
    return replace(workflow, settings=kept)


def canonical_name(workflow: Workflow) -> str:
    """The same for two workflows that differ only in how their settings were written."""
    return _changed(workflow, {}).name


def drawn_workflows(count: int) -> list[Workflow]:
    """Workflows with every setting at random. A larger count begins with those of a smaller one."""
    rng, workflows = np.random.default_rng(0), dict[str, Workflow]()
    while len(workflows) < count:
        learner = str(rng.choice(list(_DRAWN), p=list(_DRAWN.values())))
        settings = {}
        for key, ladder in SPACES[learner].items():
            # The slow half is left to long searches, which climb to it from a workflow that did well.
            rungs = math.ceil(len(ladder.values) / 2) if ladder.buys_accuracy else len(ladder.values)
            settings[key] = ladder.values[rng.integers(rungs)]
        workflow = _changed(Workflow(learner), settings)
        if relative_cost(workflow, Workflow(learner)) <= _DEAREST_DRAW:
            workflows[workflow.name] = workflow
    return list(workflows.values())


def more_patient(workflow: Workflow) -> Workflow:
    """With smaller steps, more of them, or more trees or centres. Unchanged if the learner has no such setting."""
    ladders = {key: ladder for key, ladder in SPACES[workflow.learner].items() if ladder.buys_accuracy}
    settings = workflow.all_settings
    return _changed(
        workflow, {key: each.moved(settings[key], _PATIENT_RUNGS) for key, each in ladders.items()}
    )


def neighbour(workflow: Workflow, rng: np.random.Generator) -> Workflow:
    """With up to three settings moved by a rung or two."""
    ladders = {key: ladder for key, ladder in SPACES[workflow.learner].items() if not ladder.buys_accuracy}
    keys, settings = rng.permutation(list(ladders))[: rng.integers(1, 4)].tolist(), workflow.all_settings
    return _changed(
        workflow, {key: ladders[key].moved(settings[key], int(rng.choice([-2, -1, 1, 2]))) for key in keys}
    )


def relative_cost(workflow: Workflow, other: Workflow) -> float:
    """About how many times as long `workflow` takes as `other`, which has the same learner."""
    ours, theirs = workflow.all_settings, other.all_settings
    ladders = SPACES[workflow.learner].items()
    return math.prod((ours[key] / theirs[key]) ** each.cost_power for key, each in ladders if each.cost_power)
