"""What `metapick stream` was asked for, and the stream that serves it: a new one, or a checkpoint's."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from metapick.cli.guards import check_output
from metapick.cli.output import note
from metapick.data.archive import read_archive
from metapick.data.options import ReadOptions
from metapick.data.target import TASKS
from metapick.errors import InputError
from metapick.stream.checkpoint import FORMAT_VERSION, KIND, restore
from metapick.stream.estimators import StreamClassifier, StreamEstimator, StreamRegressor
from metapick.stream.feed import FeedState
from metapick.stream.settings import one_of


@dataclass
class Request:
    target: str
    task: str | None
    settings: dict[str, Any]
    """The estimator's parameters that were given."""
    horizon: int | str | None
    id: str | None
    ignored: list[str]
    proba: bool
    checkpoint: Path | None
    as_json: bool
    reading: ReadOptions
    resumed: StreamEstimator | None = None
    feed: dict[str, Any] | None = None

    def __post_init__(self) -> None:
        if self.task is not None:
            one_of("--task", self.task, TASKS)

    def open_checkpoint(self, trusted: bool) -> None:
        """Take up the checkpoint's stream if there is one, unless the options contradict it."""
        path = self.checkpoint
        if path is None:
            return
        check_output(path)
        if not path.exists():
            return
        _, state = read_archive(path, {KIND: FORMAT_VERSION}, trusted=trusted)
        self.resumed, self.feed = restore(state), state["feed"]
        saved = (
            self.resumed.get_params(deep=False)
            | {"task": self.resumed.router_.target.task}
            | (self.feed or {})
        )
        asked = self.settings | {
            "target": self.target,
            "task": self.task,
            "id": self.id,
            "horizon": self.horizon,
            "ignored": self.ignored or None,
        }
        for name, value in asked.items():
            earlier = saved.get(name, value)
            if value not in (None, earlier, [earlier]) and (name, earlier) != ("id", None):
                raise InputError(
                    f"{path} was made with {name}={saved[name]!r}, not {value!r}. Give the same, or start "
                    "afresh with another checkpoint."
                )
        if self.feed:
            self.id, self.horizon, self.ignored = self.id or saved["id"], saved["horizon"], saved["ignored"]
        note(f"Going on from {path}, after {self.resumed.router_.waiting.issued:,} rows.")

    def feed_state(self, task: str | None) -> FeedState:
        """The checkpoint's, or a new one."""
        if self.feed:
            return replace(FeedState(**self.feed), id=self.id)
        return FeedState(self.target, self.id, self.ignored, self.horizon or 0, task, None if task else [])

    def start(self, task: str, **defaults: Any) -> StreamEstimator:
        kind = StreamClassifier if task == "classification" else StreamRegressor
        return kind(**{"random_state": 0, **defaults, **self.settings})

    def check_outputs(self, task: str) -> None:
        if self.proba and task == "regression":
            raise InputError("--proba is for classes, but the task is regression. --coverage adds intervals.")
        if "coverage" in self.settings and task == "classification":
            raise InputError("--coverage is for regression, but the task is classification. Try --proba.")


def note_failures(stream: StreamEstimator) -> None:
    status = stream.status_
    for name, count in status["failures"].items():
        note(f"Warning: {name} failed {count:,} times and sat out; last with {status['last_errors'][name]}")
