import subprocess
import sys

import pytest


def test_every_released_name_still_works(shared, tmp_path):
    tool = shared / "tools/check-release"
    if not tool.exists():
        pytest.skip("../shared has no tools/check-release")
    done = subprocess.run([sys.executable, tool], cwd=tmp_path, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
