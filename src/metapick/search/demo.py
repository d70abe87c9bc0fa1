"""A made-up table of customers, with the kinds of columns that real files have."""

import numpy as np
import pandas as pd


def churn_table(rows: int = 4000, seed: int = 0) -> pd.DataFrame:
    """Who leaves depends on price for the plan, on use that has fallen, on complaints, and on chance."""
    rng = np.random.default_rng(seed)
    plan, region = rng.integers(3, size=rows), rng.integers(60, size=rows)
    months = rng.gamma(2, 14, rows).round()
    price = (np.array([15, 30, 55])[plan] * rng.lognormal(0, 0.2, rows)).round(2)
    hours_before = rng.lognormal(3, 0.6, rows)
    hours_now = hours_before * rng.lognormal(-0.1, 0.4, rows)
    calls, autopay = rng.poisson(1.2, rows), rng.random(rows) < 0.6
    odds = (
        3 * np.log(price / np.array([15, 30, 55])[plan])
        - 2.2 * np.log(hours_now / hours_before)
        + 0.5 * calls * (months < 18)
        - 0.8 * autopay
        + rng.normal(0, 0.5, 60)[region]
        - 1.6
    )
    return pd.DataFrame(
        {
            "customer": [f"C{number:05}" for number in range(rows)],
            "joined": pd.Timestamp("2026-01-01") - pd.to_timedelta(30 * months, unit="D"),
            "plan": np.array(["basic", "plus", "premium"])[plan],
            "region": [f"R{number:02}" for number in region],
            "price": price,
            "hours_before": hours_before.round(1),
            "hours_now": np.where(rng.random(rows) < 0.03, np.nan, hours_now.round(1)),
            "support_calls": calls,
            "autopay": autopay,
            "left": np.where(rng.logistic(size=rows) < odds, "yes", "no"),
        }
    )
