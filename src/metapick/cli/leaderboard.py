"""A finished search, as text or as JSON."""

from typing import TYPE_CHECKING, Any

from metapick.cli.output import plain, print_table, say

if TYPE_CHECKING:
    pass


def search_summary(model: Any) -> dict[str, Any]:
    return {
        "task": model.model_.target.task,
        "metric": model.metric_,
        "estimate": vars(model.estimate_),
        "validation_score": model.validation_score_,
        "best_workflow": model.best_workflow_.name,
        "cautions": model.cautions_,
        "notes": model.notes_,
        "leaderboard": plain(model.leaderboard_.to_dict("records")),
    }


def print_leaderboard(model: Any, top: int) -> None:
    """The best trials, and any further ones in the ensemble."""
    board = model.leaderboard_
    shown = board[(board.index < top) | (board["weight"] > 0)]
    rows = [
        (row.workflow, row.score, "*" * row.flattered, round(row.seconds, 2), row.state, round(row.weight, 2))
        for row in shown.itertuples()
    ]
    print_table(["workflow", model.metric_, "", "seconds", "state", "weight"], rows)
    states = ", ".join(f"{count} {state}" for state, count in board["state"].value_counts().items())
    say(f"\n{len(board)} trial{'s' * (len(board) != 1)}: {states}.")
    if shown["flattered"].any():
        say("* Flattered: it watched the validation rows to know when to stop.")
    size, estimate = len(model.model_.members), model.estimate_
    say(model.validation_.split)
    say(
        f"The model blends {size} workflow{'s' * (size != 1)}. On new rows, expect {model.metric_} "
        f"{estimate.score:.4g} (90% interval {estimate.low:.4g} to {estimate.high:.4g}); "
        f"a constant gets {estimate.constant:.4g}."
    )
