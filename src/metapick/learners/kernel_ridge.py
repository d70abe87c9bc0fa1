"""Kernel ridge regression that learns its own distance, exact on small tables and by Nyström on large ones.

After each fit, the columns are reweighted by the mean outer product of the fitted function's gradients, as
in the recursive feature machines of Radhakrishnan, Beaglehole, Pandit and Belkin.
"""

from collections.abc import Callable

import numpy as np
from scipy import linalg

from metapick.learners.kernels import Kernel, KernelExpansion, project, squared_distances
from metapick.learners.models import respond
from metapick.learners.stopping import Watch
from metapick.learners.training import Fitted, Rows, Settings, Training

_RIDGES = (1e-3, 1e-2, 0.1, 0.4, 1.5, 6.0)
_GRADIENT_ROWS = 1000
_CHUNK = 2048
_WATCHED_ROWS = 4000
# Fitted class indicators differ by about 1 between a sure class and the rest.
_INDICATOR_SLOPE = 6.0

Solver = Callable[[float], np.ndarray]


def _exact(kernel: Kernel, X: np.ndarray, targets: np.ndarray, weights: np.ndarray) -> Solver:
    gram = kernel(X, X)
    np.fill_diagonal(gram, 1)

    def solve(ridge: float) -> np.ndarray:
        system = gram.copy()
        system.flat[:: len(X) + 1] += ridge / weights
        return _solve(system, targets)

    return solve


def _nystroem(
    kernel: Kernel, X: np.ndarray, centres: np.ndarray, targets: np.ndarray, weights: np.ndarray
) -> Solver:
    normal, moments = np.zeros((len(centres), len(centres))), np.zeros((len(centres), targets.shape[1]))
    roots = np.sqrt(weights)[:, None]
    for start in range(0, len(X), _CHUNK):
        rows = slice(start, start + _CHUNK)
        block = kernel(X[rows], centres) * roots[rows]
        normal += block.T @ block
        moments += block.T @ (targets[rows] * roots[rows])
    gram = kernel(centres.astype(float), centres.astype(float)) + 1e-6 * np.eye(len(centres))
    return lambda ridge: _solve(normal + ridge * gram, moments)


def _solve(system: np.ndarray, right: np.ndarray) -> np.ndarray:
    factor = linalg.cho_factor(system.T, lower=True, overwrite_a=True, check_finite=False)
    return linalg.cho_solve(factor, right.astype(system.dtype), check_finite=False)


def _reweighted(model: KernelExpansion, X: np.ndarray, diagonal: bool) -> np.ndarray:
    """The projection under which distances follow the directions in which the fitted function changes."""
    Z, centres = project(X, model.projection), model.centres
    pulls = model.kernel(Z, centres)
    if model.kernel.name == "laplace":
        distances = np.sqrt(squared_distances(Z, centres))
        # The kernel has a kink at its own centre, and no gradient there.
        pulls = np.where(distances * model.kernel.gamma > 3e-3, pulls / np.maximum(distances, 1e-12), 0)
    outer = np.zeros(X.shape[1] if diagonal else (X.shape[1], X.shape[1]))
    for coefficients in model.coefficients.T[:12].astype(np.float32):
        weighted = pulls * coefficients
        gradients = weighted @ centres - weighted.sum(axis=1, keepdims=True) * Z
        if model.projection is not None:
            gradients = project(gradients, model.projection.T)
        gradients -= gradients.mean(axis=0) * 0.5
        outer += (gradients**2).sum(axis=0) if diagonal else gradients.T @ gradients
    if diagonal:
        return np.sqrt(outer / max(outer.max(), 1e-300)).astype(np.float32)
    strengths, directions = np.linalg.eigh(outer)
    return (directions * np.sqrt(np.maximum(strengths, 0) / max(strengths[-1], 1e-300))).astype(np.float32)


def fit_kernel_ridge(training: Training, settings: Settings) -> Fitted:
    X, rng = training.train.X, np.random.default_rng(training.seed)
    weights = np.ones(len(X)) if training.train.weights is None else training.train.weights
    targets = training.targets()
    mean = np.average(targets, axis=0, weights=weights)
    targets = targets - mean.astype(np.float32)
    n_centres = settings["centres"]
    exact = len(X) <= 3 * n_centres  # Up to here, the exact system costs no more than the approximate one
    shuffled = rng.permutation(len(X))
    name, diagonal = settings["kernel"], settings["diagonal"] or X.shape[1] > 500
    ridge, rounds = settings["ridge"], settings["rounds"]
    judge = _Judge(training.valid, training.n_classes, mean) if training.valid else None
    projection, best, best_loss, tuned, cut_short = None, None, np.inf, {}, False
    for done in range(1, rounds + 1):
        started, Z = training.clock(), project(X, projection)
        sample = Z[shuffled[:256]]
        typical = max(float(squared_distances(sample, sample).mean()), 1e-12) * settings["width"] ** 2
        kernel = Kernel(name, typical**-0.5 if name == "laplace" else 1 / typical)
        centres = Z if exact else Z[shuffled[:n_centres]]
        solve = (
            _exact(kernel, Z, targets, weights) if exact else _nystroem(kernel, Z, centres, targets, weights)
        )
        if judge is None:
            loss, coefficients = -float(done), solve(ridge)
        else:
            similarities = kernel(project(judge.valid.X, projection), centres)
            loss, ridge, coefficients = _walk_ridges(solve, ridge, similarities, judge)
        if loss >= best_loss:
            break
        best = KernelExpansion(kernel, centres, coefficients, mean, bool(training.n_classes), projection)
        best_loss, tuned = loss, {"rounds": done, "ridge": ridge}
        cut_short = done < rounds and training.seconds_left() < training.clock() - started
        if done == rounds or cut_short:
            break
        projection = _reweighted(best, X[shuffled[:_GRADIENT_ROWS]], diagonal)
    assert best is not None
    if training.n_classes:
        best.coefficients = best.coefficients * _INDICATOR_SLOPE
        best.intercept = (mean - 0.5) * _INDICATOR_SLOPE
    whole = training.valid and len(training.valid.y) <= _WATCHED_ROWS
    fitted = Fitted(best, tuned, cut_short)
    return judge.watch.report(fitted) if judge and whole else fitted


class _Judge:
    """Compares fits by their squared error on the validation rows, or on as many of them as settle it."""

    def __init__(self, valid: Rows, n_classes: int, mean: np.ndarray) -> None:
        kept = slice(_WATCHED_ROWS)
        self.valid = Rows(
            valid.X[kept], valid.y[kept], None if valid.weights is None else valid.weights[kept]
        )
        self.watch, self._classifies, self._mean = Watch(self.valid), bool(n_classes), mean
        self._wanted = np.eye(n_classes)[self.valid.y] if n_classes > 2 else self.valid.y[:, None]

    def loss(self, centred: np.ndarray) -> float:
        fitted = centred + self._mean
        scores = (fitted - 0.5) * _INDICATOR_SLOPE if self._classifies else fitted
        return self.watch.see(respond(scores, self._classifies), ((fitted - self._wanted) ** 2).sum(axis=1))


def _walk_ridges(
    solve: Solver, ridge: float, similarities: np.ndarray, judge: _Judge
) -> tuple[float, float, np.ndarray]:
    """Step from `ridge` along the grid while the validation error falls."""

    def attempt(ridge: float) -> tuple[float, float, np.ndarray]:
        try:
            coefficients = solve(ridge)
        except linalg.LinAlgError:
            return np.inf, ridge, np.empty(0)
        return judge.loss(similarities @ coefficients), ridge, coefficients

    best = attempt(ridge)
    for steps in ([r for r in _RIDGES[::-1] if r < ridge], [r for r in _RIDGES if r > ridge]):
        for step in steps:
            tried = attempt(step)
            if tried[0] >= best[0]:
                break
            best = tried
        if best[1] != ridge:
            break
    return best
