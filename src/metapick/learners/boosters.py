"""Fitted LightGBM and CatBoost models, kept in their native formats and parsed on first use."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from metapick.data.archive import stored
from metapick.data.views import category_codes
from metapick.learners.models import Caching, respond

# On fewer, loading Numba would take longer than it saves.
_SWEPT_ROWS, _SWEPT_CELLS = 5000, 2**18
_FRAMED_ROWS = 500


@stored("lightgbm")
@dataclass
class LightGBMModel(Caching):
    text: bytes
    classifies: bool

    @classmethod
    def of(cls, booster: Any) -> LightGBMModel:
        text = booster.model_to_string().encode()
        return cls(text, any(b"\nobjective=" + kind in text[:500] for kind in (b"binary", b"multiclass")))

    @cached_property
    def _booster(self) -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=self.text.decode())

    @cached_property
    def _sweep(self) -> Any:
        from metapick.learners.tree_sweep import parse_sweep

        return parse_sweep(self.text.decode())

    def predict(self, X: np.ndarray) -> np.ndarray:
        if (len(X) >= _SWEPT_ROWS or X.size >= _SWEPT_CELLS) and X.dtype == np.float32 and self._sweep:
            from metapick.learners.tree_sweep import raw_scores

            return respond(raw_scores(np.ascontiguousarray(X), self._sweep).T, self.classifies)
        answers = self._booster.predict(X, num_threads=1)
        return np.column_stack([1 - answers, answers]) if self.classifies and answers.ndim == 1 else answers


@stored("catboost")
@dataclass
class CatBoostModel(Caching):
    blob: bytes
    classifies: bool
    nominal: np.ndarray

    @cached_property
    def _booster(self) -> Any:
        import catboost

        booster = catboost.CatBoost().load_model(blob=self.blob)
        # It would parse its settings at every call, which takes fifteen times as long as one row's answer.
        del booster.get_metadata()["params"]
        return booster

    def predict(self, X: np.ndarray) -> np.ndarray:
        scores = self._booster.predict(catboost_pool(X, self.nominal), "RawFormulaVal", thread_count=1)
        return respond(scores.reshape(len(X), -1), self.classifies)


def catboost_pool(X: np.ndarray, nominal: np.ndarray, **labels: np.ndarray | None) -> Any:
    """CatBoost takes categories only as integers or text: few in an array of objects, and many in a frame."""
    import catboost
    import pandas as pd

    if not len(nominal):
        return catboost.Pool(np.asfortranarray(X, np.float32), thread_count=1, **labels)
    codes, places = category_codes(X[:, nominal]), nominal.tolist()
    if len(X) < _FRAMED_ROWS:
        table: Any = X.astype(object)
        table[:, places] = codes
    else:
        # It hashes each category of such a column once, and not once for each row.
        categories = {at: pd.Categorical(column) for at, column in zip(places, codes.T, strict=True)}
        table = pd.DataFrame(dict(enumerate(X.T)) | categories)
    return catboost.Pool(table, cat_features=places, thread_count=1, **labels)
