import pytest

from tests.pipelines.emulator.caller import NEW_ENDPOINT


def test_create_fills_in_defaults(caller):
    made = caller.api("POST", "/serverless", NEW_ENDPOINT).json()
    assert made["workers"] == {"min": 0, "max": 3, "idleTimeout": 10}
    assert (made["flashboot"], made["timeout"], made["disk"]) == ("OFF", 300_000, 10)
    assert made["gpu"]["minCudaVersion"] == "12.0"


def test_patch_keeps_omitted_fields_but_replaces_env_and_the_gpu_selection(caller, emulator):
    endpoint = emulator.add_endpoint(gpu="NVIDIA A40", env={"A": "1"})
    kept = caller.patch(endpoint, gpu={"count": 2}, workers={"max": 2}, env={"B": "2"}).json()
    assert kept["gpu"]["excludedTypes"] == ["NVIDIA RTX A6000"]
    assert (kept["workers"], kept["env"]) == ({"min": 0, "max": 2, "idleTimeout": 5}, {"B": "2"})
    assert "excludedTypes" not in caller.patch(endpoint, gpu={"pools": ["AMPERE_48"]}).json()["gpu"]


@pytest.mark.parametrize(
    "change",
    [
        {"gpu": {"pools": ["ADA_24"], "excludedTypes": ["NVIDIA A40"]}},
        {"gpu": {"pools": ["NO_SUCH_POOL"]}},
        {"gpu": {"allowedCudaVersions": ["13.0"]}},
        {"cpu": [{"id": "cpu3c", "vcpuCount": 2}]},
        {"workers": {"min": 2}},
        {"scaling": {"type": "REQUEST_COUNT", "requestCount": 1}, "workers": {"idleTimeout": 5}},
    ],
    ids=str,
)
def test_a_conflict_is_400_and_changes_nothing(caller, emulator, change):
    endpoint = emulator.add_endpoint()
    before = emulator.endpoints()
    assert caller.patch(endpoint, name="renamed", **change).status_code == 400
    assert emulator.endpoints() == before


def test_the_cuda_floor_is_cleared_with_an_empty_string(caller, emulator):
    change = {"allowedCudaVersions": ["13.0"], "minCudaVersion": ""}
    assert caller.patch(emulator.add_endpoint(), gpu=change).json()["gpu"]["minCudaVersion"] is None


def test_max_workers_are_capped_across_endpoints(serve):
    caller = serve(worker_quota=5)
    other = caller.emulator.add_endpoint(max_workers=3)
    assert "workers quota (5)" in caller.api("POST", "/serverless", NEW_ENDPOINT).json()["detail"]
    assert caller.patch(other, workers={"max": 5}).ok
    caller.api("DELETE", f"/serverless/{other}")
    assert caller.api("POST", "/serverless", NEW_ENDPOINT).status_code == 201


@pytest.mark.parametrize(("holds", "n_cards"), [(True, 1), (False, 2)])
def test_exclusions_pin_a_card(serve, holds, n_cards):
    caller = serve(exclusions_hold=holds)
    endpoint = caller.emulator.add_endpoint(gpu="NVIDIA A40", max_workers=10, min_workers=1)
    cards = {worker["gpuTypeId"] for worker in caller.workers(endpoint)}
    assert "NVIDIA A40" in cards and len(cards) == n_cards


def test_a_container_change_makes_a_release_that_rolls_out(caller, emulator):
    endpoint = emulator.add_endpoint(image="example/app:1", min_workers=1)
    emulator.clock.sleep(3600)
    caller.patch(endpoint, timeout=1000)
    caller.patch(endpoint, image="example/app:2")
    listing = caller.api("GET", f"/serverless/{endpoint}/releases").json()
    assert [release["version"] for release in listing["releases"]] == [2, 1]
    diff = {"field": "template.imageName", "old": "example/app:1", "new": "example/app:2"}
    assert listing["releases"][0]["diff"] == [diff]
    assert listing["rollout"]["inProgress"]
    assert all(worker["isStale"] for worker in caller.workers(endpoint))
    emulator.clock.sleep(600)
    assert {worker["image"] for worker in caller.workers(endpoint)} == {"example/app:2"}


def test_pages_survive_a_delete_and_refuse_a_foreign_cursor(caller, emulator):
    ids = [emulator.add_endpoint() for _ in range(3)]
    first = caller.api("GET", "/serverless?limit=2").json()
    cursor = {"cursor": first["pagination"]["nextCursor"]}
    caller.api("DELETE", f"/serverless/{ids[0]}")
    second = caller.api("GET", "/serverless", params=cursor).json()
    assert [endpoint["id"] for endpoint in first["endpoints"] + second["endpoints"]] == ids
    assert second["pagination"] == {"nextCursor": None, "hasNextPage": False}
    assert caller.api("GET", f"/serverless/{ids[1]}/releases", params=cursor).status_code == 422


def test_a_deleted_endpoint_is_404_but_its_health_still_answers(caller, emulator):
    endpoint = emulator.add_endpoint(min_workers=1)
    caller.run(endpoint)
    caller.submit(endpoint)
    caller.api("DELETE", f"/serverless/{endpoint}")
    for path in "", "/workers", "/metrics/requests":
        assert caller.api("GET", f"/serverless/{endpoint}{path}").status_code == 404
    assert caller.jobs("GET", f"/{endpoint}/health").status_code == 200
    assert caller.submit(endpoint).status_code == 409
    emulator.clock.sleep(1)
    assert (emulator.truth.jobs[-1].status, emulator.running_workers()) == ("CANCELLED", [])


def test_a_list_of_mounts_replaces_its_kind_and_leaves_the_other(caller, emulator):
    endpoint = emulator.add_endpoint(network_volume="old")
    shared, new = [{"volumeId": "shared"}], [{"volumeId": "new"}]

    def patched(**body):
        reply = caller.patch(endpoint, **body).json()
        return reply["networkVolumes"], reply["mounts"]["network"], reply["mounts"]["global"]

    assert patched(mounts={"global": shared}) == (["old"], [{"volumeId": "old"}], shared)
    assert patched(mounts={"network": new}) == (["new"], new, shared)
    assert patched(networkVolumes=[]) == ([], [], shared)
    assert patched(mounts={"global": []}) == ([], [], [])
    assert caller.patch(endpoint, mounts={"global": shared + new}).status_code == 422
    assert caller.patch(endpoint, mounts={"local": new}).status_code == 422


def test_restricted_keys(caller, emulator):
    allowed, denied = emulator.add_endpoint(), emulator.add_endpoint()
    key = emulator.add_key(read_only=True, denied_endpoints=[denied])
    caller.session.headers["Authorization"] = f"Bearer {key}"
    replies = [
        caller.api("GET", f"/serverless/{allowed}/workers"),
        caller.api("GET", f"/serverless/{denied}/workers"),
        caller.jobs("GET", f"/{denied}/health"),
        caller.patch(allowed, name="x"),
        caller.submit(allowed),
        caller.jobs("GET", f"/{allowed}/openai/v1/models"),
    ]
    assert [reply.status_code for reply in replies] == [200, *[403] * 5]


def test_the_rate_limit_counts_down_and_says_when_to_return(serve):
    caller = serve(calls_per_minute=2)
    caller.emulator.clock.sleep(48)
    replies = [caller.api("GET", "/serverless") for _ in range(3)]
    assert replies[0].headers["RateLimit"].startswith('"minute";r=1;t=12, "hour";r=7199;t=3552')
    assert (replies[2].status_code, replies[2].headers["Retry-After"]) == (429, "12")
    caller.emulator.clock.sleep(12)
    assert caller.api("GET", "/serverless").ok


def test_bad_queries_and_routes_are_problems(caller):
    expected = {
        "/catalog/gpus?include=AVAILABILITY": 400,
        "/billing/serverless?startTime=2026-10-19T00:00:00Z": 400,
        "/billing/serverless?bucketSize=minute": 422,
        "/serverless?limit=0": 422,
        "/serverless?cursor=é": 422,
        "/nowhere": 404,
    }
    assert {path: caller.api("GET", path).json()["status"] for path in expected} == expected


def test_an_unused_endpoint_has_its_max_lowered(emulator):
    endpoint = emulator.add_endpoint(max_workers=5)
    seen = []
    for days in 2, 2, 4:
        emulator.clock.sleep(days * 86_400)
        seen.append(emulator.endpoints()[endpoint]["workers"]["max"])
    assert seen == [5, 2, 0]
