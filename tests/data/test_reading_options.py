import subprocess
import sys

import pytest
import typer
from typer.testing import CliRunner

from metapick.cli.reading import with_read_options
from metapick.data.options import ReadOptions
from metapick.errors import InputError


def test_a_command_receives_the_options_as_one_value():
    app, calls = typer.Typer(), []

    @app.command()
    @with_read_options
    def show(file: str, rows: int = 5, *, reading: ReadOptions):
        calls.append((file, rows, reading))

    CliRunner().invoke(app, ["a.csv"])
    CliRunner().invoke(app, ["a.csv", "--rows", "2", "--separator", "tab", "--monthfirst", "--decimal", ","])
    asked = ReadOptions(separator="\t", decimal=",", dayfirst=False)
    assert calls == [("a.csv", 5, ReadOptions()), ("a.csv", 2, asked)]


@pytest.mark.parametrize(
    "setting", [{"encoding": "klingon"}, {"encoding": "hex"}, {"separator": ";;"}, {"decimal": ";"}]
)
def test_bad_options(setting):
    with pytest.raises(InputError, match=next(iter(setting))):
        ReadOptions(**setting)


def test_reading_imports_no_heavy_library():
    script = (
        "import sys, metapick.cli.reading; assert 'numpy' not in sys.modules;"
        "import metapick.data.files, metapick.data.target, metapick.data.leaks;"
        "assert not {'sklearn', 'scipy', 'numba', 'polars'} & set(sys.modules)"
    )
    assert subprocess.run([sys.executable, "-c", script], check=False).returncode == 0
