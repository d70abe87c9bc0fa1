"""The paper's Table 3 at five minutes: AR* on Weka, and metapick's own search, against Auto-WEKA's results.

python -m studies.average_ranking.autoweka TABLES AUTOWEKA.csv --jobs 2    # it goes on where it stopped
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from metapick import AutoClassifier
from metapick.knowledge.base import Knowledge
from metapick.ranking.rankers import make_ranker
from metapick.ranking.table import results_of
from studies.average_ranking.run import (
    CAP_SECONDS,
    RESULTS,
    Dataset,
    append,
    paper_datasets,
    recorded,
    trials,
    whole_datasets,
)
from studies.average_ranking.workflows import WORKFLOWS

CONTEST = Path(__file__).with_name("contest.csv")
COLUMNS = ["dataset", "autoweka_accuracy", "weka_workflow", "weka_accuracy", "metapick_accuracy"]
CAVEAT = (
    "Auto-WEKA 2.6.4 was compiled against Weka 3.9.7, not its own patched Weka. A few of its configurations "
    "crashed in each run, and its own error estimates look like training errors. Its figures are a rough "
    "baseline that may understate it. The paper's budgets of 15 to 60 minutes are left out."
)


def best_within(seconds: float, order: list[str], data: Dataset, jobs: int = 1) -> str:
    """Follow the order on these rows alone, and name the best workflow whose test ended in time.

    However many jobs run the tests, they are charged one after another, as on Auto-WEKA's one core.
    """
    best, best_accuracy = "ZeroR", 0.0
    arriving, ended = trials((("", workflow, data) for workflow in order), jobs), {}
    for workflow in order:
        while workflow not in ended:
            _, name, accuracy, spent, _ = next(arriving)
            ended[name] = accuracy, spent
        accuracy, spent = ended[workflow]
        seconds -= CAP_SECONDS if np.isnan(spent) else spent
        if seconds < 0:
            break
        if accuracy > best_accuracy:
            best, best_accuracy = workflow, accuracy
    return best


def compete(
    table: pd.DataFrame,
    target: str,
    family: str,
    experience: pd.DataFrame,
    seconds: float,
    budget: float = 10,
    jobs: int = 1,
) -> tuple[str, float, float]:
    """AR*'s workflow and its test accuracy, and metapick's. Neither knows the table's family."""
    shuffled = np.random.default_rng(0).permutation(len(table))
    train, test = np.split(shuffled, [len(table) * 3 // 4])
    X, y = table.drop(columns=target), table[target]
    knowledge = Knowledge.load().without([family])
    ours = AutoClassifier(time_budget=budget, metric="accuracy", knowledge=knowledge, random_state=0)
    our_accuracy = ours.fit(X.iloc[train], y.iloc[train]).score(X.iloc[test], y.iloc[test])
    data = Dataset.of(table, target)
    order = make_ranker("ar-star", results_of(experience[experience["family"] != family])).order()
    workflow = best_within(seconds, order, data.on_rows(train), jobs)
    model = WORKFLOWS[workflow].estimator(data.levels).fit(data.X[train], data.y[train])
    return workflow, float(model.score(data.X[test], data.y[test])), float(our_accuracy)


def run(folder: Path, autoweka: Path, jobs: int) -> None:
    manifest, experience = paper_datasets(folder), whole_datasets(RESULTS)
    if set(manifest.index) - set(experience["dataset"]):
        sys.exit("AR* needs the whole table of results. Run studies.average_ranking.run first.")
    done = set(recorded(CONTEST, COLUMNS)["dataset"])
    for rival in pd.read_csv(autoweka).itertuples():
        if rival.dataset not in done:
            table, facts = pd.read_parquet(folder / f"{rival.dataset}.parquet"), manifest.loc[rival.dataset]
            outcome = compete(
                table, facts["target"], facts["family"], experience, rival.wall_seconds, jobs=jobs
            )
            append(CONTEST, [rival.dataset, rival.test_accuracy, *outcome])


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", type=Path, help="a folder with manifest.csv and NAME.parquet")
    parser.add_argument("autoweka", type=Path, help="a CSV file with dataset, wall_seconds and test_accuracy")
    parser.add_argument("--jobs", type=int, default=1)
    given = parser.parse_args()
    run(given.tables, given.autoweka, given.jobs)
