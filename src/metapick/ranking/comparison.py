"""Whether methods differ, from their losses on the same datasets (a row per dataset, a column per method)."""

from dataclasses import dataclass

import numpy as np
import pandas as pd
from scipy import stats

# Losses that agree to this many decimals differ only by rounding.
_DECIMALS = 9


@dataclass(frozen=True)
class Duel:
    """On how many datasets one method had the lower, higher or same loss; two-sided Wilcoxon p."""

    wins: int
    losses: int
    ties: int
    wilcoxon_p: float


def duel(losses: pd.DataFrame, method: str, other: str) -> Duel:
    lead = (losses[other] - losses[method]).round(_DECIMALS).to_numpy()
    decided = lead[lead != 0]
    p = float(stats.wilcoxon(decided).pvalue) if len(decided) else 1.0
    return Duel(int((lead > 0).sum()), int((lead < 0).sum()), len(lead) - len(decided), p)


def mean_ranks(losses: pd.DataFrame) -> pd.Series:
    return losses.round(_DECIMALS).rank(axis=1).mean()


def friedman_p(losses: pd.DataFrame) -> float:
    """The chance of rankings this consistent if all methods were alike; NaN for fewer than three."""
    values = losses.round(_DECIMALS).to_numpy()
    if values.shape[1] < 3:
        return np.nan
    return float(stats.friedmanchisquare(*values.T).pvalue) if np.ptp(values, axis=1).any() else 1.0
