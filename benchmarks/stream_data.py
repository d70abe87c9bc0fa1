"""The streams of a data folder, for the benchmarks and the study."""

from dataclasses import dataclass
from pathlib import Path

import pandas as pd

TUNED_ON = ("edp", "bike_sharing", "beijing_pm25", "taxi_duration", "elec2", "occupancy")


@dataclass
class Stream:
    name: str
    task: str
    target: str
    time_column: str
    window: int
    horizon: int
    block: int
    path: Path

    def __post_init__(self):
        self.X = pd.read_parquet(self.path)
        self.y = self.X.pop(self.target).to_numpy(float if self.task == "regression" else object)
        self.attributes = [name for name in self.X if name != self.time_column]


def read_streams(folder, names=None):
    manifest = pd.read_csv(folder / "manifest.csv", keep_default_na=False)
    settings = manifest[["name", "task", "target", "time_column", "window", "horizon", "block"]]
    chosen = [row for row in settings.to_dict("records") if not names or row["name"] in names]
    return [Stream(**row, path=folder / f"{row['name']}.parquet") for row in chosen]
