from contextlib import closing

import pytest

from tests.bronze.runpod.scripted import Scripted


@pytest.fixture
def runpod():
    with closing(Scripted()) as server:
        yield server
