"""What a backtest found."""

from dataclasses import dataclass, field
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from metapick.errors import InputError, listing
from metapick.stream.estimators import StreamClassifier, StreamEstimator
from metapick.stream.importance import independent_share, permutation_importance
from metapick.stream.metadata import Block, pairs_of

# To be the best fixed learner, one must have answered in this share of the scored blocks.
_ATTENDANCE = 0.9


@dataclass
class Backtest:
    """Arrays have a line per row of X. Frames have one per block, indexed by its first row in X.

    An error is the mean squared error, or the share of wrong classes. Scores leave out the warm-up.
    """

    stream: StreamEstimator
    """The stream after the last label; it can be saved, or go on."""
    _said: np.ndarray = field(repr=False)
    labels: np.ndarray = field(repr=False)
    scored: np.ndarray = field(repr=False)
    """Marks the rows that count in the scores."""
    order: np.ndarray = field(repr=False)
    """The rows' positions in X, in the order in which they were replayed."""
    keys: np.ndarray = field(repr=False)
    """The code of each row's key; all 0 without `by`."""
    _blocks: list[tuple[int, int, bool, Block]] = field(repr=False)
    """Each with its key, its first row in X, and whether it is scored."""
    seconds: float

    def _repr_html_(self) -> str:
        from metapick.report import notebook_html

        return notebook_html(self)

    @cached_property
    def predictions(self) -> np.ndarray:
        """A classifier's are missing until it knows a class."""
        predictions, blind = self.stream._decode(self._said), np.isnan(self._said[:, 0])
        return np.where(blind, np.nan, predictions.astype(object)) if blind.any() else predictions

    @property
    def probabilities(self) -> pd.DataFrame:
        if not isinstance(self.stream, StreamClassifier):
            raise AttributeError("A regressor has intervals, not probabilities.")
        return pd.DataFrame(self._said[:, self.stream._sorted()], columns=self.stream.classes_)

    @property
    def intervals(self) -> pd.DataFrame:
        if self._classifies:
            raise AttributeError("A classifier has probabilities, not intervals.")
        return pd.DataFrame(self._said[:, 1:], columns=["lower", "upper"])

    @cached_property
    def errors(self) -> pd.DataFrame:
        """Each learner's error; missing where it sat out."""
        return self._frame([block.losses[:-1] / block.labelled for *_, block in self._blocks], self._names)

    @cached_property
    def weights(self) -> pd.DataFrame:
        """Each learner's mean weight in the answers."""
        weights = self._frame([block.weights / block.rows for *_, block in self._blocks], self._names)
        return weights.round(12)

    @cached_property
    def blocks(self) -> pd.DataFrame:
        """Labelled rows, whether they count, the selector's error and heaviest learner, and the best one."""
        names, router = self._names, self.stream.router_
        lines = [
            (
                block.labelled,
                scored,
                block.losses[-1] / block.labelled,
                names[block.choice],
                names[block.errors.argmin()],
            )
            for _, _, scored, block in self._blocks
        ]
        frame = pd.DataFrame(lines, self._index, ["rows", "scored", "error", "choice", "best"])
        if router.by is not None:
            keys = router.encoder.column(router.by).categories  # type: ignore[attr-defined]
            frame.insert(0, "key", [keys[key] for key, *_ in self._blocks])
        return frame.astype({"rows": int, "scored": bool})

    @property
    def choices(self) -> pd.Series:
        return self.blocks["choice"]

    @cached_property
    def meta_features(self) -> pd.DataFrame:
        """As they were when each block began. The stream's `meta_features` setting says which."""
        frames = [self._features_of(key) for key in dict.fromkeys(key for key, *_ in self._blocks)]
        return pd.concat(frames).set_axis(self._index) if frames else pd.DataFrame()

    @cached_property
    def kappa(self) -> pd.Series:
        """For each pair of learners, Cohen's kappa between the expected and the real winner of a block."""
        first, second = pairs_of(len(self._names))
        blocks = [block for _, _, scored, block in self._blocks if scored]
        errors = np.reshape([block.errors for block in blocks], (len(blocks), len(self._names)))
        expected = np.reshape([block.wins for block in blocks], (len(blocks), len(first))).astype(bool)
        won, decided = errors[:, first] < errors[:, second], errors[:, first] != errors[:, second]
        with np.errstate(invalid="ignore", divide="ignore"):
            agreed, said, real = (
                (flags & decided).sum(axis=0) / decided.sum(axis=0)
                for flags in (won == expected, expected, won)
            )
            chance = said * real + (1 - said) * (1 - real)
            values = (agreed - chance) / (1 - chance)
        pairs = [f"{self._names[one]}/{self._names[other]}" for one, other in zip(first, second, strict=True)]
        return pd.Series(values, pairs, name="kappa")

    @cached_property
    def scores(self) -> dict[str, float]:
        """NMSE, MSE, MAE and the intervals' coverage; or accuracy and log loss."""
        said, y = self._said[self.scored], self._truth
        if self._classifies:
            hits = pd.Series((said.argmax(axis=1) == y) & ~np.isnan(said[:, 0]))
            chances = pd.Series(said[np.arange(len(y)), y]).clip(lower=1e-6)
            return {"accuracy": float(hits.mean()), "log_loss": float(-np.log(chances).mean())}
        misses, covered = pd.Series(said[:, 0] - y), pd.Series((said[:, 1] <= y) & (y <= said[:, 2]))
        mse = float((misses**2).mean())
        return {
            "nmse": self._score(mse),
            "mse": mse,
            "mae": float(misses.abs().mean()),
            "coverage": float(covered.mean()),
        }

    @cached_property
    def learner_scores(self) -> pd.Series:
        """Each learner's NMSE or accuracy, over the scored blocks that it answered."""
        return self._score(self._mean(self.errors))

    @property
    def best_fixed(self) -> tuple[str | None, float]:
        """The learner that did best in hindsight, and its score."""
        regular = self.errors[self.blocks["scored"]].notna().mean() >= _ATTENDANCE
        if not regular.any():
            return None, np.nan
        name = self._mean(self.errors)[regular].idxmin()
        return name, float(self.learner_scores[name])

    @property
    def oracle(self) -> float:
        """The score of a selector that picks the best learner for every block."""
        return float(self._score(self._mean(self.errors.min(axis=1).to_frame()).iloc[0]))

    def importance(self, pair: tuple[str, str] | None = None) -> pd.DataFrame:
        """Each meta-feature's out-of-bag permutation importance, and whether it is dependent.

        A forest learns which of `pair` won each scored block or, by default, which of all learners did.
        `attrs["independent_share"]` is the weight of the independent ones among the top tenth.
        """
        names = list(pair or self._names)
        if unknown := [name for name in names if name not in self._names]:
            raise InputError(
                f"There is no learner {listing(unknown)}. The pool has {listing(self._names, 30)}."
            )
        engines, scored = self.stream.router_.engines.values(), self.blocks["scored"].to_numpy()
        dependent = {
            n: flag
            for one in engines
            for n, flag in zip(one.metadata.names, one.metadata.is_dependent, strict=True)
        }
        features = self.meta_features[scored]
        flags = np.array([dependent[name] for name in features], bool)
        errors = self.errors.loc[scored, names].fillna(np.inf).to_numpy()
        seed = self.stream.router_.blank.settings.seed
        frame = permutation_importance(features, flags, errors, seed)
        frame.attrs["independent_share"] = independent_share(frame)
        return frame

    def summary(self) -> dict[str, Any]:
        """The main figures as plain data."""
        status, (name, score) = self.stream.status_, self.best_fixed
        return {
            "task": self.stream.router_.target.task,
            "rows": len(self.scored),
            "scored_rows": int(self.scored.sum()),
            **{key: status[key] for key in ("window", "block")},
            **self.scores,
            "best_fixed": {"learner": name, "score": score},
            "oracle": self.oracle,
            "learners": self.learner_scores.to_dict(),
            "weights": self._mean(self.weights).to_dict(),
            "kappa": self.kappa.to_dict(),
            **{key: status[key] for key in ("failures", "last_errors")},
            "rows_per_second": len(self.scored) / self.seconds,
        }

    @property
    def _classifies(self) -> bool:
        return isinstance(self.stream, StreamClassifier)

    @property
    def _names(self) -> list[str]:
        return self.stream.learners_

    @cached_property
    def _index(self) -> pd.Index:
        return pd.Index([row for _, row, *_ in self._blocks], dtype=int, name="first_row")

    @cached_property
    def _truth(self) -> np.ndarray:
        labels = self.labels[self.scored]
        return self.stream.router_.target.encode(labels) if len(labels) else np.zeros(0, int)

    def _frame(self, lines: list[np.ndarray], columns: list[str]) -> pd.DataFrame:
        return pd.DataFrame(np.reshape(lines, (len(lines), len(columns))), self._index, columns)

    def _features_of(self, key: int) -> pd.DataFrame:
        metadata = self.stream.router_.engines[key].metadata
        lines = [block.features for its_key, *_, block in self._blocks if its_key == key]
        return pd.DataFrame(metadata.matrix(lines), columns=list(metadata.names))

    def _mean(self, frame: pd.DataFrame) -> pd.Series:
        """Over the scored rows."""
        rows = self.blocks["rows"] * self.blocks["scored"]
        return frame.mul(rows, axis=0).sum() / frame.notna().mul(rows, axis=0).sum()

    def _score(self, error: Any) -> Any:
        if self._classifies:
            return 1 - error
        return error / (float(pd.Series(self._truth).var(ddof=0)) or np.nan)
