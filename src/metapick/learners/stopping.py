"""Early stopping, with a measure of how far it flatters the rows that it watches."""

from dataclasses import replace

import numpy as np

from metapick.learners.training import Fitted, Rows


class Watch:
    """Follows a learner's answers for the validation rows from stage to stage."""

    def __init__(self, valid: Rows) -> None:
        self._y, self._rows = valid.y, np.arange(len(valid.y))
        weights = np.ones(len(valid.y)) if valid.weights is None else valid.weights
        # All rows, the odd ones and the even ones each have a best stage.
        judges = np.array([self._rows >= 0, self._rows % 2 == 1, self._rows % 2 == 0])
        self._shares = judges * (weights / weights.sum())
        self._least, self._best = [np.inf] * 3, [np.empty(0)] * 3

    def see(self, answers: np.ndarray, losses: np.ndarray | None = None) -> float:
        """A stage's mean loss: by default log loss, or squared error. `answers` is kept, not copied."""
        if losses is None:
            classifies = answers.ndim == 2
            losses = -np.log(answers[self._rows, self._y] + 1e-9) if classifies else (answers - self._y) ** 2
        means = (self._shares @ losses).tolist()
        for judge, loss in enumerate(means):
            if loss < self._least[judge] or not len(self._best[judge]):
                self._least[judge], self._best[judge] = loss, answers
        return means[0]

    def report(self, fitted: Fitted) -> Fitted:
        """Add the answers of the best stage, which is the one that `fitted` must have kept."""
        best, by_odd_rows, by_even_rows = self._best
        unflattered = by_odd_rows.copy()
        unflattered[1::2] = by_even_rows[1::2]
        return replace(fitted, answers=best, unflattered=unflattered)
