"""Commands that call the account take an endpoint's name for its id."""

import json

import pytest

from bronze.observation import Kind
from pipelines.emulator import Emulator
from pipelines.settings import read_settings
from pipelines.sweep.aiming import aim
from tests.bronze.runpod.scripted import landed


@pytest.fixture
def account(monkeypatch):
    with Emulator(seed=1) as emulator:
        for name, value in emulator.environment.items():
            monkeypatch.setenv(name, value)
        yield [emulator.add_endpoint(name) for name in ("twin", "twin", "my-chat")]


def test_a_name_stands_for_its_endpoint(coldstart, lake, account):
    chat = account[-1]
    coldstart("poll", "--endpoint", "my-chat")
    assert {row["endpoint_id"] for row in landed(lake, Kind.RUNPOD_POLL)} - {None} == {chat}
    assert json.loads(coldstart("doctor", "--endpoint", "my-chat", "--json").stdout)["endpoint_id"] == chat
    with aim(read_settings(), "my-chat", None) as (_, endpoint):
        assert endpoint.id == chat


@pytest.mark.parametrize("command", [("poll", "--endpoint"), ("probe", "--yes")])
def test_a_name_that_two_endpoints_share_is_refused(coldstart, account, command):
    error = coldstart(*command, "twin", exit_code=2).stderr
    assert account[0] in error and account[1] in error
