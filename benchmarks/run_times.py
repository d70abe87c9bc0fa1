"""The error of predicted run times on the shipped results, leaving out each table's family.

python benchmarks/run_times.py
"""

import numpy as np
from printing import print_table

from metapick import Knowledge, Workflow
from metapick.knowledge.costs import Costs, RunTimes
from metapick.learners.training import Shape

SEEN = (0, 10)
# Quicker fits hardly matter to a budget.
LEAST_SECONDS = 0.05


def main():
    knowledge, rng, factors = Knowledge.load(), np.random.default_rng(0), {seen: [] for seen in SEEN}
    for table in knowledge.datasets.itertuples():
        trials = knowledge.results_for(table.task).query("dataset == @table.dataset and state == 'ok'")
        trials = trials.iloc[rng.permutation(len(trials))]
        workflows, seconds = (
            [Workflow.parse(name) for name in trials["workflow"]],
            trials["seconds"].to_numpy(),
        )
        shape = Shape(table.fit_rows, table.fit_columns, table.fit_classes)
        predicted = RunTimes(knowledge.without([table.family]), table.task).predict(workflows, shape)
        judged = (seconds > LEAST_SECONDS) & (np.arange(len(seconds)) >= max(SEEN))
        for seen in SEEN:
            costs = Costs(workflows, predicted)
            for at in range(seen):
                costs.observe(at, seconds[at])
            factors[seen].extend(np.exp(np.abs(np.log(costs.seconds / seconds)))[judged])
    rows = [(seen, *np.quantile(errors, [0.5, 0.9])) for seen, errors in factors.items()]
    print_table(
        ["Trials seen on the table", "Median error", "90th percentile"], rows, "× {:.2f}".format, left=0
    )


if __name__ == "__main__":
    main()
