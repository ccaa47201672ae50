import json

from tests.silver.requests.given import boot, built, column, container, log, record, requests
from tests.tables import at, rows_of

DAY = 86_400
RTX_4090 = "NVIDIA GeForce RTX 4090"


def rule(number, facts, **conditions):
    return {"rule": number, "facts": json.dumps(facts)} | conditions


def listed(observed_at, usd_per_hour):
    return {
        "observed_at": at(observed_at),
        "gpu": RTX_4090,
        "gpu_pool": "ADA_24",
        "usd_per_hour": usd_per_hour,
    }


def test_a_request_in_two_files_counts_once_and_each_fills_the_others_gaps():
    [row] = built(
        "requests",
        [
            record(None, 0.123, 20.5, gpu="4090", source_file="/a.csv"),
            record("job-1", 0.123456, 20.5, image="baked", source_file="/b.json"),
        ],
    )
    assert (row["request_id"], row["gpu"], row["image"]) == ("job-1", RTX_4090, "baked")


def test_a_jobs_final_status_wins_over_an_earlier_reading():
    waiting = record(
        "job-1", 0, None, None, status="IN_QUEUE", abandoned_after_s=60, gpu="A40", model="m", image="i"
    )
    [row] = built("requests", [waiting, record("job-1", None, 90, source_file="/b.json")])
    assert (row["status"], row["delay_s"], row["submitted_at"]) == ("COMPLETED", 90, at(0))
    assert row["abandoned_after_s"] is None


def test_look_alikes_in_one_file_stay_apart_even_when_the_file_is_landed_twice():
    twins = [record(None, 0, 0.02), record(None, 0, 0.02)]
    copies = [row | {"source_file": "/copy.csv"} for row in twins]
    assert len(built("requests", twins + copies)) == 2


def test_equal_delays_with_no_time_or_worker_are_chance():
    records = [record(None, None, 0.02, worker_id=None, source_file=name) for name in ("/a.csv", "/b.csv")]
    assert len(built("requests", records)) == 2


def test_a_rule_beats_a_label_which_beats_the_file_and_the_original_is_kept():
    labels = json.dumps({"gpu": "L4", "weights": "baked", "usd_per_hour": "0.69"})
    rows = requests(
        [
            record(name, sent, 20, gpu="24GB", labels=labels)
            for name, sent in [("before", 0), ("during", 100), ("after", 200)]
        ],
        label_rules=[rule(1, {"gpu": "A40", "usd_per_hour": "1.22"}, since=at(100), until=at(200))],
    )
    assert column(rows, "gpu") == {"before": "NVIDIA L4", "during": "NVIDIA A40", "after": "NVIDIA L4"}
    assert column(rows, "usd_per_hour") == {"before": 0.69, "during": 1.22, "after": 0.69}
    assert (rows["during"]["gpu_pool"], rows["during"]["weights"]) == ("AMPERE_48", "baked")
    assert json.loads(rows["during"]["original_values"]) == {"gpu": "24GB"}


def test_rules_choose_by_file_and_endpoint_and_a_later_one_wins():
    records = [
        record("a", 0, 20, source_file="/runs/october/x.csv"),
        record("b", 100, 20, source_file="/runs/october/y.csv", endpoint_id="e2"),
        record("c", 200, 20, source_file="/runs/november/x.csv"),
    ]
    rules = [
        rule(1, {"variant": "october"}, file="october/*.csv"),
        rule(2, {"variant": "second"}, endpoint_id="e2"),
        rule(3, {"variant": "never"}, file="tober/x.csv"),
    ]
    assert column(requests(records, label_rules=rules), "variant") == {
        "a": "october",
        "b": "second",
        "c": None,
    }
    assert [row["n_rows"] for row in built("rule_matches", records, label_rules=rules)] == [2, 1, 0]


def test_the_workers_real_placement_wins_and_brings_its_own_price():
    [row] = built(
        "requests",
        [record("a", 100, 20, gpu="A40", usd_per_hour=1.22)],
        workers=[{"worker_id": "w1", "gpu": RTX_4090, "data_center": "EU-RO-1"}],
        gpu_catalog=[listed(0, 1.10)],
    )
    assert (row["gpu"], row["gpu_pool"], row["data_center"]) == (RTX_4090, "ADA_24", "EU-RO-1")
    assert row["usd_per_hour"] == 1.10


def test_configuration_is_that_of_the_moment():
    def config(since, version, flashboot):
        row = {"endpoint_id": "e1", "valid_from": at(since), "version": version, "flashboot": flashboot}
        return row | {"gpu_pools": ["ADA_24"], "image": f"v{version}"}

    rows = requests(
        [record("too early", -10, 1), record("first", 50, 1), record("second", 100, 1)],
        endpoint_configs=[config(0, 1, "off"), config(100, 2, "on")],
    )
    assert column(rows, "flashboot") == {"too early": None, "first": "off", "second": "on"}
    assert (rows["second"]["image"], rows["second"]["release_version"], rows["second"]["gpu_pool"]) == (
        "v2",
        2,
        "ADA_24",
    )


def test_prices_are_those_of_the_day():
    sent = {"day before": -100, "before the first poll": 100, "old": DAY, "new": 3 * DAY, "agreed": 5 * DAY}
    rows = requests(
        [record(name, moment, 1, gpu="rtx4090") for name, moment in sent.items()]
        + [record("two cards", DAY + 50, 1, gpu="4090", gpu_count=2)],
        gpu_catalog=[listed(5000, 1.10), listed(2 * DAY + 5000, 1.34)],
        price_rules=[{"rule": 1, "gpu_pool": "ADA_24", "since": at(4 * DAY), "usd_per_hour": 0.9}],
    )
    assert column(rows, "usd_per_hour") == {
        "day before": None,
        "before the first poll": 1.10,
        "old": 1.10,
        "new": 1.34,
        "agreed": 0.9,
        "two cards": 2.20,
    }


def test_a_start_shares_its_requests_cell_and_a_spare_its_probes():
    rows = built(
        "starts",
        [record("a", 0, 100, gpu="4090", image="baked", variant="eager", usd_per_hour=1.1, probe_id="p1")],
        containers=[
            container("served", 10, 12, 100, boot_id="b1", image="example/worker:1"),
            container("spare", 20, 22, worker_id="w2", endpoint_id="e1", image="example/worker:1"),
            container("unrelated", 20, 22, worker_id="w3", image="example/other:1", labels='{"gpu": "L4"}'),
        ],
        boots=[boot("b1", 14, 96)],
        worker_logs=[log(1, 200)],
    )
    assert [
        (r["start_id"], r["owner_request_id"], r["image"], r["variant"], r["gpu_pool"]) for r in rows
    ] == [
        ("served", "a", "baked", "eager", "ADA_24"),
        ("spare", None, "baked", "eager", None),
        ("unrelated", None, "example/other:1", None, "AMPERE_24"),
    ]


def test_a_fuller_copy_does_not_move_a_request_from_its_neighbours_cell():
    copy = record("a", 0, 60, source_file="/data/one.json", image="repo/app:1", wall_s=62, engine="lean")
    rows = requests([record("a", 0, 60, image="baked"), record("b", 500, 70, image="baked"), copy])
    assert column(rows, "image") == {"a": "baked", "b": "baked"}
    assert (rows["a"]["source_file"], rows["a"]["engine"]) == ("/data/one.json", "lean")


def test_a_request_with_no_log_takes_what_the_logs_of_its_like_agree_on():
    records = [
        record("first", 0, 100),
        record("second", 0, 100, worker_id="w2"),
        record("missed", 0, 100, worker_id="w3"),
        record("abandoned", 0, None, None, worker_id=None, status="IN_QUEUE"),
        record("elsewhere", 0, 100, worker_id="w4", endpoint_id="e2"),
        record("other variant", 0, 100, worker_id="w5", variant="eager"),
    ]
    boots = [
        boot("b1", 5, 99, model="m", image="app:1"),
        boot("b2", 5, 99, worker_id="w2", model="m", image="app:2"),
    ]
    rows = requests(records, boots=boots)
    assert {key for key, row in rows.items() if row["model"] == "m"} == {
        "first",
        "second",
        "missed",
        "abandoned",
    }
    assert rows["missed"]["image"] is None


def test_a_copy_that_names_no_worker_or_endpoint_is_the_same_request():
    bare = {"worker_id": None, "source_file": "/data/b.csv"}
    copies = [record(None, 0, 60, endpoint_id=None, **bare), record(None, 100, 70, **bare)]
    stranger = record(None, 200, 80, endpoint_id="e2", **bare)
    rows = requests([record("a", 0, 60), record("b", 100, 70), record("c", 200, 80), *copies, stranger])
    assert sorted(column(rows, "delay_s").values()) == [60, 70, 80, 80]


def test_ids_of_requests_that_shared_one_depend_on_no_order_or_other_request():
    records = [
        record("1", 0, 60),
        record("1", DAY, 70, source_file="/data/b.csv"),
        record("1", DAY, 70, source_file="/data/c.csv", provider="modal", worker_id="w2"),
    ]
    ids = column(requests(records), "delay_s")
    assert sorted(ids.values()) == [60, 70, 70]
    assert column(requests(records[::-1]), "delay_s") == ids
    assert column(requests([record("1", -DAY, 5), *records]), "delay_s").items() > ids.items()


def test_a_whole_number_in_a_precise_file_is_not_taken_for_a_rounded_one():
    delays = {"/a.csv": (41, 7.25), "/b.csv": (41.6, 9.5)}
    records = [
        record(str(n), None, s, source_file=file) for file in delays for n, s in enumerate(delays[file])
    ]
    assert sorted(column(requests(records), "delay_s").values()) == [7.25, 9.5, 41, 41.6]


def test_a_rule_takes_an_endpoints_name():
    document = json.dumps({"labels": [{"endpoint": "chat", "set": {"variant": "named"}}]})
    configs = [{"endpoint_id": "e2", "endpoint_name": "chat", "valid_from": at(0)}]
    versions = [{"landed_at": at(0), "source_sha256": "s", "document": document}]
    records = [record(id_, 100, 20, endpoint_id=id_) for id_ in ("e1", "e2", "chat")]
    rules = rows_of(
        "silver.label_rules", {"silver.settings_versions": versions, "silver.endpoint_configs": configs}
    )
    rows = requests(
        records, label_rules=[{k: v for k, v in rule.items() if k != "is_simulated"} for rule in rules]
    )
    assert column(rows, "variant") == {"e1": None, "e2": "named", "chat": "named"}
