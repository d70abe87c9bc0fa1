"""Every ranker, by the name that users give it."""

from collections.abc import Mapping

import pandas as pd

from metapick.errors import InputError, listing
from metapick.ranking.active import ActiveTesting
from metapick.ranking.adaptive import Adaptive
from metapick.ranking.average import AverageRanking, AverageRankingStar, RandomOrder, average_ranks
from metapick.ranking.base import Ranker, Setting
from metapick.ranking.nearest import NearestDatasets
from metapick.ranking.pruned import Pruned
from metapick.ranking.results import DEFAULT_POWER, Results
from metapick.ranking.surrogate import Surrogate

RANKERS: dict[str, type[Ranker]] = {
    "ar": AverageRanking,
    "ar-star": AverageRankingStar,
    "pruned": Pruned,
    "active-testing": ActiveTesting,
    "nearest": NearestDatasets,
    "surrogate": Surrogate,
    "random": RandomOrder,
    "adaptive": Adaptive,
}


def make_ranker(
    name: str,
    results: Results,
    *,
    power: float = DEFAULT_POWER,
    seed: int = 0,
    features: Mapping[str, float] | None = None,
) -> Ranker:
    """Start a ranker for one new dataset, whose meta-features are `features`, from earlier `results`."""
    if name not in RANKERS:
        raise InputError(f"There is no ranker {name!r}. Choose from {listing(RANKERS)}.")
    setting = Setting(power, seed, features or {})
    # With nothing to learn from, no method can do better than chance.
    return (RANKERS[name] if results.scores.size else RandomOrder)(results, setting)


def recommend(
    results: Results, name: str = "adaptive", *, power: float = DEFAULT_POWER, seed: int = 0
) -> pd.DataFrame:
    """A ranker's order before any test, with what the results say of each workflow."""
    order = make_ranker(name, results, power=power, seed=seed).order()
    workflows = pd.Index(results.workflows, name="workflow")
    facts = pd.DataFrame(
        {
            "mean_rank": average_ranks(results, 0.0 if name == "ar" else power),
            "mean_score": pd.DataFrame(results.scores, columns=workflows).mean(),
            "median_seconds": pd.DataFrame(results.seconds, columns=workflows).median(),
            "datasets": results.tried.sum(axis=0),
            "failures": results.failed.sum(axis=0),
        },
        index=workflows,
    )
    table = facts.loc[order].reset_index()
    table.insert(0, "rank", table.index + 1)
    return table
