"""Check a long table of results, a row per trial, and turn it into `Results`."""

import warnings

import numpy as np
import pandas as pd

from metapick.errors import InputError, MetapickWarning, listing
from metapick.ranking.results import LEAST_SCORE, LEAST_SECONDS, Results, score_of_loss

REQUIRED = ("dataset", "workflow", "score", "seconds")
OPTIONAL = ("metric", "state", "family")
FINISHED_STATES = ("", "ok", "done", "complete", "completed", "finished", "success", "succeeded")
FAILED_STATES = ("failed", "fail", "failure", "error", "timeout", "crash", "crashed", "memory", "memout")
UNTRIED_STATES = ("skipped", "missing", "cancelled", "pending", "running")
CONSTANT_WORKFLOWS = ("constant", "dummy", "zeror")
_LOSS_NAME = r"(?:^|[\W_])(?:r?mse|rmsle|mae|mape|brier|logloss|loss|error|deviance)(?:$|[\W_])"


def results_of(
    table: pd.DataFrame,
    *,
    metric: str | None = None,
    lower_is_better: bool = False,
    features: pd.DataFrame | None = None,
) -> Results:
    """Check a table with the columns dataset, workflow, score and seconds; metric, state, family may follow.

    `metric` chooses among several metrics of the same trials. `lower_is_better` says that the scores are
    losses. `features` has a `dataset` column or index; its numeric columns are the meta-features.
    Other columns are ignored. docs/ranking.md gives every rule.
    """
    trials = _one_metric(_typed(table), metric)
    trials = trials[~trials["state"].isin(UNTRIED_STATES)]
    trials = trials[trials["score"].notna() | trials["seconds"].notna() | trials["state"].isin(FAILED_STATES)]
    _refuse(
        trials.duplicated(["dataset", "workflow"], keep=False),
        "repeat a dataset and workflow",
        "Keep one row for each pair, or average the repeats.",
    )
    finished = trials["state"].isin(FINISHED_STATES) & np.isfinite(trials["score"])
    if len(table) and not finished.any():
        raise InputError("The results hold no finished trial with a score.")
    trials = trials.assign(score=trials["score"].where(finished))
    rows, datasets = pd.factorize(trials["dataset"], sort=True)
    columns, workflows = pd.factorize(trials["workflow"], sort=True)
    scores, seconds = np.full((2, len(datasets), len(workflows)), np.nan)
    scores[rows, columns] = _positive_scores(trials, lower_is_better)
    seconds[rows, columns] = _positive_seconds(trials)
    names, values = _features(features, datasets)
    return Results(
        tuple(datasets), tuple(workflows), scores, seconds, _families(trials, datasets), names, values
    )


def _refuse(bad: pd.Series, what: str, advice: str) -> None:
    if bad.any():
        raise InputError(f"Results in rows {listing(bad.index[bad], 6)} {what}. {advice}")


def _text(column: pd.Series) -> pd.Series:
    codes, values = pd.factorize(column)
    # Spreadsheets and columns with gaps turn the dataset id 31 into 31.0.
    names = [f"{v:.0f}" if isinstance(v, float) and v.is_integer() else str(v).strip() for v in values]
    return pd.Series(np.array([*names, ""], dtype=object)[codes], index=column.index, dtype=object)


def _typed(table: pd.DataFrame) -> pd.DataFrame:
    """The known columns as text and floats, with rows numbered from 1."""
    named = table.rename(columns=lambda name: str(name).strip().lower())
    named = named.set_axis(pd.RangeIndex(1, len(table) + 1)).dropna(how="all")
    unclear = [name for name in REQUIRED if name not in named]
    unclear += [name for name in REQUIRED + OPTIONAL if list(named).count(name) > 1]
    if unclear:
        raise InputError(
            f"Results need exactly one column for each of {listing(unclear)}; "
            f"the columns found are {listing(table.columns)}. Give a row per dataset and workflow."
        )
    trials = pd.DataFrame(index=named.index)
    for name in ("dataset", "workflow", *OPTIONAL):
        trials[name] = _text(named[name]) if name in named else ""
    for name in ("dataset", "workflow"):
        _refuse(trials[name] == "", f"name no {name}", "Fill it in or remove the rows.")
    for name in ("score", "seconds"):
        trials[name] = pd.to_numeric(named[name], errors="coerce").astype(float)
        unread = _text(named[name][trials[name].isna()])
        _refuse(unread != "", f"have a '{name}' that is not a number", "Correct it or leave it empty.")
    trials["state"] = trials["state"].str.lower()
    states = FINISHED_STATES + FAILED_STATES + UNTRIED_STATES
    _refuse(~trials["state"].isin(states), "have an unknown state", f"Use one of {listing(states[1:], 30)}.")
    return trials


def _one_metric(trials: pd.DataFrame, metric: str | None) -> pd.DataFrame:
    found = sorted(set(trials["metric"].unique()) - {""})
    if metric is not None:
        if metric not in found:
            raise InputError(f"The results have no metric {metric!r}; they name {listing(found) or 'none'}.")
        return trials[trials["metric"] == metric]
    named = trials[trials["metric"] != ""]
    if len(found) > 1 and (named.groupby("dataset")["metric"].nunique() > 1).any():
        raise InputError(f"The results hold several metrics: {listing(found)}. Choose one with --metric.")
    return trials


def _positive_scores(trials: pd.DataFrame, lower_is_better: bool) -> np.ndarray:
    score = trials["score"]
    is_loss = pd.Series(lower_is_better, index=trials.index)
    for metric, values in score.groupby(trials["metric"]):
        named_loss = pd.Series([metric]).str.contains(_LOSS_NAME, case=False).item()
        if named_loss or (values.max() <= 0 and str(metric).lower() != "r2"):
            is_loss[values.index] = True
    if not is_loss.any():
        return np.maximum(score.to_numpy(), LEAST_SCORE)
    if (score[is_loss] > 0).any():
        _refuse(is_loss & (score < 0), "have a negative loss", "Give all losses the same sign.")
    loss = score.abs()
    constant = loss.where(trials["workflow"].str.lower().isin(CONSTANT_WORKFLOWS))
    worst = loss.groupby(trials["dataset"]).transform("max")
    reference = constant.groupby(trials["dataset"]).transform("max").fillna(worst)
    converted = score_of_loss(loss.to_numpy(), reference.to_numpy())
    return np.where(is_loss, converted, np.maximum(score, LEAST_SCORE))


def _positive_seconds(trials: pd.DataFrame) -> np.ndarray:
    seconds = trials["seconds"]
    _refuse(
        (seconds < 0) | np.isinf(seconds) | (seconds.isna() & trials["score"].notna()),
        "have a missing, negative or infinite time",
        "Give each trial's run time in seconds.",
    )
    zero = seconds == 0
    # A clock that showed zero was too coarse, so the time lay below the least that it did show.
    least = max(LEAST_SECONDS, seconds[seconds > 0].min() / 2)
    if (zero & trials["score"].notna()).any():
        warnings.warn(f"{zero.sum()} times of zero count as {least:g} s.", MetapickWarning, stacklevel=3)
    seconds = seconds.mask(zero, least)
    return seconds.fillna(seconds.groupby(trials["dataset"]).transform("max")).fillna(least).to_numpy()


def _families(trials: pd.DataFrame, datasets: pd.Index) -> tuple[str, ...]:
    pairs = trials.loc[trials["family"] != "", ["dataset", "family"]].drop_duplicates()
    _refuse(pairs.duplicated("dataset", keep=False), "give a dataset two families", "Give it one.")
    family = dict(zip(pairs["dataset"], pairs["family"], strict=True))
    return tuple(family.get(dataset, dataset) for dataset in datasets)


def _features(features: pd.DataFrame | None, datasets: pd.Index) -> tuple[tuple[str, ...], np.ndarray]:
    if features is None:
        return (), np.empty((len(datasets), 0))
    names = _text(features["dataset"] if "dataset" in features else features.index.to_series())
    if names.duplicated().any():
        raise InputError(f"The meta-features repeat the datasets {listing(names[names.duplicated()])}.")
    if len(datasets) and not datasets.isin(names).any():
        raise InputError("The meta-features need a column 'dataset' with the same names as the results.")
    numeric = features.drop(columns="dataset", errors="ignore").select_dtypes(["number", "bool"])
    values = numeric.set_axis(pd.Index(names)).reindex(datasets).to_numpy(float, na_value=np.nan)
    return tuple(map(str, numeric.columns)), np.where(np.isfinite(values), values, np.nan)
