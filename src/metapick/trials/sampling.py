"""The part of a table that a workflow trains on when all of it would take too long."""

from dataclasses import dataclass

import numpy as np

from metapick.data.archive import stored

_FEW_COLUMNS = 250
_SCREENED_CELLS = 2**21


@stored("sample")
@dataclass(frozen=True)
class Sample:
    """At most so many training rows and columns, which are this share of all cells."""

    rows: int
    columns: int
    share: float

    @classmethod
    def halved(cls, rows: int, columns: int, times: int) -> Sample:
        """Sizes only halve, so that trials share encodings. A wide table gives up columns, a long one rows."""
        for _ in range(times):
            if columns > max(2 * _FEW_COLUMNS, rows / 4):
                columns //= 2
            else:
                rows = max(1, rows // 2)
        return cls(rows, columns, 0.5**times)

    def __str__(self) -> str:
        return f"{self.rows:,} rows by {self.columns:,} columns"


def screen_columns(
    X: np.ndarray, rows: np.ndarray, levels: np.ndarray, y: np.ndarray, n_classes: int, count: int
) -> np.ndarray:
    """The `count` columns that go best with the target on these rows. Nominal ones are kept first."""
    targets = np.eye(n_classes)[y[rows]] if n_classes else y[rows, None]
    targets = (targets - targets.mean(axis=0)) / np.maximum(targets.std(axis=0), 1e-300)
    strengths, step = np.empty(X.shape[1]), max(1, _SCREENED_CELLS // len(rows))
    for first in range(0, X.shape[1], step):
        block = X[rows, first : first + step]
        missing = np.isnan(block)
        block[missing] = 0
        block -= block.sum(axis=0) / np.maximum((~missing).sum(axis=0), 1)
        block[missing] = 0
        energy = np.maximum(np.einsum("ij,ij->j", block, block), 1e-300)
        strengths[first : first + step] = ((targets.T @ block) ** 2).sum(axis=0) / energy
    return np.sort(np.argsort(np.where(levels > 2, -np.inf, -strengths), kind="stable")[:count])
