"""Prediction intervals from out-of-fold errors, kept apart by the size of the prediction."""

from dataclasses import dataclass

import numpy as np

from metapick.data.archive import stored
from metapick.errors import InputError

_ROWS_PER_BAND, _MOST_BANDS = 200, 8
_SHARES = np.linspace(0, 1, 401)


@stored("error bands")
@dataclass
class ErrorBands:
    """For each band of predictions: its middle, and the quantiles of truth less prediction."""

    middles: np.ndarray
    quantiles: np.ndarray

    @classmethod
    def of(cls, y: np.ndarray, predictions: np.ndarray) -> ErrorBands:
        count = int(np.clip(len(y) // _ROWS_PER_BAND, 1, _MOST_BANDS))
        bands = np.array_split(np.argsort(predictions, kind="stable"), count)
        # Weibull's positions, k / (n + 1), are those of conformal prediction.
        quantiles = [np.quantile(y[band] - predictions[band], _SHARES, method="weibull") for band in bands]
        return cls(np.array([np.median(predictions[band]) for band in bands]), np.array(quantiles))

    def around(self, predictions: np.ndarray, coverage: float) -> np.ndarray:
        """A lower and an upper bound for each prediction."""
        if not 0 < coverage < 1:
            raise InputError(f"The coverage must lie between 0 and 1, such as 0.9; got {coverage}.")
        tails = [(1 - coverage) / 2, (1 + coverage) / 2]
        errors = np.array([np.interp(tails, _SHARES, band) for band in self.quantiles])
        return np.column_stack(
            [predictions + np.interp(predictions, self.middles, side) for side in errors.T]
        )
