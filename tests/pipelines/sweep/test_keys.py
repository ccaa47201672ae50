"""Which key goes where. `runpod` stands for the configured hosts, and `server` for anyone else."""

import pytest

from bronze.errors import MisuseError
from pipelines.settings import RunpodSettings
from pipelines.sweep.target import url_target
from tests.pipelines.sweep.server import Server

RUNPOD_KEY = "-".join(["runpod", "test", "key"])
OWN_KEY = "-".join(["own", "test", "key"])


@pytest.fixture(autouse=True)
def keys(monkeypatch):
    monkeypatch.setenv("RUNPOD_API_KEY", RUNPOD_KEY)
    monkeypatch.setenv("OWN_KEY", OWN_KEY)


@pytest.fixture
def runpod(monkeypatch):
    endpoint = {"type": "LOAD_BALANCER", "workers": {"max": 1}}
    with Server() as host:
        reply = {"data": [{"id": "tiny"}], "gpus": [], "workers": []}
        host.on_get = lambda exchange: exchange.answer(endpoint if exchange.path.endswith("/abc") else reply)
        monkeypatch.setenv("COLDSTART_API_URL", f"{host.url}/api")
        monkeypatch.setenv("COLDSTART_JOBS_URL", f"{host.url}/jobs")
        monkeypatch.setenv("COLDSTART_LOAD_BALANCER_URL", f"{host.url}/lb/{{endpoint_id}}")
        yield host


def keys_seen_by(server):
    return {seen.authorization for seen in server.seen}


def test_the_runpod_key_goes_to_the_configured_host_and_not_to_another_port(sweep, runpod, server):
    assert sweep(f"{runpod.url}/lb/abc/v1", "--yes").runs[0]["endpoint_id"] == "abc"
    assert sweep(f"{server.url}/lb/abc/v1").runs[0]["endpoint_id"] is None
    assert (keys_seen_by(runpod), keys_seen_by(server)) == ({f"Bearer {RUNPOD_KEY}"}, {None})


@pytest.mark.parametrize("stage", ["on_warm_up", "on_load"])
def test_no_redirect_is_followed(sweep, runpod, server, stage):
    setattr(runpod, stage, lambda exchange: exchange.answer(b"", 307, Location=server.url + exchange.path))
    assert "307" in sweep("abc", "--yes", exit_code=1).stderr
    assert not server.seen


def test_a_redirect_of_the_model_list_is_not_followed(sweep, runpod, server):
    server.on_get = lambda exchange: exchange.answer(b"", 302, Location=runpod.url)
    assert "no redirect is followed" in sweep(server.url, "--key-env", "OWN_KEY", exit_code=1).stderr
    assert not runpod.seen


def test_another_server_gets_the_key_that_was_named_which_is_never_shown(sweep, runpod, server):
    server.on_load = lambda exchange: exchange.answer({"error": f"I do not know {OWN_KEY}"}, 401)
    result = sweep(server.url, "--key-env", "OWN_KEY", exit_code=1)
    assert keys_seen_by(server) == {f"Bearer {OWN_KEY}"}
    assert "I do not know" in result.output and OWN_KEY not in result.output


@pytest.mark.parametrize("variable", ["RUNPOD_API_KEY", "COPY", "SECOND_ACCOUNT"])
def test_a_runpod_key_cannot_be_named_for_another_server(sweep, runpod, server, monkeypatch, variable):
    monkeypatch.setenv("COPY", RUNPOD_KEY)
    monkeypatch.setenv("SECOND_ACCOUNT", "rpa" + "_" + "A1" * 20)
    assert "holds a Runpod key" in sweep(server.url, "--key-env", variable, exit_code=2).stderr
    assert not server.seen


def test_a_key_given_in_place_of_its_variable_is_not_repeated(sweep, server):
    assert OWN_KEY not in sweep(server.url, "--key-env", OWN_KEY, exit_code=2).output


HOSTS = RunpodSettings(jobs_url="https://jobs.test/v2", load_balancer_url="https://{endpoint_id}.jobs.test")


@pytest.mark.parametrize(
    ("url", "base", "kind"),
    [
        (
            "https://jobs.test/v2/abc/openai/v1/chat/completions",
            "https://jobs.test/v2/abc/openai/v1",
            "queue",
        ),
        ("HTTPS://JOBS.test:443/v2/abc/openai/", "https://jobs.test/v2/abc/openai/v1", "queue"),
        ("https://abc.jobs.test", "https://abc.jobs.test/v1", "load_balancer"),
        ("https://abc.jobs.test/own/v1", "https://abc.jobs.test/own/v1", "load_balancer"),
    ],
)
def test_an_endpoint_is_known_by_its_url(url, base, kind):
    target = url_target(HOSTS, url)
    assert (target.url, target.endpoint_id, target.endpoint_type, target.key) == (
        base,
        "abc",
        kind,
        RUNPOD_KEY,
    )


@pytest.mark.parametrize(
    "url",
    [
        "http://jobs.test/v2/abc/openai/v1",
        "https://jobs.test:8443/v2/abc/openai/v1",
        "https://abc.jobs.test:8443/v1",
        "https://abc.jobs.test.other.test/v1",
        "https://a.b.jobs.test/v1",
        "https://abc.jobsxtest/v1",
        "https://other.test/abc.jobs.test/v1",
    ],
)
def test_a_url_that_only_resembles_runpod_gets_no_key(url):
    assert url_target(HOSTS, url).key is None


@pytest.mark.parametrize(
    "url",
    ["https://abc.jobs.test@other.test", "https://a.test/v1?key=1", "ftp://a.test", "a.test:80", "http://["],
)
def test_a_url_that_cannot_be_used_or_stored_is_refused(url):
    with pytest.raises(MisuseError):
        url_target(HOSTS, url)
