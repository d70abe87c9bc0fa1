"""A small multilayer perceptron in NumPy: a one-cycle schedule, weight decay, and the best epoch kept."""

import math
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np

from metapick.data.archive import stored
from metapick.learners.models import Caching, in_chunks, respond, softmax
from metapick.learners.optimizers import Adam, Gates, Soap, as_layers
from metapick.learners.stopping import Watch
from metapick.learners.training import Fitted, Rows, Settings, Training

_CHECKS = 16
_MOST_RAMPS = 400
_PREPARED_CELLS = 2**25


@stored("network")
@dataclass
class Network(Caching):
    """Inputs are softly clipped, and joined by ramps that each rise over one quantile bin of one column."""

    ramp_columns: np.ndarray
    ramp_starts: np.ndarray
    ramp_slopes: np.ndarray
    layers: list[np.ndarray]  # The last row of each is its bias
    classifies: bool

    def inputs(self, X: np.ndarray) -> np.ndarray:
        clipped = X / np.sqrt(1 + (X / 4) ** 2)
        if not len(self.ramp_columns):
            return clipped
        ramps = X.take(self.ramp_columns, axis=1) - self.ramp_starts
        ramps *= self.ramp_slopes
        ramps -= 0.5
        return np.concatenate([clipped, ramps.clip(-0.5, 0.5, out=ramps)], axis=1)

    @cached_property
    def _doubled(self) -> list[np.ndarray]:
        return [layer.astype(float) for layer in self.layers]

    def predict(self, X: np.ndarray) -> np.ndarray:
        width = max(len(layer) for layer in self.layers)
        scores = in_chunks(lambda rows: _scores(self._doubled, self.inputs(rows)), X, width)
        return respond(scores, self.classifies)


def _scores(layers: list[np.ndarray], values: np.ndarray) -> np.ndarray:
    """Sums have the precision of the layers, and all else that of the inputs."""
    for layer in layers[:-1]:
        summed = values @ layer[:-1]
        summed += layer[-1]
        values = summed.astype(values.dtype, copy=False)
        values *= _gate(values)
    return values @ layers[-1][:-1] + layers[-1][-1]


def _gate(values: np.ndarray) -> np.ndarray:
    """The logistic function, twice as fast as SciPy's. A value times its gate is SiLU."""
    gate = -values
    with np.errstate(over="ignore"):  # Infinity shuts the gate
        np.exp(gate, out=gate)
    gate += 1
    return np.divide(1, gate, out=gate)


def _ramps(X: np.ndarray, bins: int) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
    bins = min(bins, _MOST_RAMPS // X.shape[1])
    edges = np.quantile(X[:: 1 + len(X) // 5000], np.linspace(0, 1, max(bins, 0) + 1), axis=0).T
    rises = np.diff(edges, axis=1) > 1e-6
    columns, steps = np.nonzero(rises & (rises.sum(axis=1, keepdims=True) > 2))
    starts = edges[columns, steps]
    return columns, starts.astype(np.float32), (1 / (edges[columns, steps + 1] - starts)).astype(np.float32)


def _backpropagate(
    network: Network, batch: Rows, keep: list[np.ndarray] | None, gradients: list[np.ndarray]
) -> None:
    values, slopes = [batch.X], []
    for at, layer in enumerate(network.layers[:-1]):
        summed = values[-1] @ layer[:-1]
        summed += layer[-1]
        gate = _gate(summed)
        summed *= gate
        slope = (1 - gate) * summed
        slope += gate
        if keep:
            summed *= keep[at]
            slope *= keep[at]
        values.append(summed)
        slopes.append(slope)
    scores = values[-1] @ network.layers[-1][:-1] + network.layers[-1][-1]
    if network.classifies:
        scores = _gate(scores) if scores.shape[1] == 1 else softmax(scores)
    error = scores - batch.y
    error *= 1 / len(error) if batch.weights is None else batch.weights[:, None] / len(error)
    for at in reversed(range(len(network.layers))):
        np.matmul(values[at].T, error, out=gradients[at][:-1])
        error.sum(axis=0, out=gradients[at][-1])
        if at:
            error = error @ network.layers[at][:-1].T
            error *= slopes[at - 1]


def _hidden_sizes(settings: Settings, n_inputs: int, n_classes: int) -> list[int]:
    """Weka's letters too: `a` is half of inputs plus classes, and `o` the number of classes."""
    width = settings["width"]
    by_letter = {"a": min(256, (n_inputs + n_classes) // 2), "o": n_classes}
    return [max(2, by_letter[width] if width in by_letter else int(width))] * settings["depth"]


def fit_network(training: Training, settings: Settings) -> Fitted:
    rng, n_rows = np.random.default_rng(training.seed), len(training.train.y)
    network = Network(*_ramps(training.train.X, settings["bins"]), [], bool(training.n_classes))
    X, targets = training.train.X, training.targets()
    width = X.shape[1] + len(network.ramp_columns)
    # A long table's rows are seen once or twice at most, and their inputs would take gigabytes.
    by_batch = n_rows * width > _PREPARED_CELLS
    X = X if by_batch else in_chunks(network.inputs, X, width)
    weights = None if training.train.weights is None else training.train.weights.astype(np.float32)
    watch = Watch(training.valid) if training.valid else None
    watched = network.inputs(training.valid.X if training.valid else training.train.X[:0])
    hidden = _hidden_sizes(settings, width, training.n_classes)
    sizes = [width, *hidden, targets.shape[1]]
    flat, gradient = np.zeros((2, sum((a + 1) * b for a, b in pairwise(sizes))), np.float32)
    network.layers, gradients = as_layers(flat, sizes), as_layers(gradient, sizes)
    for layer in network.layers:
        layer[:-1] = rng.normal(0, (len(layer) - 1) ** -0.5, layer[:-1].shape)
    network.layers[-1] *= 0.1
    if training.n_classes:
        odds = np.log(np.bincount(training.train.y, weights) / n_rows)
        network.layers[-1][-1] = odds if training.n_classes > 2 else odds[1] - odds[0]

    size = min(n_rows, int(np.clip(2 * n_rows**0.5, 32, 256)))
    steps = int(settings["effort"] * min(12 * n_rows**0.5, 6000)) + 20
    dropout = settings["dropout"]
    # Windows into one drawn mask serve as fresh masks, at no cost per step.
    masks = ((rng.random((8 * size, hidden[0])) >= dropout) / (1 - dropout)).astype(np.float32)
    peak_rate, decay = settings["rate"], settings["decay"]
    started, allowed = training.clock(), max(training.seconds_left(), 1e-3)
    order, optimizer = np.empty(0, int), Soap(gradient, sizes) if settings["soap"] else Adam(gradient)
    gates = Gates(network.layers[0], gradients[0]) if settings["gates"] else None
    best_loss, best, best_progress, checks, progress, step = math.inf, flat, 0.0, 0, 0.0, 0
    while progress < settings["stop"]:
        step += 1
        if len(order) < size:
            order = rng.permutation(n_rows)
        rows, order = order[:size], order[size:]
        keep = [masks[at : at + size] for at in rng.integers(7 * size, size=len(hidden))] if dropout else None
        inputs = network.inputs(X[rows]) if by_batch else X[rows]
        batch = Rows(inputs, targets[rows], None if weights is None else weights[rows])
        _backpropagate(network, batch, keep, gradients)
        # When time is short, the schedule follows the clock, so that the rate still ends low.
        progress = min(1.0, max(step / steps, (training.clock() - started) / allowed))
        rate = peak_rate * min(progress / 0.05, 1.02 - progress if settings["anneal"] else 1.0)
        if gates:
            gates.learn(rate * settings["gates"])
        flat *= 1 - rate * decay
        flat -= optimizer.descent(rate)
        if gates:
            gates.apply()
        if watch and (progress * _CHECKS >= checks + 1):
            checks, loss = (
                checks + 1,
                watch.see(respond(_scores(network.layers, watched), network.classifies)),
            )
            if loss < best_loss:
                best_loss, best, best_progress = loss, flat.copy(), progress
            elif progress > 2 * best_progress + 0.2 and loss > 1.03 * best_loss:
                break
    network.layers = as_layers(best.copy(), sizes)
    fitted = Fitted(network, {"stop": best_progress} if watch else {}, progress > step / steps)
    return watch.report(fitted) if watch else fitted
