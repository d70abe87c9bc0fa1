"""The filter that drops dependent meta-features which repeat an independent one."""

import numpy as np

from metapick.metafeatures import kernels, pair_kernels


def keep_uncorrelated(past: np.ndarray, dependent: np.ndarray, threshold: float = 0.9) -> np.ndarray:
    """Mask of the meta-features to keep (the paper's MDIndDep), judged on the meta-examples in `past`.

    Every independent meta-feature stays. A dependent one goes if its absolute correlation with any
    independent one, on the meta-examples that have both, is above `threshold`.
    """
    centred = kernels.centred(np.array(past.T, dtype=float, order="C"))
    varies = np.any(np.abs(centred) > 0, axis=1)
    complete = varies & ~np.isnan(centred).any(axis=1)
    keep = np.ones(len(dependent), dtype=bool)
    # Without gaps, one matrix product gives all the correlations.
    unit = centred[complete] / np.linalg.norm(centred[complete], axis=1, keepdims=True)
    strength = np.abs(unit[dependent[complete]] @ unit[~dependent[complete]].T)
    keep[complete & dependent] = ~(strength > threshold).any(axis=1)
    for independent in np.flatnonzero(varies & ~dependent):
        open_ones = np.flatnonzero(keep & varies & dependent & ~(complete & complete[independent]))
        pairs = np.column_stack([open_ones, np.full(len(open_ones), independent)])
        keep[open_ones[np.abs(pair_kernels.correlations(centred, centred, pairs)) > threshold]] = False
    return keep
