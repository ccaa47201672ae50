import re
import sys
import time
from datetime import datetime
from pathlib import Path
from types import SimpleNamespace

import pytest

from silver.imports.jobs import job_record
from tests.conftest import ROOT


@pytest.mark.skipif(not Path("/proc/1/stat").exists(), reason="the snippet is for Linux containers")
@pytest.mark.filterwarnings("ignore::ResourceWarning")
def test_the_documented_handler_reports_marks_that_are_read(monkeypatch):
    [snippet] = re.findall(r"```python\n(.*?)```", (ROOT / "docs/requests.md").read_text(), re.DOTALL)
    assert len(snippet.splitlines()) == 10
    started = {}
    monkeypatch.setitem(
        sys.modules, "runpod", SimpleNamespace(serverless=SimpleNamespace(start=started.update))
    )
    exec(snippet, {"load_model": lambda: time.sleep(0.01), "answer": lambda model, given: "private text"})
    first, second = (job_record({"output": started["handler"]({"input": {}})}) for _ in range(2))
    order = [
        "container_started",
        "handler_started",
        "engine_started",
        "engine_ready",
        "sdk_ready",
        "first_job",
    ]
    instants = [datetime.fromisoformat(first[f"{name}_at"]) for name in order]
    assert instants == sorted(instants)
    assert (instants[3] - instants[2]).total_seconds() >= 0.01
    assert first == second
    assert len(first) == len(order)
