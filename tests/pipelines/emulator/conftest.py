from contextlib import ExitStack

import pytest

from pipelines.emulator import Emulator, Rules
from tests.pipelines.emulator.caller import Caller


@pytest.fixture
def serve():
    """Starts an emulator under the given rules, and returns a caller of it."""
    with ExitStack() as stack:

        def start(seed=1, speed=None, **rules):
            emulator = stack.enter_context(Emulator(seed, speed=speed, rules=Rules(**rules)))
            caller = Caller(emulator)
            stack.callback(caller.session.close)
            return caller

        yield start


@pytest.fixture
def caller(serve):
    return serve()


@pytest.fixture
def emulator(caller):
    return caller.emulator
