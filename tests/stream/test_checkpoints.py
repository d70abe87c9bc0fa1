import pickle
from pathlib import Path

import numpy as np
import pytest
from sklearn.base import clone
from sklearn.neighbors import KNeighborsRegressor
from streams import SELECTORS, drive, make_stream, small

from metapick import InputError, load
from metapick.stream.selectors import Selector

SETTINGS = [{"selector": name, "pool": ["linear", "CART", "SVM"]} for name in SELECTORS[1:]]
SETTINGS += [
    {},
    {"by": "kind", "pool": "linear"},
    {"selector": "metastream", "meta_learner": "svm", "pool": ["linear", "RF"], "refit_every": 100},
]


@pytest.mark.parametrize("classifies", [False, True])
@pytest.mark.parametrize("settings", SETTINGS)
def test_a_restored_stream_goes_on_exactly(tmp_path, settings, classifies):
    X, y = make_stream(280, classifies)
    unbroken = small(classifies, window=12, **settings)
    drive(unbroken, X, y, 7, 9, stop=154)
    unbroken.save(tmp_path / "stream")
    restored, unpickled = load(tmp_path / "stream"), pickle.loads(pickle.dumps(unbroken))
    expected = drive(unbroken, X, y, 7, 9, start=154)
    assert drive(restored, X, y, 7, 9, start=154) == expected
    assert drive(unpickled, X, y, 7, 9, start=154) == expected
    assert restored.get_params() == unbroken.get_params() == clone(restored).get_params()
    assert restored.status_ == unbroken.status_


@pytest.mark.parametrize(
    "settings",
    [{"pool": [KNeighborsRegressor(3)]}, {"meta_features": [lambda window: 1.0]}, {"selector": Selector()}],
)
def test_foreign_objects_load_only_when_trusted(tmp_path, settings):
    X, y = make_stream(60)
    stream = small(**settings).fit(X, y)
    stream.forecast(X[:2], ids=["a", ("b", 2)])
    stream.save(tmp_path / "stream")
    with pytest.raises(InputError, match="trusted"):
        load(tmp_path / "stream")
    one, other = (
        each.observe([1.0], ids=[("b", 2)]).predict(X)
        for each in (stream, load(tmp_path / "stream", trusted=True))
    )
    assert one.tolist() == other.tolist()


def test_a_checkpoint_of_the_first_format_still_opens():
    stream = load(Path(__file__).with_name("checkpoint_v1.metapick"))
    X, y = make_stream(600)
    assert (stream.status_["scored"], stream.status_["waiting"]) == (145, 5)
    predictions = np.array(drive(stream, X, y, horizon=5, start=150, stop=200))[:, 0]
    assert np.mean((predictions - y[150:200]) ** 2) < 0.1 * y.var()
    assert stream.status_["failures"] == {}
