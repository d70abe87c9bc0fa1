import subprocess
import sys
from pathlib import Path

import pytest


@pytest.mark.skipif(sys.platform != "linux", reason="forks, and limits the size of files")
def test_kills_and_a_full_disk_lose_nothing():
    script = Path(__file__).with_name("interruptions.py")
    result = subprocess.run([sys.executable, script, "3"], capture_output=True, text=True)
    assert result.stdout.count("nothing lost") == 3, result.stderr
