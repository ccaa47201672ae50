import random
from collections import Counter

from tests.tables import at, frames_of

HOUR = 3600


def rows(name, columns, **given):
    given = {f"silver.{table}": each for table, each in given.items()}
    return frames_of([f"silver.{name}"], given)[f"silver.{name}"].select(columns.split()).rows()


def seen(second, **fields):
    return {"endpoint_id": "ep", "observed_at": at(second), "sequence": 0, **fields}


def release(second, version, **fields):
    return seen(9999, release_id=f"r{version}", version=version, released_at=at(second), **fields)


def test_a_period_lasts_until_a_poll_sees_a_change_even_back_or_to_null():
    settings = [("on", "m"), ("on", "m"), ("off", "m"), ("on", "m"), ("on", None)]
    snapshots = [
        seen(100 * n, flashboot=flashboot, model=model) for n, (flashboot, model) in enumerate(settings)
    ]
    snapshots.append(seen(50, endpoint_id="other", flashboot="off"))
    assert rows("endpoint_configs", "valid_from valid_to flashboot model", endpoint_snapshots=snapshots) == [
        (at(0), at(200), "on", "m"),
        (at(200), at(300), "off", "m"),
        (at(300), at(400), "on", "m"),
        (at(400), None, "on", None),
        (at(50), None, "off", None),
    ]


def test_of_two_readings_at_one_instant_the_later_holds():
    snapshots = [seen(0, sequence=2, max_workers=1), seen(0, sequence=1, max_workers=0)]
    assert rows("endpoint_configs", "max_workers", endpoint_snapshots=snapshots) == [(1,)]


def test_releases_date_changes_between_polls_and_reach_back_before_the_first():
    fixed = {"created_at": at(0), "endpoint_name": "chat", "flashboot": "on", "gpu_count": 1}
    assert rows(
        "endpoint_configs",
        "valid_from evidence version image gpu_count flashboot endpoint_name",
        endpoint_snapshots=[seen(1000, image="b", **fixed), seen(2000, image="d", **fixed)],
        release_readings=[
            release(500, 2, previous_image="a", image="b"),
            release(1200, 3, previous_image="b", image="c"),
            release(1700, 4, previous_image="c", image="d"),
        ],
    ) == [
        (at(0), "creation", None, "a", 1, None, "chat"),
        (at(500), "release", 2, "b", 1, None, "chat"),
        (at(1000), "poll", 2, "b", 1, "on", "chat"),
        (at(1200), "release", 3, "c", 1, "on", "chat"),
        (at(1700), "release", 4, "d", 1, "on", "chat"),
    ]


def test_nothing_is_said_of_the_time_before_the_first_poll_where_releases_are_unknown():
    assert rows(
        "endpoint_configs",
        "valid_from",
        endpoint_snapshots=[seen(1000, created_at=at(0), image="b")],
        worker_listings=[seen(1000, version=3)],
    ) == [(at(1000),)]


def test_a_release_read_twice_is_one_row():
    readings = [release(5, 2, image="b"), release(5, 2, image="b") | {"observed_at": at(10)}]
    assert rows("releases", "version observed_at", release_readings=readings) == [(2, at(9999))]


def test_a_worker_keeps_its_placement_when_it_is_listed_without_one():
    assert rows(
        "workers",
        "worker_id gpu gpu_pool data_center first_seen_at last_seen_at",
        worker_snapshots=[
            seen(0, worker_id="w"),
            seen(10, worker_id="w", gpu="NVIDIA L4", data_center="EU-RO-1"),
            seen(20, worker_id="w"),
        ],
        gpu_catalog=[{"observed_at": at(0), "gpu": "NVIDIA L4", "gpu_pool": "AMPERE_24"}],
    ) == [("w", "NVIDIA L4", "AMPERE_24", "EU-RO-1", at(0), at(20))]


def test_a_worker_that_comes_back_appears_twice():
    assert rows(
        "worker_appearances",
        "absent_at first_seen_at last_seen_at gone_at n_polls",
        worker_listings=[seen(second) for second in (0, 10, 10, 20, 30, 40)] + [seen(5, endpoint_id="other")],
        worker_snapshots=[seen(second, worker_id="w") for second in (0, 10, 10, 40)],
    ) == [(None, at(0), at(10), at(20), 2), (at(30), at(40), at(40), None, 1)]


def test_a_run_goes_on_past_midnight_and_past_a_day_with_no_poll():
    hours = {"w": (22, 23, 25, 73), "x": (23, 73)}
    assert rows(
        "worker_appearances",
        "worker_id absent_at first_seen_at last_seen_at gone_at n_polls",
        worker_listings=[seen(hour * HOUR) for hour in (22, 23, 25, 73, 97)],
        worker_snapshots=[seen(hour * HOUR, worker_id=id_) for id_ in hours for hour in hours[id_]],
    ) == [
        ("w", None, at(22 * HOUR), at(73 * HOUR), at(97 * HOUR), 4),
        ("x", at(22 * HOUR), at(23 * HOUR), at(23 * HOUR), at(25 * HOUR), 1),
        ("x", at(25 * HOUR), at(73 * HOUR), at(73 * HOUR), at(97 * HOUR), 1),
    ]


def test_a_new_day_begins_no_period():
    snapshots = [seen(hour * HOUR, image=image) for hour, image in [(1, "a"), (25, "a"), (49, "b")]]
    assert rows("endpoint_configs", "valid_from", endpoint_snapshots=snapshots) == [
        (at(HOUR),),
        (at(49 * HOUR),),
    ]


def test_job_counts_survive_a_reset():
    counters = [(0, 100, 2), (300, 130, 2), (600, 4, 3), (900, 9, 3)]
    readings = [seen(second, n_completed=done, n_failed=failed) for second, done, failed in counters]
    assert rows(
        "job_counts", "previous_at n_completed n_failed n_retried is_reset", health_snapshots=readings
    ) == [
        (at(0), 30, 0, None, False),
        (at(300), 4, 3, None, True),
        (at(600), 5, 0, None, False),
    ]


def test_job_counts_add_up_in_each_hour_over_days_of_resets_and_late_readings():
    chance, readings, expected = random.Random(7), [], Counter()
    for endpoint_id in "abcdefgh":
        counter = 0
        for second in range(-1, 4 * 24 * HOUR, 1200):
            is_reset = counter > 5 and chance.random() < 0.2
            n_new = chance.randint(0 if is_reset else 1, 5)
            counter = n_new if is_reset else counter + n_new
            readings.append(seen(second, endpoint_id=endpoint_id, n_completed=counter))
            if second > 0:
                expected[endpoint_id, at(second).replace(minute=0, second=0)] += n_new
            if counter and chance.random() < 0.5:
                readings.append(seen(second + 2, endpoint_id=endpoint_id, n_completed=counter - 1))
    counted = Counter()
    found = rows("job_counts", "endpoint_id observed_at n_completed", health_snapshots=readings)
    for endpoint_id, observed_at, n_completed in found:
        counted[endpoint_id, observed_at.replace(minute=0, second=0)] += n_completed
    assert counted == expected
    assert len(found) < len(readings) / 2


def test_the_catalog_is_kept_whole_when_a_day_opens_or_any_price_moves():
    prices = {0: (1.0, 2.0), 300: (1.0, 2.0), 600: (1.0, 3.0), 900: (1.0, 3.0), 24 * HOUR: (1.0, 3.0)}
    catalog = [
        {"observed_at": at(second), "gpu": gpu, "usd_per_hour": price}
        for second, both in prices.items()
        for gpu, price in zip("AB", both, strict=True)
    ]
    assert rows("catalog_sightings", "observed_at usd_per_hour", gpu_catalog=catalog) == [
        (at(second), price) for second in (0, 600, 24 * HOUR) for price in prices[second]
    ]


def test_another_writers_slightly_older_reading_is_no_reset():
    readings = [
        seen(second, n_completed=done) for second, done in [(0, 900), (300, 911), (301, 910), (600, 915)]
    ]
    assert rows("job_counts", "n_completed", health_snapshots=readings) == [(11,), (4,)]


def test_an_hours_metrics_are_its_latest_readings_side_by_side_and_other_intervals_add_nothing():
    def reading(second, metric, bucket_s=0, interval_s=HOUR, **figures):
        return seen(second, metric=metric, bucket_at=at(bucket_s), interval_s=interval_s, **figures)

    assert rows(
        "endpoint_metrics",
        "hour n_requests delay_p90_s n_cold_starts",
        metric_readings=[
            reading(600, "requests", n_requests=3, delay_p90_s=80),
            reading(4000, "requests", n_requests=10, delay_p90_s=2),
            reading(600, "cold_starts", n_cold_starts=1),
            reading(5000, "requests", interval_s=60, n_requests=2),
            reading(5000, "requests", bucket_s=1800, n_requests=6),
            reading(4000, "requests", bucket_s=HOUR, n_requests=1),
        ],
    ) == [(at(0), 10, 2, 1), (at(HOUR), 1, None, None)]


def test_a_bill_is_its_latest_reading_even_if_that_is_lower():
    amounts = [(9000, 0, 0.5), (600, 0, 0.1), (4000, 0, 0.6), (9000, HOUR, 0.2)]
    readings = [seen(second, hour=at(hour), billed_usd=usd) for second, hour, usd in amounts]
    assert rows("billing", "hour billed_usd", billing_readings=readings) == [(at(0), 0.5), (at(HOUR), 0.2)]
