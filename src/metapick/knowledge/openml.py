"""Evaluations from OpenML's REST API (version 1, JSON), as a long table of results."""

import itertools
import json
import time
import warnings
from collections.abc import Sequence
from http.client import HTTPException
from typing import Any
from urllib.error import HTTPError
from urllib.parse import quote
from urllib.request import urlopen

import pandas as pd

from metapick.errors import InputError, MetapickError, MetapickWarning

SERVER = "https://www.openml.org/api/v1"
_PAGE_SIZE = 10_000  # The most that the server allows
_TIME_MEASURE = "usercpu_time_millis"
_NO_RESULTS, _DATABASE_BUSY = "542", "107"
_PASSING_STATUSES = (429, 500, 502, 503, 504)
_PAUSES = (1, 5, 20)
_TIMEOUT = 300
_FIELDS = ["run_id", "task_id", "setup_id", "flow_name", "data_name", "value"]


class OpenMLError(MetapickError):
    """OpenML refused a request, or could not be reached."""


def fetch_evaluations(
    measure: str = "predictive_accuracy",
    *,
    tasks: Sequence[int] = (),
    flows: Sequence[int] = (),
    setups: Sequence[int] = (),
    study: int | None = None,
    tag: str | None = None,
    server: str = SERVER,
) -> pd.DataFrame:
    """Fetch the runs that pass every filter: dataset, workflow, score, seconds, metric and family.

    A dataset is an OpenML task, and tasks on data of one name form a family. A workflow is a setup: a
    flow with its settings. Repeated runs are averaged; runs that lack the measure or a time are left out.
    """
    given = {"task": tasks, "flow": flows, "setup": setups, "study": [study] if study else []}
    filters = [f"{name}/{','.join(str(int(one)) for one in ids)}" for name, ids in given.items() if len(ids)]
    filters += [f"tag/{quote(tag, safe='')}"] if tag else []
    if not filters:
        raise InputError("OpenML holds millions of runs. Name some tasks, flows or setups, a study or a tag.")
    if not server.startswith(("http://", "https://")):
        raise InputError(f"The server must be an address like {SERVER}, not {server!r}.")
    listing = f"{server.rstrip('/')}/json/evaluation/list/{'/'.join(filters)}"
    scored = _runs(listing, measure)
    if scored.empty:
        raise InputError(
            f"OpenML has no {measure!r} for {', '.join(filters)}. Check the ids and the measure."
        )
    runs = scored.join(_runs(listing, _TIME_MEASURE)["value"].rename("millis"), how="inner")
    if runs.empty:
        raise InputError(f"None of the {len(scored)} runs on OpenML has a time ({_TIME_MEASURE}) to rank by.")
    if untimed := len(scored) - len(runs):
        warnings.warn(f"Left out {untimed} runs that have no time on OpenML.", MetapickWarning, stacklevel=2)
    table = pd.DataFrame(
        {
            "dataset": runs["data_name"] + " (task " + runs["task_id"].astype(str) + ")",
            "workflow": runs["flow_name"] + " (setup " + runs["setup_id"].astype(str) + ")",
            "metric": measure,
            "family": runs["data_name"],
            "score": runs["value"],
            "seconds": runs["millis"] / 1000,
        }
    )
    return table.groupby(["dataset", "workflow", "metric", "family"], as_index=False).mean()


def _runs(listing: str, measure: str) -> pd.DataFrame:
    """Every page of one measure, by run."""
    entries: list[dict[str, Any]] = []
    for offset in itertools.count(0, _PAGE_SIZE):
        page = _page(f"{listing}/function/{quote(measure, safe='')}/limit/{_PAGE_SIZE}/offset/{offset}")
        entries += page
        if len(page) < _PAGE_SIZE:
            break
    runs = pd.DataFrame(entries, columns=_FIELDS, dtype=object)
    runs["value"] = pd.to_numeric(runs["value"], errors="coerce")
    # An upload between two requests shifts the pages, and can repeat a run.
    runs = runs.dropna().astype(dict.fromkeys(_FIELDS[:-1], str)).drop_duplicates("run_id")
    return runs.set_index("run_id")


def _page(url: str) -> list[dict[str, Any]]:
    """One page. A failure that may pass is tried again."""
    for pause in (*_PAUSES, None):
        try:
            status, reply = _get(url)
        except (OSError, HTTPException) as error:
            problem = f"Cannot reach OpenML: {getattr(error, 'reason', error)}"
        else:
            match reply:
                case {"evaluations": {"evaluation": list(page)}}:
                    return page
                case {"error": {"code": code, "message": message} as error_reply}:
                    if str(code) == _NO_RESULTS:
                        return []
                    details = error_reply.get("additional_information", "")
                    problem = f"OpenML answered with error {code}: {message} {details}".strip()
                    passing = str(code) == _DATABASE_BUSY
                case _:
                    problem = f"OpenML's answer (HTTP {status}) is not a list of evaluations"
                    passing = status in _PASSING_STATUSES
            if not passing:
                break
        if pause is not None:
            time.sleep(pause)
    raise OpenMLError(f"{problem.rstrip('.')}. The request was {url}")


def _get(url: str) -> tuple[int, Any]:
    """The HTTP status and the JSON body, or None for another body. OpenML's errors come with status 412."""
    try:
        response = urlopen(url, timeout=_TIMEOUT)
    except HTTPError as error:
        response = error
    with response:
        try:
            return response.status, json.load(response)
        except ValueError:
            return response.status, None
