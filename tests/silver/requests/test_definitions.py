"""The columns that gold, advice, `compare` and `whatif` all filter on."""

import json

from tests.silver.requests.given import boot, built, column, container, record, requests
from tests.tables import at


def test_a_request_has_one_outcome_and_only_a_completed_boot_is_timed():
    statuses = ["COMPLETED", None, "FAILED", "TIMED_OUT"]
    ran = [record(str(status), 1000 * n, 60.0, status=status) for n, status in enumerate(statuses)]
    untaken = {"execution_s": None, "worker_id": None}
    rows = requests(
        [
            *ran,
            record("cancelled", 5000, 70.0, status="CANCELLED", **untaken),
            record("queued", 6000, None, status="IN_QUEUE", wall_s=45.0, **untaken),
            record("refused", 7000, None, status="409", **untaken),
        ]
    )
    facts = ("outcome", "is_completed_boot", "is_cold_start", "gave_up_after_s")
    assert {name: tuple(row[fact] for fact in facts) for name, row in rows.items()} == {
        "COMPLETED": ("completed", True, True, None),
        "None": ("completed", True, True, None),
        "FAILED": ("failed", False, True, None),
        "TIMED_OUT": ("failed", False, True, None),
        "cancelled": ("abandoned", False, True, 70),
        "queued": ("abandoned", False, True, 45),
        "refused": ("failed", False, False, None),
    }


def test_why_a_request_found_its_endpoint_cold():
    cases = {
        "real, after the timeout": ({"idle_gap_s": 6.0}, "idled"),
        "real, within it": ({"idle_gap_s": 4.0}, None),
        "real, within its own": ({"idle_gap_s": 50.0, "idle_timeout_s": 60.0}, None),
        "taken for warm": ({"intent": "warm", "idle_gap_s": 600.0}, "idled"),
        "warm, in a file labelled idled": (
            {"intent": "warm", "idle_gap_s": 1.0, "cold_method": "idled"},
            None,
        ),
        "forced": ({"intent": "cold", "idle_gap_s": 600.0, "cold_method": "forced"}, "forced"),
        "perhaps forced": ({"intent": "cold", "idle_gap_s": 600.0}, "unknown"),
    }
    rows = requests([record(name, 0, 1.0, **facts) for name, (facts, _) in cases.items()])
    assert column(rows, "cold_reason") == {name: reason for name, (_, reason) in cases.items()}


def test_another_providers_request_takes_nothing_from_polls_of_a_namesake():
    polled = {
        "workers": [{"worker_id": "w1", "endpoint_id": "e1", "gpu": "NVIDIA A40"}],
        "endpoint_configs": [{"endpoint_id": "e1", "valid_from": at(0), "image": "polled:1"}],
    }
    stated = {"labels": json.dumps({"provider": "modal"}), "source_file": "/data/b.csv"}
    unseen = {"endpoint_id": "e2", "worker_id": "w2"}
    rows = requests(
        [record("own", 9, 1.0), record("other", 9, 1.0, **stated), record("bare", 9, 1.0, **unseen)], **polled
    )
    facts = ("provider", "is_provider_assumed", "gpu_pool", "image")
    assert {name: tuple(row[fact] for fact in facts) for name, row in rows.items()} == {
        "own": ("runpod", False, "AMPERE_48", "polled:1"),
        "other": ("modal", False, None, None),
        "bare": ("runpod", True, None, None),
    }


def test_no_time_is_billable_by_rules_that_are_not_known():
    stated = {"labels": json.dumps({"provider": "modal"}), "source_file": "/data/b.csv"}
    rows = built("billable_time", [record("own", 0, 0.1), record("other", 0, 0.1, **stated)])
    assert {row["request_id"]: row["billable_s"] for row in rows} == {"own": 6, "other": None}


def test_a_start_is_ready_when_its_worker_is():
    rows = built(
        "starts",
        [],
        containers=[
            container("checked", 0, 2, boot_id="b1", sdk_started_at=51, checks_passed_at=54),
            container("bare engine", 100, 102, boot_id="b2"),
            container("unfit", 200, 202, sdk_started_at=204, error="Fitness check failed"),
            container("lines lost", 300, 302),
        ],
        boots=[boot("b1", 10, 50), boot("b2", 110, 150)],
    )
    assert {row["start_id"]: (row["is_ready"], row["container_to_ready_s"]) for row in rows} == {
        "checked": (True, 52),
        "bare engine": (True, 48),
        "unfit": (False, None),
        "lines lost": (False, None),
    }
