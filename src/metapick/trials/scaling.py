"""How a numeric target is put to a learner, and how its answers are read back."""

from dataclasses import dataclass

import numpy as np

from metapick.data.archive import stored

_SKEWED = 0.8


def has_long_tail(y: np.ndarray) -> bool:
    """As prices and counts do. Only then are workflows with `target=log` worth a turn."""
    deviations = (y - y.mean()) / (y.std() or 1.0)
    return bool(y.min() >= 0 and (deviations**3).mean() > _SKEWED)


@stored("target scale")
@dataclass
class TargetScale:
    """Standardises. With a `knee` it first takes asinh(y / knee): a logarithm that allows zero and less."""

    offset: float = 0.0
    spread: float = 1.0
    knee: float | None = None
    limit: float = np.inf  # Of the asinh, since an answer a little too far would be exponentially wrong
    factor: float = 1.0  # The way back from a mean of logarithms falls short of the mean by about this

    @classmethod
    def of(cls, y: np.ndarray, log: bool) -> TargetScale:
        if not (log and y.any()):
            return cls(y.mean(), y.std() or 1.0)
        knee = 0.5 * np.median(np.abs(y[y != 0]))
        logs = np.arcsinh(y / knee)
        return cls(logs.mean(), logs.std() or 1.0, knee, np.abs(logs).max() + 0.5)

    def forward(self, y: np.ndarray) -> np.ndarray:
        return ((y if self.knee is None else np.arcsinh(y / self.knee)) - self.offset) / self.spread

    def back(self, answers: np.ndarray) -> np.ndarray:
        values = answers * self.spread + self.offset
        if self.knee is None:
            return values
        return np.sinh(np.clip(values, -self.limit, self.limit)) * self.knee * self.factor
