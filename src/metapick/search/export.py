"""One workflow as a scikit-learn pipeline, whose encoding is made of scikit-learn's own steps."""

from functools import partial
from operator import methodcaller
from typing import Any

import numpy as np
from sklearn import compose, impute, preprocessing
from sklearn.base import clone
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.pipeline import Pipeline, make_pipeline

from metapick.data.columns import Column, NumberColumn
from metapick.data.schema import Schema
from metapick.data.target import Target
from metapick.data.view_fitting import ONE_HOT_LIMITS
from metapick.learners.adapters import ColumnSelector, LearnerClassifier, LearnerRegressor
from metapick.learners.training import Shape
from metapick.learners.workflow import Workflow

_MOST_WORDS = 100
_TIMES = {"date": "datetime64[s]", "duration": "timedelta64[ms]"}
_NOT_A_TIME = float(np.iinfo(np.int64).min)


def as_pipeline(workflow: Workflow, schema: Schema, target: Target, rows: int) -> Pipeline:
    if workflow.estimator is not None and workflow.view == "table":
        return Pipeline([("learn", clone(workflow.estimator.value))])
    # Names that were numbers or tuples are text in the schema, and would not be found.
    by_name = schema.named and not any(column.name[:1] in "(0123456789" for column in schema.columns)
    by_encoding: dict[str, list[Any]] = {}
    for at, column in enumerate(schema.columns):
        if column.kind != "identifier":
            by_encoding.setdefault(_encoding(column, at), []).append(column.name if by_name else at)
    encoders = [
        (name, _encoder(name, workflow.view, target), columns) for name, columns in by_encoding.items()
    ]
    steps = [("encode", compose.ColumnTransformer(encoders, sparse_threshold=0))]
    if workflow.selector:
        steps.append(("select", ColumnSelector(workflow.selector, bool(target.n_classes))))
    shape = Shape(rows, len(schema.feature_names), target.n_classes)
    return Pipeline([*steps, ("learn", _estimator(workflow, shape))])


def _encoding(column: Column, at: int) -> str:
    if column.kind == "text":
        return f"text {at}"  # Each has a vocabulary of its own
    if isinstance(column, NumberColumn) and column.duration:
        return "duration"
    if column.kind in ("number", "date"):
        return column.kind
    return "many categories" if column.levels > ONE_HOT_LIMITS["scaled"] else "categories"


def _converter(dtype: Any) -> Any:
    return preprocessing.FunctionTransformer(partial(np.asarray, dtype=dtype))


def _encoder(encoding: str, view: str, target: Target) -> Any:
    if encoding.startswith("text"):
        flat = preprocessing.FunctionTransformer(np.ravel)
        return make_pipeline(_converter(str), flat, TfidfVectorizer(max_features=_MOST_WORDS))
    if encoding == "categories":
        return make_pipeline(_converter(str), preprocessing.OneHotEncoder(handle_unknown="ignore"))
    if encoding == "many categories":
        means = preprocessing.TargetEncoder(target_type="auto" if target.n_classes else "continuous")
        return make_pipeline(_converter(str), means, preprocessing.StandardScaler())
    reading, missing = ([_converter(_TIMES[encoding])], _NOT_A_TIME) if encoding in _TIMES else ([], np.nan)
    filling = impute.SimpleImputer(missing_values=missing, strategy="median", add_indicator=True)
    scaling = preprocessing.StandardScaler()
    if view == "ranked":
        scaling = make_pipeline(preprocessing.QuantileTransformer(n_quantiles=32, random_state=0), scaling)
    return make_pipeline(
        *reading, preprocessing.FunctionTransformer(methodcaller("astype", float)), filling, scaling
    )


def _estimator(workflow: Workflow, shape: Shape) -> Any:
    if workflow.estimator is not None:
        return clone(workflow.estimator.value)
    if workflow.traits.estimator is not None:
        estimator = workflow.traits.estimator(shape, workflow.all_settings)
    else:
        estimator = (LearnerClassifier if shape.n_classes else LearnerRegressor)(
            workflow.learner, workflow.settings
        )
    if shape.n_classes:
        return estimator
    scaling = preprocessing.StandardScaler()
    if workflow.takes_logs:
        logs = preprocessing.FunctionTransformer(np.arcsinh, np.sinh)
        scaling = make_pipeline(
            preprocessing.RobustScaler(with_centering=False, quantile_range=(0, 25)), logs, scaling
        )
    return compose.TransformedTargetRegressor(estimator, transformer=scaling)
