import numpy as np
from sklearn.datasets import make_friedman1

from metapick import Workflow
from metapick.learners.optimizers import Adam, Soap, as_layers
from metapick.learners.training import Rows, Training


def test_adam_takes_the_steps_of_kingma_and_ba():
    gradient, first, second = np.zeros(5, "f4"), 0, 0
    adam = Adam(gradient)
    for step, drawn in enumerate(np.random.default_rng(0).normal(size=(20, 5)), 1):
        gradient[:] = drawn
        first, second = 0.9 * first + 0.1 * drawn, 0.99 * second + 0.01 * drawn**2
        wanted = 0.3 * first / (1 - 0.9**step) / np.sqrt(second / (1 - 0.99**step))
        np.testing.assert_allclose(adam.descent(0.3), wanted, rtol=1e-3, atol=1e-6)


def test_soap_solves_least_squares_on_correlated_inputs_where_adam_crawls():
    rng, sizes = np.random.default_rng(0), [9, 3]
    X = rng.normal(size=(200, 10)) * np.logspace(0, -2, 10) @ np.linalg.qr(rng.normal(size=(10, 10)))[0]
    solution = rng.normal(size=(10, 3))

    def miss(make):
        weights, gradient = np.zeros((2, 30), "f4")
        optimizer, layer = make(gradient), as_layers(weights, sizes)[0]
        for rate in np.linspace(0.1, 0, 300):
            gradient[:] = (X.T @ X @ (layer - solution)).ravel()
            weights -= optimizer.descent(rate)
        return np.abs(layer - solution).mean()

    assert miss(lambda gradient: Soap(gradient, sizes)) < 0.1 * miss(Adam)


def test_gates_shut_out_useless_columns():
    X, y = make_friedman1(900, n_features=40, random_state=0)
    X, y = (X.astype("f4") - 0.5) * 3.5, (y - y.mean()) / y.std()

    def error(name):
        model = Workflow.parse(name).fit(Training(Rows(X[:400], y[:400]), 0, np.zeros(40, int))).model
        return np.mean((model.predict(X[400:]) - y[400:]) ** 2)

    assert error("network(width=32,gates=8)") < 0.5 * error("network(width=32)")
