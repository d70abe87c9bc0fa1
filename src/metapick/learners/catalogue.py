"""The workflows that a search can try, and the portfolios of the average-ranking paper among them."""

import re
from collections.abc import Callable, Iterable
from itertools import product
from typing import Any

from metapick.errors import InputError, listing
from metapick.learners.registry import LEARNERS
from metapick.learners.spaces import drawn_workflows
from metapick.learners.workflow import Workflow


def _grid(learner: str, **values: list[Any]) -> list[str]:
    """Every combination but the learner's defaults."""
    defaults = LEARNERS[learner].defaults
    choices = [dict(zip(values, choice, strict=True)) for choice in product(*values.values())]
    changes = [{key: value for key, value in choice.items() if value != defaults[key]} for choice in choices]
    return [Workflow(learner, change).name for change in changes if change]


# The families of the paper's Table 5.
_DEFAULTS = [
    *("constant", "tree", "tree(depth=1)", "tree(columns=sqrt,prune=0,leaf=1)", "forest", "bagging"),
    *("bagging(depth=1)", "subspace", "adaboost", "adaboost(depth=6,trees=10)", "naive_bayes", "knn"),
    *("logistic", "ridge", "svm_poly", "svm_rbf", "mlp"),
]
# Its Table 6. J48's pruning confidence of 0.01, 0.25 and 0.5 becomes a falling cost per leaf.
_GRIDS = [
    *_grid("forest", bag=[0.8, 1.0], columns=["sqrt", 250], leaf=[1, 10]),
    *_grid("tree", prune=[8.0, 2.0, 0.5], leaf=[2, 10, 20]),
    *_grid("svm_poly", C=[0.1, 1, 10], degree=[1, 2]),
    *_grid("svm_rbf", C=[0.1, 1, 10]),
    *_grid("knn", k=[1, 5, 20], weighted=[False, True]),
    *_grid("mlp", width=["a", "o"], anneal=[False, True]),
]
_MODERN = [
    "lightgbm",
    "lightgbm(rate=0.15,leaves=16,leaf=10,columns=few,l2=1,bins=63)",
    "lightgbm(rate=0.05,leaves=24,leaf=8,columns=few,rows=0.8,l2=1)",
    "lightgbm(rate=0.08,leaves=100,leaf=5,columns=0.8,rows=0.9)",
    "lightgbm(rate=0.08,leaves=48,leaf=3,columns=few,l2=0.3,extra=True,bins=63,view=tree)",
    "lightgbm(rate=0.06,leaves=10,leaf=5,columns=0.7,rows=0.8,l2=1,extra=True,bins=63)",
    "catboost",
    "catboost(rate=0.08,depth=4)",
    "catboost(rate=0.1,view=native,bins=128)",
    "catboost(view=native,rate=0.06,depth=5,l2=0.3,bins=63)",
    "extra_trees",
    "extra_trees(columns=0.6,leaf=2)",
    "logistic(C=0.03)",
    "logistic(C=0.2,view=ranked)",
    "logistic(C=30)",
    "ridge(alpha=0.001)",
    "ridge(alpha=100,view=ranked)",
    "svm_rbf(C=3,view=ranked)",
    "svm_rbf(C=100)",
    "kernel_ridge(width=2)",
    "kernel_ridge(rounds=3,width=3,view=ranked)",
    "kernel_ridge(rounds=4,width=3,diagonal=False)",
    "kernel_ridge(rounds=3,kernel=rbf)",
    "kernel_ridge(rounds=2,kernel=rbf,diagonal=False,width=1.5,view=ranked,centres=400)",
    "kernel_ridge(rounds=2,width=2,centres=2500,view=ranked)",
    "network(dropout=0.2)",
    "network(dropout=0.4,rate=0.003,decay=0.5,view=ranked)",
    "network(dropout=0.2,bins=6,rate=0.005,decay=0.3)",
    "network(width=96,rate=0.025,dropout=0.1,bins=8,effort=0.5,soap=True,gates=2)",
    "network(width=64,depth=3,rate=0.02,bins=16,effort=1.5,soap=True,gates=4)",
    "network(width=64,rate=0.02,dropout=0.05,soap=True,gates=4)",
    "network(view=ranked,width=64,rate=0.02,decay=0.3,dropout=0.25,effort=0.3,soap=True,gates=1)",
    "network(dropout=0.1,bins=8,gates=10)",
    "network(view=ranked,width=96,depth=3,rate=0.02,dropout=0.1,bins=4,soap=True,gates=1)",
    "network(width=96,rate=0.02,decay=1.5,dropout=0.45,effort=1.5,gates=8)",
    "network(width=32,decay=0.5,dropout=0.3,bins=4,effort=0.3,gates=4)",
    "network(width=64,rate=0.02,dropout=0.1,bins=8,soap=True,gates=2,target=log)",
    "lightgbm(view=crossed,rate=0.08,leaves=24,leaf=8,columns=0.4,rows=0.8,l2=1,bins=127)",
    "lightgbm(view=crossed,leaves=60,leaf=3,columns=0.35,l2=0.3,extra=True,bins=63)",
    "catboost(view=crossed)",
    "extra_trees(view=crossed,leaf=2,columns=0.35)",
    "lightgbm(rate=0.08,leaves=24,leaf=8,columns=few,rows=0.8,l2=1,target=log)",
    "kernel_ridge(rounds=3,kernel=rbf,width=1.5,view=ranked,target=log)",
    "ridge(alpha=10,view=ranked,target=log)",
    "mars",
    "ppr",
    "mi+lightgbm(rate=0.05,leaves=12,leaf=8,columns=0.7,rows=0.8,l2=1)",
    "mi+network(dropout=0.2)",
    "cfs+kernel_ridge(rounds=2,width=2)",
]


def _after_cfs(names: list[str]) -> list[str]:
    return [f"cfs+{name}" for name in names]


PORTFOLIOS = {
    "defaults": _DEFAULTS,
    "always-cfs": _after_cfs(_DEFAULTS),
    "defaults+cfs": _DEFAULTS + _after_cfs(_DEFAULTS),
    "settings": _DEFAULTS + _GRIDS,
    "settings+cfs": _DEFAULTS + _GRIDS + _after_cfs(_DEFAULTS + _GRIDS),
}
PORTFOLIOS["all"] = _MODERN + PORTFOLIOS["settings+cfs"]


def portfolio_of(name: str, workflows: Iterable[str]) -> list[str]:
    """Those of `workflows` that belong to the portfolio. `all` keeps them all, known or not."""
    if name not in PORTFOLIOS:
        raise InputError(f"There is no portfolio {name!r}. Choose from {listing(PORTFOLIOS)}.")
    return [workflow for workflow in workflows if name == "all" or workflow in PORTFOLIOS[name]]


class Scope:
    """Which workflows may be tried. Each pattern is a portfolio, a learner, a selector, or a name with any `*`."""

    def __init__(
        self, include: str | Iterable[str] | None = None, exclude: str | Iterable[str] | None = None
    ) -> None:
        self._listed = [Workflow.parse(name) for name in PORTFOLIOS["all"]]
        self._include = self._tests("all" if include is None else include)
        self._exclude = self._tests(exclude or ())

    def admits(self, workflow: Workflow) -> bool:
        return any(test(workflow) for test in self._include) and not any(
            test(workflow) for test in self._exclude
        )

    def catalogue(self, task: str, draws: int = 0) -> list[Workflow]:
        """The listed workflows for a task, and so many drawn at random."""
        workflows = {workflow.name: workflow for workflow in self._listed + drawn_workflows(draws)}
        return [each for each in workflows.values() if each.serves(task) and self.admits(each)]

    def _tests(self, patterns: str | Iterable[str]) -> list[Callable[[Workflow], bool]]:
        return [self._test(pattern) for pattern in ([patterns] if isinstance(patterns, str) else patterns)]

    def _test(self, pattern: str) -> Callable[[Workflow], bool]:
        if pattern in PORTFOLIOS:
            return lambda workflow: bool(portfolio_of(pattern, [workflow.name]))
        expression = re.compile(re.escape(pattern.replace(" ", "")).replace(r"\*", ".*"), re.IGNORECASE)

        def matches(workflow: Workflow) -> bool:
            return any(map(expression.fullmatch, (workflow.name, workflow.learner, workflow.selector or "")))

        if not any(map(matches, self._listed)):
            raise InputError(
                f"No workflow matches {pattern!r}. The learners are {listing(LEARNERS, 30)}, "
                f"and the portfolios {listing(PORTFOLIOS)}."
            )
        return matches
