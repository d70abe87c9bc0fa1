"""What the search reports for tables of pure noise, where every model's AUC is 0.5.

python benchmarks/noise.py
"""

import numpy as np
from printing import print_table

from metapick import AutoClassifier

# The shrinkage in the estimate was chosen on the seeds below 100.
SEEDS = range(100, 110)


def main():
    lines = []
    for rows in (200, 2000):
        found = []
        for seed in SEEDS:
            rng = np.random.default_rng(seed)
            search = AutoClassifier(metric="roc_auc", max_trials=30, random_state=seed)
            estimate = search.fit(rng.normal(size=(rows, 10)), rng.integers(2, size=rows)).estimate_
            found.append((search.validation_score_, estimate.score, estimate.low <= 0.5 <= estimate.high))
        validation, estimated, held = np.mean(found, axis=0)
        lines.append((f"{rows:,}", validation, estimated, f"{held * len(SEEDS):.0f} of {len(SEEDS)}"))
    print_table(["Rows", "Validation AUC", "Estimated AUC", "Interval holds 0.5"], lines, ".3f", left=0)


if __name__ == "__main__":
    main()
