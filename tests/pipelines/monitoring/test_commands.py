"""`status`, `check` and `metrics` on made-up traffic, held against figures worked out from its rows."""

import json
import shutil
from datetime import timedelta

import numpy as np
import pytest
from prometheus_client.parser import text_string_to_metric_families

import coldstart as api
from gold.endpoint_summary import ENDPOINT_SUMMARY
from pipelines.monitoring import status_text
from pipelines.monitoring.check import check
from pipelines.settings import Settings
from silver.context.objectives import MEASURES

OLD = ("--max-age", "36500d")


def p95_of_last_week(traffic, endpoint):
    since = max(row["submitted_at"] for row in traffic.rows) - timedelta(days=7)
    rows = [row for row in traffic.rows if row["endpoint_id"] == endpoint and row["submitted_at"] > since]
    return np.percentile([row["delay_s"] for row in rows], 95)


def test_status_shows_each_endpoint_with_the_longest_wait_first(coldstart, traffic):
    lake = ("--lake", traffic.lake.storage.location)
    printed = json.loads(coldstart("status", "--json", *lake).stdout)
    expected = {name: p95_of_last_week(traffic, name) for name in ("speech", "chat", "images")}
    assert [(row["endpoint_id"], row["wait_p95_s"]) for row in printed["endpoints"]] == [
        (name, pytest.approx(p95)) for name, p95 in expected.items()
    ]
    assert api.Lake(lake[1]).status().to_json() == printed
    screen = coldstart("status", *lake).stdout
    speech, _, images = screen.splitlines()[4:7]
    assert f"{expected['speech']:.0f} s  queue" in speech and "first_job" in images and "estimated" in images
    assert f"images: {printed['endpoints'][2]['remedy_title']}" in screen and "days ago" in screen
    assert "24h, 7d" in coldstart("status", "--period", "week", *lake, exit_code=2).stderr


def test_metrics_give_known_figures_and_leave_out_the_rest(coldstart, traffic, tmp_path):
    lake = ("--lake", traffic.lake.storage.location)
    text = coldstart("metrics", *lake).stdout
    samples = {
        (sample.name, sample.labels.get("endpoint_id"), sample.labels.get("period")): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    p95 = samples["coldstart_endpoint_wait_p95_seconds", "speech", "7d"]
    assert p95 == pytest.approx(p95_of_last_week(traffic, "speech"))
    n_chat = sum(row["endpoint_id"] == "chat" for row in traffic.rows)
    assert samples["coldstart_endpoint_requests", "chat", "all"] == n_chat
    latest = max(row["submitted_at"] for row in traffic.rows).timestamp()
    assert samples["coldstart_latest_observation_timestamp_seconds", None, None] == pytest.approx(
        latest, abs=1
    )
    assert "provider_jobs" not in text and "watcher" not in text
    (tmp_path / "mine.prom").write_text("mine 1\n")
    coldstart("metrics", "--out", "mine.prom", *lake, exit_code=2)
    coldstart("metrics", "--out", "out.prom", *lake)
    assert api.Lake(lake[1]).metrics("out.prom") == (tmp_path / "out.prom").read_text() == text


def test_check_follows_the_objectives_and_passes_only_on_recent_data(
    coldstart, lake, traffic, webhook, tmp_path
):
    shutil.copytree(traffic.lake.storage.location, tmp_path / "lake")
    p95 = p95_of_last_week(traffic, "speech")

    def aim(endpoint, limit):
        text = f'[[objectives]]\nendpoint = "{endpoint}"\nperiod = "7d"\nwait_p95_s = {limit:.0f}\n'
        (tmp_path / "coldstart.toml").write_text(text)

    aim("speech", p95 - 2)
    said = f"Breach: speech: wait_p95_s over 7d is {p95:.0f} s, above its limit of {p95 - 2:.0f} s"
    assert said in coldstart("check", *OLD, exit_code=1).stdout
    printed = json.loads(coldstart("check", *OLD, "--json", exit_code=1).stdout)
    assert api.Lake().check(max_age=1e10).to_json() == printed
    aim("speech", p95 + 2)
    webhook.status = 503
    assert "answered 503" in coldstart("check", *OLD, exit_code=1).stderr
    webhook.status = 200
    assert coldstart("check", *OLD).stdout.startswith("No breach")
    assert [text.partition(":")[0] for text in webhook.texts] == ["Breach", "Resolved"]

    end = max(row["submitted_at"] for row in traffic.rows)
    for hours, fault in ((23, None), (25, "data ends 25 hours ago"), (-15, "from the future")):
        found = check(lake, Settings(), now=end + timedelta(hours=hours))
        assert found.has_failed == bool(fault) and (fault or "within") in found.findings[0].message


def test_a_lake_with_nothing_to_check_or_no_lake_does_not_pass(coldstart, traffic, tmp_path):
    lake = ("--lake", traffic.lake.storage.location)
    assert "nothing to check" in coldstart("check", *OLD, *lake, exit_code=1).stdout
    for command in ("check", "status", "metrics"):
        assert "there is no lake" in coldstart(command, exit_code=1).stderr
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("line", "says"),
    [
        ("wait_p95 = 3", "did you mean 'wait_p95_s'"),
        ('endpoint = "chat"', "sets no limit"),
        ("failed_share = 5", "write 5 % as 0.05"),
        ('wait_p95_s = "30s"', "must be a number"),
        ("wait_p95_s = nan", "must be a number"),
        ("wait_p95_s = true", "must be a number"),
        ('wait_p95_s = 3\nperiod = "1d"', "one of 24h, 7d, 30d, all"),
        ('wait_p95_s = 3\nendpoint = ""', "an id or a name"),
    ],
)
def test_a_mistaken_objective_is_refused(coldstart, tmp_path, line, says):
    (tmp_path / "coldstart.toml").write_text(f"[[objectives]]\n{line}\n")
    error = coldstart("check", exit_code=2).stderr
    assert "objectives[1]" in error and says in error


def test_every_limit_is_a_column_of_the_summary():
    assert set(MEASURES) <= set(ENDPOINT_SUMMARY.schema)


@pytest.mark.parametrize(
    ("facts", "said"),
    [
        ({"replay_match": "good"}, "No change found."),
        ({"replay_match": "poor"}, "matches what happened poorly"),
        ({"cost_usd_per_month": None}, "its cost is unknown"),
        (
            {"remedy": "scaling_policy", "remedy_saving_usd_per_month": -700.0},
            "Set it, for about $700 a month more.",
        ),
    ],
)
def test_a_remedy_has_its_cost_and_the_lack_of_one_its_reason(traffic, facts, said):
    row = api.Lake(traffic.lake.storage.location).status().endpoints.row(0, named=True)
    assert row["replay_match"] == "good"
    row |= {"remedy": None, "remedy_setting": "Set it", "replay_match": None}
    assert said in status_text.remedy(row | facts)


def test_the_advice_that_status_points_to_fits_a_screen(coldstart, traffic):
    show = ("show", "advice", "--lake", traffic.lake.storage.location)
    text = coldstart(*show).stdout
    assert max(map(len, text.splitlines())) <= 110
    rows = json.loads(coldstart(*show, "--format", "json").stdout)
    assert rows and all(
        row[part] in " ".join(text.split()) for row in rows for part in ("evidence", "setting")
    )
