"""New columns, each made of two others: what a tree would need many splits to say."""

from dataclasses import dataclass

import numpy as np

from metapick.data.archive import stored

SUM, PRODUCT, RATIO = range(3)
# Saved models hold keys that were made with these.
_KEY_FACTORS = np.array([0x9E3779B97F4A7C15, 0xC2B2AE3D27D4EB4F, 0x165667B19E3779F9], np.uint64)


@stored("formulas")
@dataclass
class Formulas:
    """Arithmetic on pairs of numeric columns. In a sum, the second counts `factors` times."""

    pairs: np.ndarray
    operations: np.ndarray
    factors: np.ndarray
    centres: np.ndarray

    @property
    def width(self) -> int:
        return len(self.pairs)

    def of(self, X: np.ndarray) -> np.ndarray:
        first, second = X[:, self.pairs[:, 0]], X[:, self.pairs[:, 1]]
        with np.errstate(all="ignore"):
            values = first + self.factors * second
            np.multiply(first, second, out=values, where=self.operations == PRODUCT)
            # The angle sorts as the ratio does, and needs no care for a zero.
            np.arctan2(first, second, out=values, where=self.operations == RATIO)
            values -= self.centres
        values[np.isnan(values)] = 0
        return values.clip(-1e30, 1e30)


def keys_of(X: np.ndarray, pairs: np.ndarray) -> np.ndarray:
    """For each row and pair of columns, a number that stands for the pair and its two values."""
    cells = X[:, pairs] + 0.0  # Minus zero has other bits than zero, and gaps differ among themselves
    cells[np.isnan(cells)] = np.inf
    bits = cells.view(np.uint64)
    bits ^= bits >> 32
    salts = np.arange(len(pairs), dtype=np.uint64) * _KEY_FACTORS[2]
    return bits[:, :, 0] * _KEY_FACTORS[0] + bits[:, :, 1] * _KEY_FACTORS[1] + salts


@stored("combinations")
@dataclass
class Combinations:
    """Each pair of values as a category. A column that is paired with itself is a number taken as a category."""

    pairs: np.ndarray
    keys: np.ndarray  # Sorted
    values: np.ndarray  # A row for each key, then one for each pair's other combinations

    @property
    def width(self) -> int:
        return len(self.pairs) * self.values.shape[1]

    def of(self, X: np.ndarray) -> np.ndarray:
        keys = keys_of(X, self.pairs)
        places = np.minimum(self.keys.searchsorted(keys), len(self.keys) - 1)
        others = len(self.keys) + np.arange(len(self.pairs))
        return self.values[np.where(self.keys[places] == keys, places, others)].reshape(len(X), self.width)
