import numpy as np
import pandas as pd
import pytest


@pytest.fixture
def simulated():
    """Datasets of two kinds and many sizes. Learners come in twins, and each kind favours other learners."""

    def make(datasets=30, learners=8, seed=0, gaps=0.0):
        rng = np.random.default_rng(seed)
        skill, pace = rng.uniform(0, 0.25, (2, learners)), rng.normal(0, 1.2, learners)
        rows = []
        for dataset in range(datasets):
            level, size = rng.uniform(0.5, 0.7), rng.normal(0, 1)
            for learner in range(learners):
                score = level + skill[dataset % 2, learner] + rng.normal(0, 0.01)
                for twin in "abc":
                    seconds = np.exp(size + pace[learner] + rng.normal(0, 0.05))
                    rows.append(
                        (f"d{dataset:02}", f"w{learner}{twin}", score + rng.normal(0, 0.001), seconds)
                    )
        table = pd.DataFrame(rows, columns=["dataset", "workflow", "score", "seconds"])
        table.loc[rng.random(len(table)) < gaps, "score"] = np.nan
        return table[rng.random(len(table)) >= gaps]

    return make
