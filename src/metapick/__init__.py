"""metapick picks machine-learning models from experience."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from metapick.errors import InputError, MetapickError, MetapickWarning, SearchError

if TYPE_CHECKING:
    from metapick.data.files import read_table
    from metapick.knowledge.base import Knowledge
    from metapick.learners.mars import MARSRegressor
    from metapick.learners.ppr import PPRRegressor
    from metapick.learners.weka import WekaClassifier
    from metapick.learners.workflow import Workflow
    from metapick.loading import load
    from metapick.metafeatures.table import describe_table
    from metapick.search.estimators import AutoClassifier, AutoRegressor
    from metapick.stream.backtesting import backtest
    from metapick.stream.estimators import StreamClassifier, StreamRegressor

__version__ = "0.1.0"
__all__ = [
    "AutoClassifier",
    "AutoRegressor",
    "InputError",
    "Knowledge",
    "MARSRegressor",
    "MetapickError",
    "MetapickWarning",
    "PPRRegressor",
    "SearchError",
    "StreamClassifier",
    "StreamRegressor",
    "WekaClassifier",
    "Workflow",
    "backtest",
    "describe_table",
    "load",
    "read_table",
]

# Imported on first use: scikit-learn takes a second to load, and `metapick --help` needs none of it.
_HOMES = {
    "AutoClassifier": "search.estimators",
    "AutoRegressor": "search.estimators",
    "Knowledge": "knowledge.base",
    "MARSRegressor": "learners.mars",
    "PPRRegressor": "learners.ppr",
    "StreamClassifier": "stream.estimators",
    "StreamRegressor": "stream.estimators",
    "WekaClassifier": "learners.weka",
    "Workflow": "learners.workflow",
    "backtest": "stream.backtesting",
    "describe_table": "metafeatures.table",
    "load": "loading",
    "read_table": "data.files",
}


def __getattr__(name: str) -> Any:
    if name not in _HOMES:
        raise AttributeError(f"module 'metapick' has no attribute {name!r}")
    return getattr(import_module(f"metapick.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
