"""A knowledge base: a folder with a long table of results, and a table with a row per dataset."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd

from metapick.data.atomic import PathLike, atomic_write, make_folder
from metapick.errors import InputError
from metapick.metrics import METRICS, resolve_metric
from metapick.ranking.results import LEAST_SCORE, score_of_loss

FORMAT_VERSION = 1
SHIPPED = Path(__file__).parent / "shipped"
_TABLES = ("datasets", "results")


@dataclass(frozen=True)
class Knowledge:
    """`results` has dataset, workflow, metric, score, seconds, state and family; each score is as measured."""

    results: pd.DataFrame
    datasets: pd.DataFrame

    @classmethod
    def load(cls, folder: PathLike | None = None) -> Knowledge:
        """Open a knowledge base, or with no folder the one that metapick ships."""
        tables = {}
        for name in _TABLES:
            path = Path(SHIPPED if folder is None else folder) / f"{name}.parquet"
            try:
                tables[name] = pd.read_parquet(path, use_threads=False)
            except (OSError, ValueError) as error:
                raise InputError(
                    f"{path.parent} is not a knowledge base: {path.name} is missing or damaged. "
                    "Make one with `metapick knowledge build`."
                ) from error
            if (version := tables[name].attrs.get("format", FORMAT_VERSION)) > FORMAT_VERSION:
                raise InputError(f"{path} has the newer format version {version}. Upgrade metapick.")
        return cls(**tables)

    @classmethod
    def resolve(cls, given: Knowledge | PathLike | None) -> Knowledge:
        """A knowledge base as it is; a folder's beside the shipped one, as a few tables alone advise poorly."""
        if isinstance(given, Knowledge):
            return given
        return cls.load() if given is None else cls.load().joined(cls.load(given))

    @classmethod
    def extend(cls, folder: PathLike, addition: Knowledge) -> None:
        """Add to the base in `folder`, or begin one. Other processes may be doing the same."""
        from filelock import FileLock

        make_folder(folder)
        try:
            held = FileLock(Path(folder) / ".lock").acquire()
        except OSError as error:
            raise InputError(f"Cannot write in {folder}: {error.strerror}.") from error
        with held:
            begun = (Path(folder) / "results.parquet").exists()
            (cls.load(folder).joined(addition) if begun else addition).save(folder)

    def save(self, folder: PathLike) -> None:
        # Datasets first: one without results is harmless, should the second write never come.
        for name in _TABLES:
            table = getattr(self, name).copy()
            table.attrs = {"format": FORMAT_VERSION}
            with atomic_write(Path(folder) / f"{name}.parquet") as file:
                table.to_parquet(file, compression="zstd", index=False)

    def joined(self, other: Knowledge) -> Knowledge:
        """Both together. Where both know a dataset, `other` wins whole: scores compare only on one split."""
        pairs = (self.results, other.results), (self.datasets, other.datasets)
        names = other.datasets["dataset"]
        return Knowledge(
            *(pd.concat([old[~old["dataset"].isin(names)], new], ignore_index=True) for old, new in pairs)
        )

    def without(self, families: list[str]) -> Knowledge:
        """What is left when these families are held out, as a fair test on one of their tables needs."""
        return Knowledge(*(table[~table["family"].isin(families)] for table in (self.results, self.datasets)))

    @property
    def features(self) -> pd.DataFrame:
        """The meta-features by which datasets are compared."""
        return self.datasets.filter(regex="^(?!constant_|fit_|rows$|columns$)")

    def results_for(self, task: str, metric: str | None = None) -> pd.DataFrame:
        """The results on a task under the nearest metric, with positive scores of which higher is better."""
        nearest = resolve_metric(resolve_metric(metric, task).nearest, task)
        results = self.results[self.results["metric"] == nearest.name].drop(columns="metric")
        if not nearest.lower_is_better or results.empty:
            return results.assign(score=np.maximum(results["score"], LEAST_SCORE))
        constant = results["dataset"].map(self.datasets.set_index("dataset")[f"constant_{nearest.name}"])
        return results.assign(score=score_of_loss(results["score"], constant))

    def overview(self) -> pd.DataFrame:
        """A row per dataset: its shape, its trials, and its best workflow under the default metric."""
        results = pd.concat([self.results_for(task) for task in METRICS])
        trials = results.sort_values("score", ascending=False).groupby("dataset")
        summary = trials.agg(
            trials=("state", "size"), finished=("score", "count"), best=("workflow", "first")
        )
        facts = self.datasets[["dataset", "task", "rows", "columns", "fit_classes"]]
        facts = facts.rename(columns={"fit_classes": "classes"})
        return facts.merge(summary, on="dataset").sort_values(["task", "dataset"])
