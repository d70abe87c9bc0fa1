"""Every ranker, by the name that users give it."""

from collections.abc import Mapping

from metapick.errors import InputError, listing
from metapick.ranking.active import ActiveTesting
from metapick.ranking.adaptive import Adaptive
from metapick.ranking.average import AverageRanking, AverageRankingStar, RandomOrder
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
