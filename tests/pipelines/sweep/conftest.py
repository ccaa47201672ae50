import json

import pytest

from bronze.observation import Kind
from silver.sweeps.runs import read_run
from tests.pipelines.sweep.server import Server


@pytest.fixture
def server():
    with Server() as started:
        yield started


@pytest.fixture
def sweep(coldstart):
    """Runs a small sweep. The result's `runs` are the rows that it printed."""

    def run(target, *args, **options):
        rates = () if "--rates" in args else ("--rates", "unpaced")
        result = coldstart("sweep", target, *rates, "--requests", 3, "--format", "json", *args, **options)
        result.runs = json.loads(result.stdout) if result.stdout.startswith("[") else None
        return result

    return run


@pytest.fixture
def landed_requests(lake):
    return lambda: [
        request
        for landed in lake.observations([Kind.MEASURED_SWEEP])
        for request in read_run(lake.read(landed))[1]
    ]
