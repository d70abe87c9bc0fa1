"""The paper's 184 Weka workflows (its Tables 5 and 6), and its portfolios."""

from dataclasses import dataclass, replace
from itertools import product

from metapick.learners.weka import WekaClassifier
from metapick.learners.weka_jars import find_jar

_PACKAGES = {
    "bayes": "AODE BayesNet NaiveBayes NaiveBayesUpdateable",
    "functions": "MultilayerPerceptron SimpleLogistic SMO",
    "lazy": "IBk KStar LWL",
    "meta": "AdaBoostM1 Bagging ClassificationViaRegression CVParameterSelection Dagging END "
    "FilteredClassifier IterativeClassifierOptimizer LogitBoost MultiBoostAB RacedIncrementalLogitBoost "
    "RandomCommittee RandomSubSpace",
    "meta.nestedDichotomies": "ND",
    "rules": "DTNB JRip OneR PART ZeroR",
    "trees": "DecisionStump HoeffdingTree J48 LADTree LMT M5P NBTree RandomForest RandomTree REPTree",
}
_CLASSES = {
    name: f"weka.classifiers.{package}.{name}"
    for package, names in _PACKAGES.items()
    for name in names.split()
}
# Weka 3.6 lacks these, or their options in Table 6; 3.9 has moved a dozen of the others to packages.
_NEED_3_9 = ("HoeffdingTree", "IterativeClassifierOptimizer", "RandomForest")

# Each name is a chain of classifiers, in which one wraps the next.
_PLAIN = (
    "BayesNet ClassificationViaRegression_M5P CVParameterSelection_ZeroR Dagging_DecisionStump DecisionStump "
    "DTNB END_ND_J48 HoeffdingTree IBk IterativeClassifierOptimizer_LogitBoost_DecisionStump J48 JRip KStar "
    "LADTree LMT LogitBoost_DecisionStump NaiveBayes NaiveBayesUpdateable NBTree OneR PART "
    "RacedIncrementalLogitBoost_DecisionStump RandomCommittee_RandomTree RandomForest RandomSubSpace_REPTree "
    "RandomTree REPTree SimpleLogistic ZeroR"
)
_WRAPPED = {
    "AdaBoostM1": "DecisionStump IBk J48 LMT NaiveBayes OneR RandomTree REPTree",
    "Bagging": "DecisionStump IBk J48 JRip LMT LWL_DecisionStump NaiveBayes OneR RandomTree REPTree",
    "LWL": "DecisionStump J48 RandomTree",
    "MultiBoostAB": "DecisionStump IBk J48 JRip NaiveBayes OneR RandomTree REPTree",
}
# Table 6, with each default first. True and False are flags; E belongs to the kernel.
_GRIDS: dict[str, dict[str, list[object]]] = {
    "RandomForest": {"P": [100, 80], "K": [0, 250], "M": [1, 10]},
    "J48": {"C": [0.25, 0.01, 0.5], "M": [2, 10, 20]},
    "SMO_PolyKernel": {"C": [1, 0.1, 10], "E": [1, 2]},
    "SMO_RBFKernel": {"C": [1, 0.1, 10]},
    "IBk": {"K": [1, 5, 20], "I": [False, True]},
    "MultilayerPerceptron": {"H": ["a", "o"], "D": [False, True]},
}


@dataclass(frozen=True)
class WekaWorkflow:
    algorithm: str
    settings: tuple[tuple[str, object], ...] = ()
    cfs: bool = False

    @property
    def name(self) -> str:
        settings = ",".join(f"{key}={value}" for key, value in self.settings)
        return ("cfs+" if self.cfs else "") + self.algorithm + (f"({settings})" if settings else "")

    def estimator(self, levels: list[int]) -> WekaClassifier:
        outer, options = self._command()
        jar = find_jar(_CLASSES[outer], "3.9" if outer in _NEED_3_9 else "3.6")
        return WekaClassifier(_CLASSES[outer], options, self.cfs, levels, str(jar))

    def _command(self) -> tuple[str, list[str]]:
        if self.algorithm == "A1DE":  # AODE in 3.6, where it takes only nominal columns
            discretize = "weka.filters.supervised.attribute.Discretize"
            return "FilteredClassifier", ["-F", discretize, "-W", _CLASSES["AODE"]]
        outer, *inner = self.algorithm.split("_")
        settings = dict(self.settings)
        if outer == "SMO":
            exponent = f" -E {settings.pop('E')}" if "E" in settings else ""
            settings["K"], inner = f"weka.classifiers.functions.supportVector.{inner[0]}{exponent}", []
        if outer == "BayesNet":
            settings["D"] = True  # Weka's default, but not its command line's, whose AD-tree fills the memory
        if outer == "MultilayerPerceptron":
            settings["N"] = 100
        options = []
        for key, value in settings.items():
            options += [f"-{key}"] if value is True else [f"-{key}", str(value)]
        for name in inner:
            options += ["-W", _CLASSES[name], "--"]
        return outer, options[:-1] if inner else options


def _workflows() -> list[WekaWorkflow]:
    algorithms = {"A1DE", *_PLAIN.split(), *_GRIDS}
    algorithms |= {f"{outer}_{inner}" for outer, inners in _WRAPPED.items() for inner in inners.split()}
    workflows = []
    for algorithm in sorted(algorithms):
        grid = _GRIDS.get(algorithm, {})
        for values in product(*grid.values()):
            changed = [(key, value) for key, value in zip(grid, values, strict=True) if value != grid[key][0]]
            workflows.append(WekaWorkflow(algorithm, tuple(changed)))
    return workflows + [replace(workflow, cfs=True) for workflow in workflows]


WORKFLOWS = {workflow.name: workflow for workflow in _workflows()}


def _portfolio(cfs: tuple[bool, ...], settings: bool) -> list[str]:
    return [name for name, one in WORKFLOWS.items() if one.cfs in cfs and (settings or not one.settings)]


PORTFOLIOS = {
    "AR*": _portfolio((False,), settings=False),
    "AR*+FS+A": _portfolio((True,), settings=False),
    "AR*±FS+A": _portfolio((False, True), settings=False),
    "AR*+Hyp+A": _portfolio((False,), settings=True),
    "AR*±FS+Hyp+A": _portfolio((False, True), settings=True),
}
