import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from bronze.observation import Kind, Landed, Observation
from silver.fleet.readings import read_polls
from silver.fleet.runpod_replies import READERS
from tests.tables import at

ENDPOINT = {
    "id": "ep",
    "name": "chat",
    "type": "LOAD_BALANCER",
    "image": "worker:v2",
    "env": {"MODEL_NAME": "Qwen/Qwen3-8B"},
    "gpu": {"pools": ["ADA_24"], "count": 2, "minCudaVersion": None},
    "workers": {"min": 0, "max": 3, "idleTimeout": 5},
    "timeout": 300_000,
    "flashboot": "PRIORITY_FLASHBOOT",
    "aFieldAddedLater": 1,
}


def reply(route, body, **fields):
    return {"observed_at": at(0).isoformat(), "route": route, "endpoint_id": "ep", "body": body, **fields}


def read(*replies):
    content = "".join(json.dumps(each, ensure_ascii=False) + "\n" for each in replies).encode()
    observation = Observation(Kind.RUNPOD_POLL, "poll", at(0), "abc", len(content))
    return read_polls([Landed(observation, lambda: iter([content]))])


@pytest.mark.parametrize(
    ("route", "body", "table", "expected"),
    [
        (
            "endpoints",
            {"endpoints": [ENDPOINT]},
            "endpoint_snapshots",
            {
                "endpoint_type": "load_balancer",
                "model": "Qwen/Qwen3-8B",
                "gpu_pools": ["ADA_24"],
                "gpu_count": 2,
                "flashboot": "on",
                "idle_timeout_s": 5,
                "execution_timeout_s": 300,
                "min_workers": 0,
            },
        ),
        (
            "endpoint",
            {"id": "cpu", "gpu": None},
            "endpoint_snapshots",
            {"gpu_pools": None, "flashboot": None},
        ),
        ("workers", {"workers": [], "endpointVersion": 4}, "worker_listings", {"n_workers": 0, "version": 4}),
        (
            "workers",
            {"workers": [{"id": "w", "status": "IDLE", "gpuTypeId": "NVIDIA L4", "uptimeSeconds": None}]},
            "worker_snapshots",
            {"endpoint_id": "ep", "status": "idle", "gpu": "NVIDIA L4", "uptime_s": None},
        ),
        (
            "health",
            {"jobs": {"completed": 7, "inQueue": 2}, "workers": {"ready": 1}},
            "health_snapshots",
            {"n_completed": 7, "n_in_queue": 2, "n_ready": 1, "n_failed": None},
        ),
        (
            "catalog",
            {"gpus": [{"id": "NVIDIA L4", "pool": "AMPERE_24", "memory": 24, "price": {"serverless": 0.75}}]},
            "gpu_catalog",
            {"gpu": "NVIDIA L4", "gpu_pool": "AMPERE_24", "memory_gib": 24, "usd_per_hour": 0.75},
        ),
        ("limits", {"serverlessWorkers": {"limit": 10}}, "account_limits", {"worker_quota": 10}),
        (
            "metrics/cold-starts",
            {
                "interval": "1h",
                "records": [{"time": "2026-03-02T02:00:00+01:00", "durationMs": {"p90": 11500}}],
            },
            "metric_readings",
            {"bucket_at": at(3600), "interval_s": 3600, "cold_start_p90_s": 11.5, "n_requests": None},
        ),
        (
            "billing",
            {"records": [{"startTime": "2026-03-02T00:00:00Z", "serverlessId": "old", "totalAmount": 0.7}]},
            "billing_readings",
            {"endpoint_id": "old", "hour": at(0), "billed_usd": 0.7},
        ),
    ],
)
def test_a_reply_becomes_a_row_in_our_words_and_units(route, body, table, expected):
    [row] = read(reply(route, body))[f"silver.{table}"].to_dicts()
    assert {name: row[name] for name in expected} == expected


@pytest.mark.parametrize(
    "env", [{"MODEL_NAME": "m"}, [{"key": "MODEL_NAME", "value": "m"}], '{"MODEL_NAME": "m"}']
)
def test_a_release_gives_what_changed_in_any_form_of_env(env):
    diff = [
        {"field": "template.imageName", "old": "v1", "new": "v2"},
        {"field": "template.env", "old": None, "new": env},
    ]
    frame = read(reply("releases", {"releases": [{"id": "r", "diff": diff}]}))["silver.release_readings"]
    names = ["previous_image", "image", "previous_env", "model", "gpu_count"]
    assert frame.select(names).rows() == [("v1", "v2", "{}", "m", None)]


def test_a_failure_is_a_row_that_leads_back_to_its_line():
    failure = reply("logs", None, worker_id="w", status=404, error="gone")
    frame = read(reply("endpoint", {"id": "a\u2028b"}), failure)["silver.poll_failures"]
    names = ["route", "worker_id", "http_status", "source_sha256", "source_line"]
    assert frame.select(names).rows() == [("logs", "w", 404, "abc", 2)]


NAMES = st.sampled_from(
    [*ENDPOINT, "endpoints", "records", "releases", "diff", "field", "time", "jobs", "max"]
)
LEAVES = st.none() | st.booleans() | st.integers() | st.floats() | st.text(max_size=3)
ANY_JSON = st.recursive(LEAVES, lambda inner: st.lists(inner, max_size=3) | st.dictionaries(NAMES, inner))


@given(ANY_JSON)
def test_an_odd_reply_costs_no_other_row(body):
    frames = read(*(reply(route, body) for route in READERS), reply("endpoint", ENDPOINT))
    assert frames["silver.endpoint_snapshots"]["endpoint_name"][-1] == "chat"


@pytest.mark.parametrize(
    ("fields", "expected"),
    [
        ({"networkVolumes": ["a"]}, (["a"], None)),
        ({"mounts": {"network": [{"volumeId": "a"}]}}, (["a"], [])),
        ({"networkVolumes": ["a"], "mounts": {"network": [{"volumeId": "a"}]}}, (["a"], [])),
        ({"networkVolumes": [], "mounts": {"global": [{"volumeId": "g"}]}}, ([], ["g"])),
        ({}, (None, None)),
    ],
)
def test_volumes_come_from_mounts_or_the_deprecated_field(fields, expected):
    snapshots = read(reply("endpoint", ENDPOINT | fields))["silver.endpoint_snapshots"]
    assert snapshots.select("network_volumes", "global_volumes").rows() == [expected]
