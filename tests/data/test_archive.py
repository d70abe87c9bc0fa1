import datetime as dt
import zipfile
from collections import deque
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from metapick import InputError
from metapick.data.archive import Foreign, read_archive, write_archive
from metapick.data.atomic import atomic_write


@pytest.fixture
def path(tmp_path):
    return tmp_path / "state"


def test_every_kind_of_state_comes_back(path):
    state = {
        (1, "key"): [None, True, 2**70, -np.inf, "é", b"\0\1", {3}, deque([1], 5), {"$": "array"}],
        "times": [dt.date(2020, 1, 2), dt.datetime(2020, 1, 2, 3), pd.Timestamp("2020-01-01", tz="UTC")],
        "scalars": [np.float32(1.5), np.int8(3), Decimal("0.10")],
    }
    arrays = [np.eye(3)[:, ::2], np.empty((0, 2), "i4"), np.array(["a", "bc"]), np.array([1, "a"], object)]
    generator = np.random.default_rng(1)
    write_archive(path, "test", 1, [state, arrays, generator])
    _, (state_again, arrays_again, generator_again) = read_archive(path, {"test": 1})
    assert repr(state_again) == repr(state)
    assert [(a.dtype, a.shape, a.tolist()) for a in arrays_again] == [
        (a.dtype, a.shape, a.tolist()) for a in arrays
    ]
    assert generator_again.random() == generator.random()


def test_a_newer_format_and_a_cut_file_each_say_so(path):
    write_archive(path, "test", 2, np.arange(1000))
    with pytest.raises(InputError, match="newer format version 2"):
        read_archive(path, {"test": 1})
    path.write_bytes(path.read_bytes()[:-40])
    with pytest.raises(InputError, match="cut short"):
        read_archive(path, {"test": 2})


def test_no_altered_byte_gives_other_state(path):
    write_archive(path, "test", 1, [np.arange(40), "text"])
    whole = path.read_bytes()
    for at in range(len(whole)):
        path.write_bytes(whole[:at] + bytes([whole[at] ^ 0x5A]) + whole[at + 1 :])
        try:
            _, (numbers, text) = read_archive(path, {"test": 1})
        except InputError:
            continue
        assert (numbers.tolist(), text) == (list(range(40)), "text")


def test_a_foreign_object_runs_nothing_unless_trusted(path, tmp_path):
    class Trap:
        def __reduce__(self):
            return (tmp_path / "sprung").touch, ()

    write_archive(path, "test", 1, Foreign(Trap()))
    with pytest.raises(InputError, match="holds a Trap"):
        read_archive(path, {"test": 1})
    assert not (tmp_path / "sprung").exists()
    read_archive(path, {"test": 1}, trusted=True)
    assert (tmp_path / "sprung").exists()


def test_the_header_names_the_library_versions(path):
    write_archive(path, "test", 1, None)
    assert np.__version__ in zipfile.Path(path, "header.json").read_text()


def test_a_failed_write_leaves_the_earlier_file_and_nothing_else(path):
    path.write_text("earlier")
    with pytest.raises(InputError, match="No space left"), atomic_write(path) as file:
        file.write(b"half")
        raise OSError(28, "No space left on device")
    assert [each.read_text() for each in path.parent.iterdir()] == ["earlier"]
