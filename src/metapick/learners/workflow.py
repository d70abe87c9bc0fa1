"""A workflow: a feature selector or none, a learner, and its settings, as plain data."""

import re
from ast import literal_eval
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from typing import Any

from sklearn.base import clone, is_classifier, is_regressor

from metapick.data.archive import Foreign, stored
from metapick.data.views import KINDS
from metapick.errors import InputError, listing
from metapick.learners.classics import fit_estimator
from metapick.learners.registry import LEARNERS, SELECTORS, Learner
from metapick.learners.training import Fitted, Settings, Training

_TARGET_SETTINGS = {"target", "factor"}  # Every learner has these
_NAME = re.compile(r"(?:(\w+)\+)?(\w+)(?:\((.*)\))?")


@stored("workflow")
@dataclass
class Workflow:
    """Its name says all of it, as in `cfs+forest(leaf=10)`. A user's own has a label and an estimator."""

    learner: str
    settings: Settings = field(default_factory=dict)
    selector: str | None = None
    label: str | None = None
    estimator: Foreign | None = None

    def __post_init__(self) -> None:
        if self.selector is not None and self.selector not in SELECTORS:
            raise InputError(f"There is no selector {self.selector!r}. Choose from {listing(SELECTORS)}.")
        if self.estimator is None and self.learner not in LEARNERS:
            raise InputError(f"There is no learner {self.learner!r}. Choose from {listing(LEARNERS, 30)}.")
        if unknown := self.settings.keys() - self.traits.defaults.keys() - _TARGET_SETTINGS:
            known = listing(self.traits.defaults, 30)
            raise InputError(f"{self.learner} has no setting {listing(sorted(unknown))}; it has {known}.")
        if self.settings.get("view", "tree") not in KINDS or self.settings.get("target", "log") != "log":
            raise InputError(
                f"In {self.name}, view must be one of {listing(KINDS)}, and target can only be log."
            )

    @classmethod
    def parse(cls, name: str) -> Workflow:
        match = _NAME.fullmatch(name.replace(" ", ""))
        if not match:
            raise InputError(f"Cannot read the workflow {name!r}. Write it like 'cfs+forest(leaf=10)'.")
        selector, learner, settings = match.groups()
        pairs = [setting.partition("=") for setting in (settings or "").split(",") if setting]
        return cls(learner, {key: _literal(value) for key, _, value in pairs}, selector)

    @classmethod
    def given(cls, label: str, what: Any) -> Workflow:
        """A user's addition: a workflow, its name, or a scikit-learn estimator."""
        if isinstance(what, str | Workflow):
            return replace(cls.parse(what) if isinstance(what, str) else what, label=label)
        if not (hasattr(what, "fit") and hasattr(what, "get_params")) or isinstance(what, type):
            raise InputError(
                f"The extra workflow {label!r} must be an estimator or a workflow, not {what!r}."
            )
        return cls(type(what).__name__, label=label, estimator=Foreign(clone(what)))

    @property
    def name(self) -> str:
        settings = ",".join(f"{key}={value}" for key, value in self.settings.items())
        prefix = f"{self.selector}+" if self.selector else ""
        return self.label or prefix + self.learner + (f"({settings})" if settings else "")

    @property
    def traits(self) -> Learner:
        if self.estimator is None:
            return LEARNERS[self.learner]
        return Learner(self._fit_estimator, {"view": _view_for(self.estimator.value)}, votes=True)

    @property
    def all_settings(self) -> Settings:
        return self.traits.defaults | self.settings

    @property
    def view(self) -> str:
        return self.all_settings["view"]

    @property
    def takes_logs(self) -> bool:
        return self.settings.get("target") == "log"

    def serves(self, task: str) -> bool:
        if self.estimator is not None:
            return not _is_for(self.estimator.value, is_classifier if task == "regression" else is_regressor)
        return task in self.traits.tasks and (task == "regression" or not self.takes_logs)

    def with_settings(self, settings: Settings) -> Workflow:
        """The same workflow under the same name, with some settings fixed."""
        return replace(self, settings=self.settings | settings, label=self.name)

    def fit(self, training: Training) -> Fitted:
        return self.traits.fit(training, self.all_settings)

    def _fit_estimator(self, training: Training, _settings: Settings) -> Fitted:
        assert self.estimator is not None
        estimator = clone(self.estimator.value)
        if "levels" in estimator.get_params():
            estimator.set_params(levels=training.levels.tolist())
        for name, value in estimator.get_params().items():
            if name.endswith("class_weight") and isinstance(value, dict) and training.labels is not None:
                by_code = {code: value.get(label, 1.0) for code, label in enumerate(training.labels.tolist())}
                estimator.set_params(**{name: by_code})
        return fit_estimator(estimator, training)


def _is_for(estimator: Any, test: Callable[[Any], bool]) -> bool:
    return hasattr(estimator, "__sklearn_tags__") and test(estimator)


def _literal(text: str) -> Any:
    try:
        return literal_eval(text)
    except ValueError, SyntaxError:
        return text


def _view_for(estimator: Any) -> str:
    """One that picks columns itself gets the user's table; one that takes `levels` gets category codes."""
    parameters = estimator.get_params()
    if any(name.endswith("transformers") for name in parameters):
        return "table"
    return "codes" if "levels" in parameters else "scaled"
