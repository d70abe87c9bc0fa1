"""The default selector: the convex weights that would have erred least, by how far ahead a row lies."""

from dataclasses import dataclass

import numpy as np
from numba import njit

from metapick.data.archive import stored
from metapick.stream.meta_learning import MetaModel
from metapick.stream.metadata import Advice, MetaData
from metapick.stream.selectors import Answered, Selector

# Rows ahead are grouped as 1, 2-3, 4-7 and so on.
N_REACHES = 8
_HALF_LIVES_IN_WINDOWS = np.array([0.12, 3.0])
_SHORT_SHARE = 0.3
_NEXT_REACH_SHARE, _OTHER_REACH_SHARE = 0.4, 0.05
_RIDGE = 0.05
# Another learner must be clearly better than repeating the last label before it takes that one's weight.
_LAST_LABEL_RIDGE = -0.05
# So many rows in a run, each missed by so many times the usual error, mean that the level has jumped.
_JUMP_ROWS, _JUMP_SIZE = 3, 8.0


@stored("selector-blend")
@dataclass
class Blend(Selector):
    """The meta-learner's advice is one more expert, so it gets as much weight as it has earned."""

    model: MetaModel
    decays: np.ndarray
    ridges: np.ndarray
    """For each expert, the share that is added to its squared error."""
    products: np.ndarray
    """Discounted means of products of errors: short and long memory, reach, expert, expert."""
    last_label: int | None
    """The position of that learner. After a jump all records are stale, and it answers alone."""
    usual: tuple[float, float] = (0.0, 0.0)
    """The discounted sum of the answers' squared errors, and of their weights."""
    surprises: int = 0

    @classmethod
    def of(cls, model: MetaModel, learners: list[str], window: int) -> Blend:
        decays = 0.5 ** (1 / np.maximum(_HALF_LIVES_IN_WINDOWS * window, 8))
        ridges = np.array([_LAST_LABEL_RIDGE if name == "last_label" else _RIDGE for name in [*learners, ""]])
        products = np.zeros((2, N_REACHES, len(ridges), len(ridges)))
        return cls(
            model,
            decays,
            ridges,
            products,
            learners.index("last_label") if "last_label" in learners else None,
        )

    def advise(self, features: np.ndarray, metadata: MetaData) -> Advice:
        if not self.model.models:
            return super().advise(features, metadata)
        if self.model.target == "best":
            return Advice(self.model.merits(features, len(metadata.learners)))
        return Advice(self.model.advise(features, metadata).weights)

    def review(self, metadata: MetaData) -> None:
        self.model.review(metadata)

    def weigh(self, rows: Answered) -> np.ndarray:
        if self.surprises >= _JUMP_ROWS:
            return np.broadcast_to(np.eye(rows.advice.shape[1])[self.last_label], rows.advice.shape)
        return _weigh(self.products, self.ridges, rows.forecasts, rows.advice, rows.ahead)

    def learn(self, rows: Answered, answers: np.ndarray, truth: np.ndarray) -> None:
        _remember(self.products, self.decays, rows.forecasts, rows.advice, rows.ahead, answers, truth)
        if self.last_label is not None and truth.shape[1] == 1:
            self._count_surprises((answers - truth)[:, 0] ** 2)

    def _count_surprises(self, squares: np.ndarray) -> None:
        (total, weight), decay = self.usual, float(self.decays[1]) ** len(squares)
        ordinary = np.flatnonzero(squares * weight <= _JUMP_SIZE**2 * total)
        self.surprises = (
            len(squares) - 1 - int(ordinary[-1]) if len(ordinary) else self.surprises + len(squares)
        )
        self.usual = total * decay + float(squares.sum()), weight * decay + len(squares)


@njit(cache=True)
def reach_of(ahead: int) -> int:
    return min(int(np.log2(ahead + 0.5)), N_REACHES - 1)


@njit(cache=True)
def _remember(
    products: np.ndarray,
    decays: np.ndarray,
    forecasts: np.ndarray,
    advice: np.ndarray,
    ahead: np.ndarray,
    answers: np.ndarray,
    truth: np.ndarray,
) -> None:
    n_rows, count, n_outputs = forecasts.shape
    errors, flat = np.zeros(count + 1), products.reshape(2, -1)
    for memory in range(2):
        decay = decays[memory] ** n_rows
        for at in range(flat.shape[1]):
            flat[memory, at] *= decay
    for row in range(n_rows):
        reach = reach_of(ahead[row])
        for output in range(n_outputs):
            advised, mass = 0.0, 1e-300
            for at in range(count):
                value = forecasts[row, at, output]
                # A learner that sat out is taken to have agreed with the answer.
                errors[at] = (value if value == value else answers[row, output]) - truth[row, output]
                share = advice[row, at] * (1.0 if value == value else 1e-9)
                advised, mass = advised + share * errors[at], mass + share
            errors[count] = advised / mass
            for memory in range(2):
                rate = (1 - decays[memory]) * decays[memory] ** (n_rows - 1 - row)
                for one in range(count + 1):
                    for other in range(count + 1):
                        products[memory, reach, one, other] += rate * errors[one] * errors[other]


@njit(cache=True)
def _weigh(
    products: np.ndarray, ridges: np.ndarray, forecasts: np.ndarray, advice: np.ndarray, ahead: np.ndarray
) -> np.ndarray:
    n_rows, count = advice.shape
    out, weights = np.zeros((n_rows, count)), np.zeros(count + 1)
    present, last_reach = np.ones(count + 1, np.bool_), -1
    for row in range(n_rows):
        reach, changed, mass = reach_of(ahead[row]), False, 1e-300
        for at in range(count):
            answered = not np.isnan(forecasts[row, at, 0])
            changed, present[at] = changed or answered != present[at], answered
            mass += advice[row, at] * answered
        if changed or reach != last_reach:
            weights, last_reach = least_error_weights(_pooled(products, ridges, reach), present), reach
        for at in range(count):
            out[row, at] = weights[at] + weights[count] * advice[row, at] / mass
    return out


@njit(cache=True)
def _pooled(products: np.ndarray, ridges: np.ndarray, reach: int) -> np.ndarray:
    """Both memories, and a little of the other reaches to steady a thin record."""
    size = products.shape[2]
    pooled = np.zeros((size, size))
    for near in range(N_REACHES):
        share = 1.0 if near == reach else _NEXT_REACH_SHARE if abs(near - reach) == 1 else _OTHER_REACH_SHARE
        for one in range(size):
            for other in range(size):
                short, long = products[0, near, one, other], products[1, near, one, other]
                pooled[one, other] += share * (_SHORT_SHARE * short + (1 - _SHORT_SHARE) * long)
    for one in range(size):
        pooled[one, one] *= 1 + ridges[one]
    return pooled


@njit(cache=True)
def least_error_weights(products: np.ndarray, present: np.ndarray) -> np.ndarray:
    """Minimise w'Pw over the weights that are positive or 0, sum to 1, and are 0 where not `present`.

    Each step moves weight from the expert with the steepest slope to the one with the flattest.
    """
    size = len(products)
    weights, slopes, count, scale = np.zeros(size), np.zeros(size), 0, np.inf
    for at in range(size):
        if present[at]:
            count, scale = count + 1, min(scale, products[at, at])
    for at in range(size):
        if present[at]:
            weights[at] = 1 / count
            for other in range(size):
                slopes[other] += products[at, other] / count
    for _ in range(30 * size):
        giver = taker = -1
        for at in range(size):
            if weights[at] > 0 and (giver < 0 or slopes[at] > slopes[giver]):
                giver = at
            if present[at] and (taker < 0 or slopes[at] < slopes[taker]):
                taker = at
        gap = slopes[giver] - slopes[taker]
        curve = products[giver, giver] + products[taker, taker] - 2 * products[giver, taker]
        if not gap > 1e-4 * scale:
            break
        moved = min(gap / curve, weights[giver]) if curve > 0 else weights[giver]
        weights[giver] -= moved
        weights[taker] += moved
        for other in range(size):
            slopes[other] += moved * (products[taker, other] - products[giver, other])
    # A negative ridge can leave a dip beside the lowest point, which is then a single expert.
    reached = 0.0
    for at in range(size):
        reached += weights[at] * slopes[at]
    for at in range(size):
        if present[at] and products[at, at] == scale < reached:
            weights = np.zeros(size)
            weights[at] = 1.0
    return weights
