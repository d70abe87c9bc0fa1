"""How sure an answer is: intervals that keep their coverage under drift, and calibrated probabilities."""

from dataclasses import dataclass, field

import numpy as np
from numba import njit
from scipy.special import ndtri

from metapick.data.archive import stored
from metapick.stream.blend import N_REACHES, reach_of

_ERROR_HALF_LIFE = 30
_STEP = 0.04
_WIDEST = 12.0
_FLOOR = 1e-3
_SHARPNESS_STEP = 0.01


@stored("stream-intervals")
@dataclass
class Intervals:
    """Adaptive conformal intervals, by tracking a quantile for each side.

    A side's width is a factor times the recent error at the row's reach. A miss on that side raises the
    factor and a hit lowers it, by amounts that balance only at the coverage asked for.
    """

    coverage: float
    errors: np.ndarray = field(default_factory=lambda: np.zeros((N_REACHES, 2)))
    """For each reach, the discounted sum of absolute errors, and of their weights."""
    stretch: np.ndarray = field(default_factory=lambda: np.zeros(2))
    """For each side, the logarithm of its width over that for normal errors."""

    def express(self, answers: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        """Each answer with its lower and upper bound. They are infinite until an error has been seen."""
        normal = ndtri((1 + self.coverage) / 2) * np.sqrt(np.pi / 2)
        return _bounds(answers[:, 0], ahead, self.errors, normal * np.exp(self.stretch))

    def learn(self, said: np.ndarray, ahead: np.ndarray, y: np.ndarray) -> None:
        _track(said, ahead, y, self.errors, self.stretch, (1 - self.coverage) / 2)


@njit(cache=True)
def _bounds(answers: np.ndarray, ahead: np.ndarray, errors: np.ndarray, factors: np.ndarray) -> np.ndarray:
    out = np.empty((len(answers), 3))
    for row in range(len(answers)):
        reach = reach_of(ahead[row])
        while reach > 0 and errors[reach, 1] == 0:
            reach -= 1
        while reach < N_REACHES - 1 and errors[reach, 1] == 0:
            reach += 1
        typical = errors[reach, 0] / errors[reach, 1] if errors[reach, 1] else np.inf
        out[row, 0] = answers[row]
        out[row, 1], out[row, 2] = answers[row] - factors[0] * typical, answers[row] + factors[1] * typical
    return out


@njit(cache=True)
def _track(
    said: np.ndarray, ahead: np.ndarray, y: np.ndarray, errors: np.ndarray, stretch: np.ndarray, tail: float
) -> None:
    # Labels that come together were answered with the same factors, so many must not move them too far.
    step, decay = _STEP * min(1.0, 50 / len(y)) * np.sqrt(0.05 / tail), 0.5 ** (1 / _ERROR_HALF_LIFE)
    for row in range(len(y)):
        reach = reach_of(ahead[row])
        errors[reach, 0] = errors[reach, 0] * decay + abs(y[row] - said[row, 0])
        errors[reach, 1] = errors[reach, 1] * decay + 1
        if np.isfinite(said[row, 1]):
            for side, missed in enumerate((y[row] < said[row, 1], y[row] > said[row, 2])):
                stretch[side] = min(max(stretch[side] + step * (missed - tail), -_WIDEST / 3), _WIDEST)


@stored("stream-calibration")
@dataclass
class Calibration:
    """Raises probabilities to a power that follows the gradient of the log loss. Their order stays."""

    log_power: float = 0.0

    def express(self, answers: np.ndarray, ahead: np.ndarray) -> np.ndarray:
        odds = (answers + _FLOOR) ** np.exp(self.log_power)
        return odds / odds.sum(axis=1, keepdims=True)

    def learn(self, said: np.ndarray, ahead: np.ndarray, y: np.ndarray) -> None:
        logs = np.log(np.maximum(said, _FLOOR**2))
        slopes = logs[np.arange(len(y)), y.astype(int)] - (said * logs).sum(axis=1)
        moved = self.log_power + _SHARPNESS_STEP * min(1.0, 20 / len(y)) * float(slopes.sum())
        self.log_power = min(max(moved, -1.5), 1.0)
