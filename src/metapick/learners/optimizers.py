"""The steps by which a network learns. Its weights are one vector, and each layer is a view of a part."""

from itertools import pairwise

import numpy as np
from scipy import linalg

_SAMPLED_EVERY = 2
_WIDEST_TURNED = 300


def as_layers(flat: np.ndarray, sizes: list[int]) -> list[np.ndarray]:
    """Views into one vector, so that the optimiser takes a few array operations for the whole network."""
    ends = np.cumsum([(before + 1) * after for before, after in pairwise(sizes)])
    return [part.reshape(-1, size) for part, size in zip(np.split(flat, ends[:-1]), sizes[1:], strict=True)]


class Adam:
    """The running sums are unscaled."""

    def __init__(self, gradient: np.ndarray) -> None:
        """The caller fills `gradient` before each step."""
        self._gradient, self._step = gradient, 0
        self._momentum, self._energy = np.zeros((2, len(gradient)), np.float32)

    def descent(self, rate: float) -> np.ndarray:
        """What to take off the weights. It overwrites the gradient."""
        gradient, momentum, energy = self._gradient, self._momentum, self._energy
        self._step += 1
        momentum *= 0.9
        momentum += gradient
        gradient *= gradient
        energy *= 0.99
        energy += gradient
        energy += 1e-14  # Also keeps the sums of a dead unit from turning denormal, which is slow
        if self._step % 64 == 0:
            momentum[np.abs(momentum) < 1e-20] = 0
        np.sqrt(energy, out=gradient)
        np.divide(momentum, gradient, out=gradient)
        gradient *= rate * (1 - 0.99**self._step) ** 0.5 / (1 - 0.9**self._step)
        return gradient


class Soap(Adam):
    """Adam along the principal axes of each layer's gradients, after Vyas and others (2024).

    A step costs more, but units and inputs that move together no longer hold each other back.
    """

    def __init__(self, gradient: np.ndarray, sizes: list[int]) -> None:
        super().__init__(gradient)
        sides = list(zip(as_layers(gradient, sizes), as_layers(self._momentum, sizes), strict=True))
        sides += [(layer.T, momentum.T) for layer, momentum in sides]
        self._sides = [_Side(*side) for side in sides if 1 < len(side[0]) <= _WIDEST_TURNED]
        self._next_renewal = 0

    def descent(self, rate: float) -> np.ndarray:
        if self._step % _SAMPLED_EVERY == 0:
            for side in self._sides:
                side.watch()
        if self._step >= self._next_renewal:
            self._next_renewal += min(100, 10 + self._step // 3)
            for side in self._sides:
                side.renew()
        for side in self._sides:
            side.gradient[:] = side.axes.T @ side.gradient
        descent = super().descent(rate)
        for side in self._sides:
            side.gradient[:] = side.axes @ side.gradient
        return descent


class _Side:
    """The principal axes of a matrix's rows."""

    def __init__(self, gradient: np.ndarray, momentum: np.ndarray) -> None:
        self.gradient, self._momentum = gradient, momentum
        self.axes = np.eye(len(gradient), dtype=np.float32)
        self._covariance = np.zeros_like(self.axes)

    def watch(self) -> None:
        self._covariance *= 0.96
        self._covariance += self.gradient @ self.gradient.T + 1e-20

    def renew(self) -> None:
        axes = linalg.eigh(self._covariance, driver="evd", check_finite=False)[1]
        self._momentum[:] = axes.T @ (self.axes @ self._momentum)
        self.axes = axes


class Gates:
    """A learned factor on each input, so that useless ones fade quickly. Between steps the weights include it."""

    def __init__(self, layer: np.ndarray, gradient: np.ndarray) -> None:
        self._weights, self._gradient = layer[:-1], gradient[:-1]
        self._logs, self._own_gradient = np.zeros((2, len(layer) - 1), np.float32)
        self._optimizer, self._factors = Adam(self._own_gradient), np.exp(self._logs)[:, None]

    def learn(self, rate: float) -> None:
        """Take a step, and leave the layer and its gradient as they would be without the factors."""
        np.einsum("ij,ij->i", self._weights, self._gradient, out=self._own_gradient)
        self._logs -= self._optimizer.descent(rate)
        self._weights /= self._factors
        self._gradient *= self._factors

    def apply(self) -> None:
        self._factors = np.exp(self._logs.clip(-8, 4))[:, None]
        self._weights *= self._factors
