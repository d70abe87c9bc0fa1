import gzip
import subprocess
import sys

import openpyxl
import pytest

# Python with pandas and Arrow takes a fraction of this cap. Either packed file, read whole, would pass it.
CAPPED = """
import resource, sys
from metapick import InputError, read_table
from metapick.data.target import Target
resource.setrlimit(resource.RLIMIT_DATA, (3 * 2**30, 3 * 2**30))
resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
for path in sys.argv[1:]:
    try:
        Target.infer(read_table(path).iloc[:, -1], "classification")
    except InputError as error:
        print(error)
"""


@pytest.mark.skipif(sys.platform != "linux", reason="The caps are Linux's")
def test_input_past_each_limit_is_refused_under_a_cap_on_memory_and_time(tmp_path):
    # Gzip members join up, so these unpack to 4 GB each.
    (tmp_path / "line.csv.gz").write_bytes(gzip.compress(b"x" * 2**22) * 1000)
    (tmp_path / "rows.csv.gz").write_bytes(
        gzip.compress(b"a,b\n") + gzip.compress((b"x" * 4093 + b",y\n") * 1024) * 1000
    )
    (tmp_path / "wide.csv").write_text(
        ",".join(f"c{at}" for at in range(100_001)) + "\n" + ",".join("1" * 100_001)
    )
    (tmp_path / "classes.csv").write_text("x,kind\n" + "".join(f"1,k{at}\n" for at in range(1001)))
    book = openpyxl.Workbook()
    book.active["A1"] = book.active["XFD1048576"] = "stray"
    book.save(tmp_path / "far.xlsx")
    limits = {
        "line.csv.gz": "16,777,216 characters",
        "rows.csv.gz": "unpack",
        "wide.csv": "100,000",
        "classes.csv": "limit is 1,000",
        "far.xlsx": "50,000,000 cells",
    }
    done = subprocess.run(
        [sys.executable, "-c", CAPPED, *limits], cwd=tmp_path, capture_output=True, text=True
    )
    assert done.returncode == 0, done.stderr
    for message, limit in zip(done.stdout.splitlines(), limits.values(), strict=True):
        assert limit in message
