"""A folder that keeps each trial as it ends, so that work resumes after any interruption."""

import hashlib
from pathlib import Path
from typing import Any

from metapick.data.archive import read_archive, write_archive
from metapick.data.atomic import PathLike, make_folder
from metapick.errors import InputError
from metapick.trials.problem import Problem
from metapick.trials.trial import Trial

KIND, FORMAT_VERSION = "journal entry", 1
_SUFFIX = ".entry"


class Journal:
    """Each entry is a file of its own, written atomically: a crash loses at most the one being written."""

    def __init__(self, folder: PathLike) -> None:
        self.folder = Path(folder)

    def join(self, problem: Problem, split: Any) -> None:
        """Begin a journal for this problem, or give the problem the folds and seed of the one that is there.

        `split` stands for how the folds were asked for; a journal of another split or other data is refused.
        """
        identity = [problem.fingerprint(), split]
        if (earlier := self.read("problem")) is None:
            make_folder(self.folder)
            self.write("problem", {"identity": identity, "folds": problem.folds, "seed": problem.seed})
        elif earlier["identity"] == identity:
            problem.folds, problem.seed = earlier["folds"], earlier["seed"]
        else:
            raise InputError(
                f"The journal {self.folder} belongs to a search on other data or another split. "
                "Name another journal, or delete that one."
            )

    def add(self, trial: Trial) -> None:
        """A user's own estimator is left out, and runs again on resuming: a journal holds no code."""
        if trial.workflow.estimator is None:
            self.write("trial-" + hashlib.sha256(trial.workflow.name.encode()).hexdigest()[:16], trial)

    def trials(self) -> list[Trial]:
        return sorted((self.read(path.stem) for path in self.trial_files()), key=lambda trial: trial.number)

    def trial_files(self) -> list[Path]:
        return list(self.folder.glob(f"trial-*{_SUFFIX}"))

    def write(self, name: str, state: Any) -> None:
        write_archive(self.folder / (name + _SUFFIX), KIND, FORMAT_VERSION, state)

    def read(self, name: str) -> Any:
        path = self.folder / (name + _SUFFIX)
        return read_archive(path, {KIND: FORMAT_VERSION})[1] if path.is_file() else None

    def delete(self) -> None:
        """Remove the entries, and the folder if it holds nothing else."""
        for path in [*self.folder.glob(f"*{_SUFFIX}"), *self.folder.glob(f".*{_SUFFIX}.*.part")]:
            path.unlink()
        if self.folder.is_dir() and not any(self.folder.iterdir()):
            self.folder.rmdir()
