"""Fitted LightGBM and CatBoost models, kept in their native formats and parsed on first use."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from metapick.data.archive import stored
from metapick.learners.models import Caching, respond

# On fewer, loading Numba would take longer than it saves.
_SWEPT_ROWS, _SWEPT_CELLS = 5000, 2**18


@stored("lightgbm")
@dataclass
class LightGBMModel(Caching):
    text: bytes
    classifies: bool

    @classmethod
    def of(cls, booster: Any) -> "LightGBMModel":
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

        return catboost.CatBoost().load_model(blob=self.blob)

    def predict(self, X: np.ndarray) -> np.ndarray:
        scores = self._booster.predict(catboost_pool(X, self.nominal), "RawFormulaVal", thread_count=1)
        return respond(scores.reshape(len(X), -1), self.classifies)


def catboost_pool(X: np.ndarray, nominal: np.ndarray, **labels: np.ndarray | None) -> Any:
    """CatBoost takes categories only as integers or text, so code columns go through a frame."""
    import catboost
    import pandas as pd

    if not len(nominal):
        return catboost.Pool(np.asfortranarray(X, np.float32), thread_count=1, **labels)
    columns = dict(enumerate(X.T))
    columns.update({int(at): np.nan_to_num(X[:, at], nan=-1).astype(np.int32) for at in nominal})
    return catboost.Pool(pd.DataFrame(columns), cat_features=nominal.tolist(), thread_count=1, **labels)
