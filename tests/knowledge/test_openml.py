"""Against a local mock that follows OpenML's documented paging and errors."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest

from metapick.errors import InputError, MetapickWarning
from metapick.knowledge import openml
from metapick.ranking.table import results_of


def error(code, message, **more):
    return 412, json.dumps({"error": {"code": code, "message": message, **more}})


def run(number, task, setup, accuracy=0.5, millis=2000):
    facts = {
        "run_id": number,
        "task_id": task,
        "setup_id": setup,
        "flow_name": "weka.J48(1)",
        "data_name": "iris",
    }
    return facts, {"predictive_accuracy": accuracy, "usercpu_time_millis": millis}


@pytest.fixture
def mock(monkeypatch):
    state = SimpleNamespace(runs=[], first_replies=[], paths=[])

    def answer(path):
        parts = path.removeprefix("/api/v1/json/evaluation/list/").split("/")
        filters = dict(zip(parts[::2], parts[1::2], strict=True))
        found = [
            facts | {"value": values[filters["function"]]}
            for facts, values in state.runs
            if values.get(filters["function"]) is not None
            and str(facts["task_id"]) in filters["task"].split(",")
        ]
        page = found[int(filters["offset"]) :][: int(filters["limit"])]
        return (
            (200, json.dumps({"evaluations": {"evaluation": page}})) if page else error("542", "No results")
        )

    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            state.paths.append(self.path)
            status, body = state.first_replies.pop(0) if state.first_replies else answer(self.path)
            if status is not None:
                self.send_response(status)
                self.end_headers()
                self.wfile.write(body.encode())

    monkeypatch.setenv("no_proxy", "127.0.0.1")
    monkeypatch.setattr(openml, "_PAGE_SIZE", 2)
    monkeypatch.setattr(openml, "_PAUSES", (0, 0))
    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        address = f"http://127.0.0.1:{server.server_port}/api/v1"
        state.fetch = lambda **options: openml.fetch_evaluations(
            server=address, **{"tasks": [1, 2]} | options
        )
        yield state
        server.shutdown()


@pytest.mark.parametrize("count", [1, 4, 5])
def test_every_page_is_read(mock, count):
    mock.runs = [run(n, 1, n, accuracy=str(0.5 + n / 10)) for n in range(count)] + [run(99, 3, 0)]
    results = results_of(mock.fetch())
    assert results.scores[0] == pytest.approx([0.5 + n / 10 for n in range(count)])
    assert (results.seconds == 2).all()
    assert len(mock.paths) == 2 * (count // 2 + 1)


def test_repeats_are_averaged_and_untimed_runs_left_out(mock):
    mock.runs = [run(1, 1, 7, 0.6, 1000), run(2, 1, 7, 0.8, 3000), run(3, 2, 7, millis=None)]
    with pytest.warns(MetapickWarning, match="Left out 1 runs"):
        (row,) = mock.fetch().to_dict("records")
    names = {"dataset": "iris (task 1)", "workflow": "weka.J48(1) (setup 7)", "family": "iris"}
    assert row == names | {"metric": "predictive_accuracy", "score": pytest.approx(0.7), "seconds": 2}


@pytest.mark.parametrize("reply", [(503, "<html>busy"), error(107, "Database busy"), (None, "")])
def test_a_passing_failure_is_tried_again_but_not_for_ever(mock, reply):
    mock.runs, mock.first_replies = [run(1, 1, 1)], [reply] * 2
    assert len(mock.fetch()) == 1
    mock.first_replies = [reply] * 3
    with pytest.raises(openml.OpenMLError, match="The request was http"):
        mock.fetch()


def test_a_refusal_is_passed_on_at_once(mock):
    mock.first_replies = [error(544, "Illegal filter specified", additional_information="Found: tag")]
    with pytest.raises(openml.OpenMLError, match="544: Illegal filter specified Found: tag"):
        mock.fetch(tag="a/b")
    assert len(mock.paths) == 1 and "/tag/a%2Fb/" in mock.paths[0]


def test_nothing_to_fetch_is_explained(mock):
    with pytest.raises(InputError, match="no 'predictive_accuracy' for task/1,2"):
        mock.fetch()
    with pytest.raises(InputError, match="Name some tasks"):
        mock.fetch(tasks=[])
    mock.runs = [run(1, 1, 1, millis=None)]
    with pytest.raises(InputError, match="has a time"):
        mock.fetch()
