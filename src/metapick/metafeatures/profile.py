"""A quick sketch of a table, for finding earlier datasets like it. It needs NumPy alone."""

import numpy as np

from metapick.metafeatures.complexity import bounded_sample, complexity, standardized


def profile_table(X: np.ndarray, levels: np.ndarray, y: np.ndarray, n_classes: int) -> dict[str, float]:
    """The same finite meta-features for any table, from a fixed sample of 1,000 rows and 48 columns at most.

    Each `fit` is the share of the target's variance that a simple model explains on unseen rows, from 0 to 1.
    """
    levels = np.asarray(levels)
    sample, nominal, y = bounded_sample(X, levels, y)
    ordered = np.sort(sample, axis=0)
    distinct = 1 + (ordered[1:] > ordered[:-1]).sum(axis=0)
    numeric = standardized(sample[:, ~nominal])
    hardness = complexity(sample, nominal, y, n_classes)
    fits = {
        "best_column_fit": hardness.best_column_fit,
        "mean_column_fit": hardness.mean_column_fit,
        "linear_fit": 1 - hardness.linear_error,
        # A neighbour's label carries noise of its own, which doubles the error.
        "neighbour_fit": 1 - hardness.neighbour_error / 2,
    }
    return {
        "log_rows": float(np.log10(X.shape[0])),
        "log_columns": float(np.log10(max(X.shape[1], 1))),
        "log_classes": float(np.log2(max(n_classes, 1))),
        "nominal_share": _mean(levels > 0),
        "log_most_levels": float(np.log10(levels.max(initial=1))),
        "missing_share": _mean(np.isnan(sample)),
        "binary_share": _mean(distinct <= 2),
        "log_distinct_values": _mean(np.log10(distinct)),
        "class_entropy": _evenness(y) if n_classes else 0.0,
        "log_target_skew": 0.0 if n_classes else _log_skew(standardized(y.astype(float)[:, None])),
        "log_skew": _log_skew(numeric),
        "mean_correlation": _mean_correlation(numeric),
        **{name: fit if fit > 0 else 0.0 for name, fit in fits.items()},
    }


def _mean(values: np.ndarray) -> float:
    return float(values.mean()) if values.size else 0.0


def _log_skew(scaled: np.ndarray) -> float:
    return _mean(np.log1p(np.abs((scaled * scaled * scaled).mean(axis=0))))


def _evenness(classes: np.ndarray) -> float:
    shares = np.unique(classes, return_counts=True)[1] / len(classes)
    return float(-shares @ np.log(shares) / np.log(len(shares))) if len(shares) > 1 else 0.0


def _mean_correlation(scaled: np.ndarray) -> float:
    scaled = scaled[:, scaled.any(axis=0)]
    return _mean(np.abs(scaled.T @ scaled)[np.triu_indices(scaled.shape[1], 1)] / len(scaled))
