"""`metapick rank`: the order in which to try workflows, without training any."""

from typing import Annotated

import typer

from metapick.cli import ranking_input as shared
from metapick.cli.output import JsonFlag, print_json, print_table
from metapick.cli.reading import with_read_options
from metapick.data.options import ReadOptions
from metapick.errors import InputError


@with_read_options
def rank(
    results: shared.ResultsPath = None,
    method: Annotated[str, typer.Option(help=f"{shared.METHODS_HELP}.")] = "adaptive",
    power: shared.PowerOption = "1/64",
    portfolio: Annotated[str | None, typer.Option(help=f"{shared.PORTFOLIOS_HELP}.")] = None,
    top: Annotated[int | None, typer.Option(min=1, metavar="N", help="Print only the first N.")] = None,
    task: shared.TaskOption = "classification",
    metric: shared.MetricOption = None,
    lower_is_better: shared.LossFlag = False,
    seed: shared.SeedOption = 0,
    json: JsonFlag = False,
    *,
    reading: ReadOptions,
) -> None:
    """Print the recommended order of workflows. A method that adapts gives its plan before any result.

    \b
    Example:
      metapick rank --task regression --method ar-star --top 10
    """
    from metapick.ranking.rankers import recommend

    known = shared.read_results(results, reading, task, metric, lower_is_better)
    if portfolio:
        from metapick.learners.catalogue import portfolio_of

        known = known.on_workflows(portfolio_of(portfolio, known.workflows))
        if not known.workflows:
            raise InputError(f"The results hold no workflow of the portfolio {portfolio!r}.")
    order = recommend(known, method, power=shared.parse_power(power), seed=seed)[:top]
    if json:
        print_json(order.to_dict("records"))
    else:
        print_table([name.replace("_", " ") for name in order], order.itertuples(index=False))
