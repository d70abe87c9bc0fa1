"""`metapick demo`: the main job, on data that needs no download."""

from typing import Annotated, Any

import typer

from metapick.cli.leaderboard import print_leaderboard, search_summary
from metapick.cli.output import JsonFlag, note, print_json, print_table, say


def demo(
    budget: Annotated[float, typer.Option(metavar="SECONDS", help="Time for the table's search.")] = 10.0,
    as_json: JsonFlag = False,
) -> None:
    """Find a model for a made-up table, then forecast a made-up stream. Nothing is written.

    \b
    Example:
      metapick demo --budget 5
    """
    from metapick.cli.stream_file import stream_demo
    from metapick.cli.stream_summary import show_backtest

    table = _table(budget, quiet=as_json)
    note(
        "\nNow a stream: made-up hourly demand, whose causes change halfway. A first run also compiles its loops."
    )
    replayed = stream_demo()
    if as_json:
        return print_json({"table": table, "stream": replayed.summary()})
    show_backtest(replayed, as_json=False)
    return say(
        "\nOn a file of your own: metapick fit FILE --target COL, or metapick stream FILE --target COL"
    )


def _table(budget: float, quiet: bool) -> dict[str, Any]:
    from lightgbm import LGBMClassifier
    from sklearn.metrics import log_loss, roc_auc_score

    from metapick.search.demo import churn_table
    from metapick.search.estimators import AutoClassifier

    X = churn_table()
    y, cut = X.pop("left"), len(X) * 3 // 4
    note(f"Who will leave? Searching for {budget:g} s on {cut:,} made-up customers.")
    model = AutoClassifier(budget, random_state=0).fit(X[:cut], y[:cut])
    features = model.model_.schema.encode(X)
    peer = LGBMClassifier(verbose=-1).fit(features[:cut], y[:cut])
    chances: dict[str, Any] = {
        "metapick": model.predict_proba(X[cut:]),
        "default LightGBM": peer.predict_proba(features[cut:]),
    }
    scores = {
        name: {"log_loss": log_loss(y[cut:], given), "roc_auc": roc_auc_score(y[cut:], given[:, 1])}
        for name, given in chances.items()
    }
    if not quiet:
        print_leaderboard(model, top=8)
        say("")
        header = [f"On {len(X) - cut:,} unseen customers", "log_loss", "roc_auc"]
        print_table(header, [(name, *values.values()) for name, values in scores.items()])
    return {**search_summary(model), "test": scores}
