"""A finished backtest, as text or as JSON."""

import numpy as np

from metapick.cli.output import note, print_json, print_table, say
from metapick.cli.stream_request import note_failures
from metapick.stream.results import Backtest

_MOST_PAIRS_SHOWN = 15


def show_backtest(result: Backtest, as_json: bool, *, importance: bool = False) -> None:
    summary, ranked = result.summary(), result.importance() if importance else None
    if ranked is not None:
        summary |= {"importance": ranked["importance"].head(20).to_dict(), **ranked.attrs}
    note_failures(result.stream)
    if as_json:
        print_json(summary)
        return
    metric, selector = ("accuracy" if "accuracy" in summary else "nmse"), result.stream.selector
    say(
        f"{summary['rows']:,} rows, {summary['scored_rows']:,} of them scored; window {summary['window']:,}, "
        f"block {summary['block']:,}.\n"
    )
    best, score = result.best_fixed
    lines = [(f"Selector: {selector}", summary[metric]), (f"Best fixed learner: {best}", score)]
    print_table(["Strategy", metric], [*lines, ("Best learner of each block", summary["oracle"])])
    say("")
    ordered = result.learner_scores.sort_values(ascending=metric == "nmse")
    print_table(
        ["Learner", metric, "weight"],
        [(name, score, round(summary["weights"][name], 3)) for name, score in ordered.items()],
    )
    if 0 < len(result.kappa) <= _MOST_PAIRS_SHOWN:
        say("")
        print_table(["Pair", "kappa"], result.kappa.round(3).items())
    if ranked is not None:
        say("")
        kinds = np.where(ranked["dependent"], "dependent", "independent")
        print_table(
            ["Meta-feature", "importance", "kind"],
            zip(ranked.index[:10], ranked["importance"], kinds, strict=False),
        )
        say(f"Independent meta-features have {summary['independent_share']:.0%} of the top tenth's weight.")
    note(f"{summary['rows_per_second']:,.0f} rows per second.")
