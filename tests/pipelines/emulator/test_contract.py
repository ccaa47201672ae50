"""The emulator against what Runpod itself publishes: its OpenAPI file and its SDK."""

import subprocess
import sys

import pytest

from bronze.simulated import SIMULATED_HEADER
from tests.openapi import OpenApi
from tests.pipelines.emulator.caller import NEW_ENDPOINT


def test_replies_fit_the_openapi_file(caller, emulator, shared):
    spec = OpenApi(shared)
    emulator.add_endpoint(load_balancer=True)
    emulator.add_endpoint(cpu=[{"id": "cpu3c", "vcpuCount": 2}])
    busy = emulator.add_endpoint(flashboot=True, min_workers=1)
    emulator.clock.sleep(3 * 3600)
    created = caller.api("POST", "/serverless", NEW_ENDPOINT)
    path = f"/serverless/{created.json()['id']}"
    replies = [
        created,
        caller.patch(busy, env={"A": "b"}, gpu={"pools": ["AMPERE_48"], "excludedTypes": ["NVIDIA A40"]}),
        caller.api("GET", "/serverless"),
        caller.api("GET", f"/serverless/{busy}/workers"),
        caller.api("GET", f"/serverless/{busy}/releases"),
        caller.api("GET", "/catalog/gpus"),
        caller.api("GET", "/catalog/gpus?include=AVAILABILITY&product=SERVERLESS"),
        caller.api("GET", "/billing/serverless?bucketSize=hour&lastN=5"),
        caller.api("GET", path),
        caller.api("DELETE", path),
        caller.api("GET", path),
        caller.patch(busy, workers={"max": 99}),
        caller.api("GET", "/serverless", headers={"Authorization": "Bearer wrong"}),
    ]
    assert [reply.status_code for reply in replies] == [201, *[200] * 8, 204, 404, 400, 401]
    assert replies[3].json()["workers"] and replies[7].json()["records"]
    for reply in replies:
        spec.check(reply)
        assert reply.headers[SIMULATED_HEADER] == "true"
        assert reply.headers["Date"] == "Mon, 19 Oct 2026 03:00:00 GMT"


INVALID_CHANGES = [
    {"colour": "red"},
    {"name": ""},
    {"workers": {"max": -1}},
    {"workers": {"max": "1"}},
    {"workers": {"idleTimeout": 3601}},
    {"flashboot": True},
    {"env": {"A": 1}},
    {"scaling": {"type": "QUEUE_DELAY", "queueDelay": 0.4}},
    {"scaling": {"type": "REQUEST_COUNT"}},
    {"gpu": {"pools": []}},
    {"gpu": {"pools": ["ADA_24"], "minCudaVersion": None}},
    {"gpu": {"excludedTypes": ["NVIDIA A40"]}},
    {"type": "LOAD_BALANCER"},
]


def test_invalid_bodies_are_422(caller, emulator):
    endpoint = emulator.add_endpoint()
    for change in INVALID_CHANGES:
        for reply in (
            caller.patch(endpoint, **change),
            caller.api("POST", "/serverless", NEW_ENDPOINT | change),
        ):
            assert (reply.status_code, bool(reply.json()["errors"])) == (422, True), change


@pytest.mark.parametrize("change", INVALID_CHANGES, ids=str)
def test_the_openapi_file_refuses_them_too(shared, change):
    with pytest.raises(AssertionError, match="request"):
        OpenApi(shared).check_request("PATCH", "/v2/serverless/x", change)
    with pytest.raises(AssertionError, match="request"):
        OpenApi(shared).check_request("POST", "/v2/serverless", NEW_ENDPOINT | change)


def test_the_checker_refuses_wrong_parameters_and_replies(shared):
    spec = OpenApi(shared)
    for query in "bucketSize=minute", "lastN=0", "startTime=2026-10-19", "size=hour":
        with pytest.raises(AssertionError, match=query.split("=")[0]):
            spec.check_request("GET", f"/v2/billing/serverless?{query}")
    with pytest.raises(AssertionError, match="summary"):
        spec.check_reply("GET", "/v2/serverless/x/workers", 200, {"workers": []})
    assert not spec.covers("GET", "/v2/serverless/x/metrics/requests")


# In a process of its own, where any look-up of or connection to another host is fatal.
SDK_USER = """
import os, sys

def loopback_only(event, arguments):
    if event in ("socket.getaddrinfo", "socket.gethostbyname", "socket.connect", "socket.sendto"):
        host = arguments[0] if isinstance(arguments[0], str) else arguments[1][0]
        if host != "127.0.0.1":
            os._exit(9)

sys.addaudithook(loopback_only)
import runpod

runpod.api_key = os.environ["RUNPOD_API_KEY"]
endpoint = runpod.Endpoint(sys.argv[1])
[reply] = endpoint.run_sync({"prompt": "Hi", "sampling_params": {"max_tokens": 3}})
job = endpoint.run({"prompt": "Hi"})
print(reply["usage"]["completion_tokens"], job.status(), job.cancel()["status"])
print(endpoint.health()["jobs"]["completed"], endpoint.purge_queue()["removed"])
"""


def test_a_job_runs_through_runpods_own_sdk(caller, emulator, tmp_path):
    endpoint = emulator.add_endpoint(min_workers=1)
    emulator.clock.sleep(3600)
    env = {
        "RUNPOD_ENDPOINT_BASE_URL": emulator.jobs_url,
        "RUNPOD_API_KEY": emulator.api_key,
        "HOME": str(tmp_path),
    }
    done = subprocess.run([sys.executable, "-c", SDK_USER, endpoint], env=env, capture_output=True, text=True)
    assert (done.returncode, done.stdout.split()) == (0, ["3", "IN_QUEUE", "CANCELLED", "1", "0"]), (
        done.stderr
    )
    assert [job.status for job in emulator.truth.jobs] == ["COMPLETED", "CANCELLED"]
