"""Every learner by name: how it is fitted, what it needs, and its default settings."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from metapick.data.target import TASKS
from metapick.learners import boosting, classics
from metapick.learners.cfs import select_by_information, select_cfs
from metapick.learners.kernel_ridge import fit_kernel_ridge
from metapick.learners.network import fit_network
from metapick.learners.training import Fitted, Settings, Shape, Training

SELECTORS = {"cfs": select_cfs, "mi": select_by_information}


@dataclass(frozen=True)
class Learner:
    fit: Callable[[Training, Settings], Fitted]
    defaults: Settings  # With `view`, the encoding that it is given
    estimator: Callable[[Shape, Settings], Any] | None = None  # Its like in scikit-learn's interface
    tasks: tuple[str, ...] = TASKS
    anytime: bool = False  # Heeds a deadline, and is of use when stopped early
    votes: bool = False  # Its probabilities are shares of few votes, and can be zero
    module: str | None = None  # Imported before its clock starts
    startup: float = 0.0  # Seconds that a worker's first fit may add, for that import or for compiling
    bins: bool = False  # Sorts a sample of each column before it can begin, which no deadline shortens
    growth: float = 1.0  # The power of the rows with which its time grows, on large tables


def _classic(make: Callable[[Shape, Settings], Any], view: str, traits: Settings, **defaults: Any) -> Learner:
    return Learner(classics.fitting(make), {"view": view, **defaults}, make, **traits)


_VOTES: Settings = {"votes": True}
_FOREST: Settings = {"votes": True, "anytime": True}
_QUADRATIC: Settings = {"growth": 2.0}
_CLASSIFIES: Settings = {"tasks": ("classification",)}
_REGRESSES: Settings = {"tasks": ("regression",)}

LEARNERS = {
    "constant": _classic(classics.constant, "native", {}),
    "tree": _classic(classics.decision_tree, "tree", _VOTES, depth=None, leaf=2, prune=2.0, columns=None),
    "forest": _classic(classics.forest, "tree", _FOREST, trees=100, leaf=1, columns="sqrt", bag=1.0),
    "extra_trees": _classic(classics.extra_trees, "tree", _FOREST, trees=100, leaf=1, columns="sqrt"),
    "bagging": _classic(classics.bagging, "tree", _VOTES, trees=10, depth=None),
    "subspace": _classic(classics.subspace, "tree", _VOTES, trees=10, depth=None),
    "adaboost": _classic(classics.adaboost, "tree", _CLASSIFIES, trees=30, depth=1),
    "naive_bayes": _classic(classics.gaussian_bayes, "scaled", _CLASSIFIES | _VOTES),
    "logistic": _classic(classics.logistic, "scaled", _CLASSIFIES, C=1.0),
    "ridge": _classic(classics.ridge, "scaled", _REGRESSES, alpha=1.0),
    "svm_poly": _classic(classics.polynomial_svm, "scaled", _QUADRATIC, C=1.0, degree=1),
    "svm_rbf": _classic(classics.rbf_svm, "scaled", _QUADRATIC, C=1.0),
    "mars": _classic(classics.mars, "scaled", _REGRESSES),
    "ppr": _classic(classics.ppr, "scaled", _REGRESSES | {"startup": 4.0}),
    "knn": Learner(
        classics.fit_neighbours,
        {"view": "scaled", "k": 1, "weighted": False},
        classics.nearest_neighbours,
        votes=True,
        growth=2.0,
    ),
    "mlp": Learner(
        fit_network,
        {"view": "scaled", "width": "a", "depth": 1, "anneal": False, "rate": 0.01, "decay": 0.05}
        | {"dropout": 0.0, "bins": 0, "effort": 0.5, "stop": 1.0, "soap": False, "gates": 0},
        anytime=True,
    ),
    "network": Learner(
        fit_network,
        {"view": "scaled", "width": 128, "depth": 2, "anneal": True, "rate": 0.01, "decay": 0.05}
        | {"dropout": 0.0, "bins": 0, "effort": 1.0, "stop": 1.0, "soap": False, "gates": 0},
        anytime=True,
    ),
    "kernel_ridge": Learner(
        fit_kernel_ridge,
        {"view": "scaled", "kernel": "laplace", "width": 1.0, "ridge": 0.1, "rounds": 1}
        | {"diagonal": True, "centres": 1000},
    ),
    "lightgbm": Learner(
        boosting.fit_lightgbm,
        {"view": "native", "rate": 0.1, "leaves": 31, "leaf": 20, "columns": 1.0, "rows": 1.0, "l2": 0.0}
        | {"extra": False, "bins": 255, "rounds": None},
        boosting.lightgbm_estimator,
        anytime=True,
        bins=True,
        module="lightgbm",
    ),
    "catboost": Learner(
        boosting.fit_catboost,
        {"view": "tree", "rate": 0.1, "depth": 6, "l2": 3.0, "bins": 48, "columns": "few", "rounds": None},
        boosting.catboost_estimator,
        anytime=True,
        bins=True,
        module="catboost",
        startup=0.3,
    ),
}
