"""`compare` on two weeks of real traffic, against figures worked out from the traffic alone."""

import json
from datetime import timedelta

import numpy as np
import pytest

import coldstart as api
from tests.traffic import PRICE, START

WEEKS = ("..2026-05-10", "2026-05-11..")


@pytest.fixture
def compare(coldstart, traffic):
    def run(endpoint, *args, weeks=WEEKS, **options):
        where = ["--where", f"endpoint={endpoint}", "--lake", traffic.lake.storage.location]
        return coldstart("compare", *weeks, *where, *args, **options)

    return run


@pytest.mark.parametrize(
    ("endpoint", "verdict"), [("chat", "faster"), ("speech", "faster"), ("images", "unchanged")]
)
def test_the_mended_endpoints_wait_less_and_the_other_does_not(traffic, endpoint, verdict):
    lake = api.Lake(traffic.lake.storage.location)
    found = lake.compare(*WEEKS, where=f"endpoint={endpoint}", measure="wait")
    assert (found.measure, found.verdict, found.warnings) == ("wait", verdict, [])
    assert found.overall["change_s"] == pytest.approx(found.overall["b_p50_s"] - found.overall["a_p50_s"])


def test_all_measures_are_shown_and_the_released_keys_are_still_about_cold_starts(compare, traffic):
    found, alone = (json.loads(compare("chat", "--json", *more).stdout) for more in ([], ["--measure=delay"]))
    measures = {row["measure"]: row for row in found["measures"]}
    assert found | {"measures": []} == alone
    rows = [
        r for r in traffic.rows if r["endpoint_id"] == "chat" and r["submitted_at"] >= START + timedelta(7)
    ]
    paid_s = np.mean([row["delay_s"] * row["is_boot"] + row["execution_s"] + row["idle_s"] for row in rows])
    assert {name: row["b_value"] for name, row in measures.items()} == {
        "wait": pytest.approx(np.median([row["delay_s"] for row in rows])),
        "wait_p95": pytest.approx(np.quantile([row["delay_s"] for row in rows], 0.95)),
        "cold_share": pytest.approx(np.mean([row["is_boot"] for row in rows]), abs=0.003),
        "failed_share": pytest.approx(np.mean([row["status"] == "FAILED" for row in rows])),
        "cost": pytest.approx(paid_s * PRICE / 3600, rel=0.04),
    }
    assert (measures["cost"]["verdict"], measures["cost"]["cost_basis"]) == ("slower", "estimated")


def test_the_gate_judges_waits_by_default_and_cost_only_when_named(compare):
    assert "The median wait fell from" in compare("chat", "--fail-over", 10).stdout
    assert "cost per job is higher" in compare("chat", "--fail-over=10", "--measure=cost", exit_code=1).stderr
    undone = compare("chat", "--fail-over", 10, weeks=WEEKS[::-1], exit_code=1)
    assert "median wait is higher by more than 10 %" in undone.stderr


def test_a_limit_in_seconds_is_held_against_the_named_measure(compare):
    compare("chat", "--measure=wait", "--fail-above=30")
    assert "p95 wait is" in compare("chat", "--measure=wait_p95", "--fail-above=30", exit_code=1).stderr
    assert "in seconds" in compare("chat", "--measure=cost", "--fail-above=30", exit_code=2).stderr


def test_a_side_with_no_requests_is_named(compare):
    result = compare("chat", "--measure=wait", weeks=(WEEKS[0], "2027-01-01.."), exit_code=1)
    assert "'2027-01-01..' has no real request" in result.stderr


def test_a_kept_label_narrows_both_sides_or_is_a_side(compare, traffic):
    def waits(customer, weeks):
        return [
            row["delay_s"]
            for row in traffic.rows
            if (row["endpoint_id"], row["customer"]) == ("chat", customer)
            and (row["submitted_at"] - START).days // 7 in weeks
        ]

    for sides, where, expected in [
        (WEEKS, ["--where=customer=north"], (waits("north", [0]), waits("north", [1]))),
        (("customer=north", "customer=south"), [], (waits("north", [0, 1]), waits("south", [0, 1]))),
    ]:
        found = json.loads(compare("chat", "--json", "--measure=wait", *where, weeks=sides).stdout)
        assert [found["n_a"], found["n_b"]] == [len(side) for side in expected]
        assert [found["a_value"], found["b_value"]] == pytest.approx([np.median(side) for side in expected])
    assert "it has north, south" in compare("chat", "--where=customer=west", exit_code=1).stderr


def test_pooled_endpoints_are_also_judged_one_by_one(traffic):
    found = api.Lake(traffic.lake.storage.location).compare(*WEEKS, measure="wait")
    moved = {
        line.split()[1] for line in found.headline.splitlines() if " alone: The median wait fell" in line
    }
    assert moved == {"chat", "speech"}
    # No endpoint's jobs changed in length.
    assert not any("job went" in warning for warning in found.warnings)
