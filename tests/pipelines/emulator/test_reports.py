"""Bills and metrics."""

import pytest


def test_bills_lag_and_then_settle_at_the_truth(caller, emulator):
    endpoint = emulator.add_endpoint()
    caller.run(endpoint)
    caller.api("DELETE", f"/serverless/{endpoint}")
    totals = []
    for seconds in 1, 1200, 5400:
        emulator.clock.sleep(seconds)
        totals.append(caller.api("GET", "/billing/serverless").json()["metadata"]["totals"]["totalAmount"])
    assert 0 == totals[0] < totals[1] < totals[2] == pytest.approx(emulator.truth.bill_usd())


def test_bills_are_split_by_bucket_and_widened_to_its_edges(caller, emulator):
    endpoint = emulator.add_endpoint(min_workers=1)
    emulator.add_endpoint(min_workers=1)
    emulator.clock.sleep(6 * 3600)

    def bill(**query):
        return caller.api("GET", "/billing/serverless", params={"serverlessId": endpoint, **query}).json()

    hours = bill(bucketSize="hour", startTime="2026-10-19T01:30:00Z", endTime="2026-10-19T02:10:00Z")
    assert [(record["startTime"], record["gpuAmount"]) for record in hours["records"]] == [
        ("2026-10-19T01:00:00Z", pytest.approx(1.10)),
        ("2026-10-19T02:00:00Z", pytest.approx(1.10)),
    ]
    months = bill(bucketSize="month", lastN=2)["metadata"]["query"]
    assert (months["startTime"], months["endTime"]) == ("2026-09-01T00:00:00Z", "2026-11-01T00:00:00Z")


def test_metrics_lag_skip_empty_buckets_and_leave_out_placement(serve):
    caller = serve(spare_boot_chance=0)
    endpoint, clock = caller.emulator.add_endpoint(), caller.emulator.clock

    def records(kind, **query):
        return caller.api("GET", f"/serverless/{endpoint}/metrics/{kind}", params=query).json()["records"]

    delay_ms = caller.run(endpoint)["delayTime"]
    assert records("requests") == [] and records("cold-starts") == []
    clock.sleep(3 * 3600)
    [requests], [cold_starts] = records("requests"), records("cold-starts")
    assert requests["time"] == "2026-10-19T00:00:00Z"
    assert (requests["requests"], requests["completed"], requests["delayTimeMs"]["p98"]) == (1, 1, delay_ms)
    assert cold_starts["count"] == 1 and cold_starts["durationMs"]["max"] < delay_ms - 2000
    workers = records("workers", interval="30m")
    assert [record["running"] for record in workers[:2]] == [1, 0]
    assert records("requests", startTime="2026-10-19T01:00:00Z") == []


def test_metrics_count_a_job_when_it_ends_and_keep_to_the_last_90_days(serve):
    caller = serve(max_page_size=1)
    endpoint = caller.emulator.add_endpoint(min_workers=1)
    caller.emulator.add_traffic(endpoint, at_s=[3590, 7300], execution_s=60)
    caller.emulator.clock.sleep(3 * 3600)

    def read(**query):
        return caller.api("GET", f"/serverless/{endpoint}/metrics/requests", params=query)

    first = read(endTime="2030-01-01T00:00:00Z").json()
    assert (first["records"][0]["time"], first["endTime"]) == ("2026-10-19T01:00:00Z", "2026-10-19T03:00:00Z")
    cursor = first["pagination"]["nextCursor"]
    assert read(endTime="2030-01-01T00:00:00Z", cursor=cursor).status_code == 200
    assert read(endTime="2031-01-01T00:00:00Z", cursor=cursor).status_code == 422
    assert read(startTime="2026-07-01T00:00:00Z").status_code == 422
