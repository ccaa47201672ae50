"""Today's policy, the check of its replay, and the winner, on traffic whose settings are known."""

import json
from dataclasses import replace
from datetime import timedelta

import numpy as np
import pytest

from gold.whatif.measured import INPUTS, Measurements
from gold.whatif.study import Question
from pipelines.deciding import whatif, whatif_text
from pipelines.lake.reader import query
from tests.gold.given import dated, in_silver
from tests.tables import frames_of
from tests.traffic import ENDPOINTS, PRICE

HOUR = 3600


def policies(traffic, name, flag):
    return query(
        traffic.lake, f"from gold.whatif_policies where endpoint_id = '{name}' and {flag}"
    ).to_dicts()


def asked(coldstart, traffic, *args):
    return coldstart("whatif", "--lake", traffic.lake.storage.location, *args)


@pytest.mark.parametrize("name", ENDPOINTS)
def test_todays_policy_is_the_second_weeks_and_its_replay_matches(traffic, name):
    [today], true = policies(traffic, name, "is_current"), ENDPOINTS[name]
    assert (today["min_workers"], today["max_workers"]) == (0, true.max_workers[1])
    assert today["idle_timeout_s"] == pytest.approx(true.idle_timeout_s[1], rel=0.1, abs=3)
    assert today["first_job_excess_s"] == pytest.approx(true.load_s, abs=2)
    assert today["replay_match"] == "good"


def test_a_wrong_idea_of_todays_policy_is_told_and_nothing_is_recommended(traffic):
    chat, _ = whatif.read_endpoint(traffic.lake, "chat", {}, [])
    mistaken = replace(chat, today=replace(chat.today, idle_timeout_s=5.0))
    found = whatif.study(Question(), mistaken.arrivals_s, mistaken, mistaken.pools, None)
    assert not found.policies["is_recommended"].any()
    assert "matches what happened poorly" in " ".join(whatif_text.conclusions(found.policies, None))
    assert any("far from what happened" in doubt for doubt in found.doubts)
    aimed = whatif.study(
        Question(max_workers=[1]), mistaken.arrivals_s, mistaken, mistaken.pools, 30
    ).policies
    assert not aimed["is_cheapest"].any()
    assert whatif_text.conclusions(aimed, 30)[0].startswith("No policy is named")


def test_a_queue_gets_more_workers_within_the_quota(coldstart, traffic):
    rows = json.loads(asked(coldstart, traffic, "--endpoint", "speech", "--p95-under", 80, "--json").stdout)
    [best] = [row for row in rows if row["is_cheapest"]]
    # 24 jobs of 45 s must be taken in two rounds, give or take the quick ones.
    assert (best["min_workers"], best["idle_timeout_s"]) == (0, 5)
    assert 10 <= best["max_workers"] <= 12
    assert sum(row["is_shortlisted"] for row in rows) == 3
    text = asked(coldstart, traffic, "--endpoint", "speech", "--p95-under", 80, "--quota", 5).stdout
    assert "No policy within the quota keeps" in text
    assert "max 4 (now)" in text


def test_the_winner_is_advice_with_seconds_and_dollars_a_month(traffic):
    advice = query(traffic.lake, "from gold.advice where subject = 'speech'").row(0, named=True)
    [best] = policies(traffic, "speech", "is_recommended")
    n = best["max_workers"]
    assert (advice["title"], advice["setting"]) == ("Allow more workers", f"Set max workers to {n}")
    n_bursts = sum(row["endpoint_id"] == "speech" for row in traffic.rows) / 24 * 730 / (14 * 24)
    # Each further worker boots for 10.5 s and idles for 5 s. A job waits a round for each full set before it.
    assert -advice["saving_usd_per_month"] == pytest.approx(n_bursts * (n - 4) * 16 * PRICE / HOUR, rel=0.2)
    rounds = sum(place // 4 - place // n for place in range(24))
    assert advice["saving_s_per_month"] == pytest.approx(n_bursts * rounds * 45, rel=0.2)


@pytest.fixture(scope="module")
def watched():
    """For two days, one job an hour: a cold start of 60 s, and 10 s of work. Prices came later."""
    totals = {"n_completed": 1, "execution_total_s": 10.0, "n_cold_starts": 1, "cold_start_total_s": 60.0}
    read = {"endpoint_id": "e1", "observed_at": 48 * HOUR, "n_requests": 1, "delay_total_s": 60.0}
    config = {"valid_from": 0, "gpu_pools": ["ADA_24"], "idle_timeout_s": 5.0, "min_workers": 0}
    given = in_silver(
        endpoint_metrics=[dated(hour=hour * HOUR, **read | totals) for hour in range(48)],
        endpoint_configs=[
            dated(endpoint_id=name, max_workers=n, **config) for name, n in {"e1": 1, "e2": 6}.items()
        ],
        gpu_catalog=[
            dated(observed_at=72 * HOUR, gpu="NVIDIA GeForce RTX 4090", gpu_pool="ADA_24", usd_per_hour=3.6)
        ],
        account_limits=[dated(observed_at=0, worker_quota=5), dated(observed_at=HOUR, worker_quota=10)],
    )
    return Measurements({name: frame.lazy() for name, frame in frames_of(INPUTS, given).items()}).endpoint(
        "e1"
    )


def test_a_watched_endpoint_is_replayed_from_its_metrics(watched):
    found = whatif.study(Question(), watched.arrivals_s, watched, watched.pools, 30)
    today = found.policies.filter("is_current").row(0, named=True)
    assert (today["n_requests"], today["wait_p95_s"], today["replay_match"]) == (48, 60, "good")
    assert today["cost_per_month_usd"] == pytest.approx(730 * (60 + 10 + 5) / 1000, rel=0.05)
    assert found.policies.filter("is_cheapest")["min_workers"].to_list() == [1]
    assert any("hourly counts" in line for line in found.assumptions)


def test_other_endpoints_take_their_part_of_the_latest_quota(watched):
    assert Question().space(watched).max_workers == [1, 2, 3, 4]
    assert Question(quota=8).space(watched).max_workers == [1, 2]


def test_less_than_a_day_is_no_ground_for_a_recommendation(watched):
    rows = [row | {"covered_from": row["covered_to"] - timedelta(hours=7)} for row in watched.summaries]
    end_s = (rows[0]["covered_to"] - watched.first_arrival_at).total_seconds()
    # Only the waits are there to compare, and they match.
    rows = [row | {"n_boots": None, "cost_usd_per_month": None, "wait_mean_s": 60.0} for row in rows]
    brief = replace(watched, summaries=rows, arrivals_s=end_s - np.arange(25)[::-1] * 1000.0)
    assert Question().match(brief, 1000).verdict == "unchecked"


def test_a_policy_that_old_traffic_flatters_is_told_and_a_period_leaves_that_traffic_out(traffic):
    speech, _ = whatif.read_endpoint(traffic.lake, "speech", {}, [])
    week = speech.within("7d")
    since = max(row["submitted_at"] for row in traffic.rows) - timedelta(days=7)
    n_lately = sum(row["endpoint_id"] == "speech" and row["submitted_at"] > since for row in traffic.rows)
    assert (len(week.arrivals_s), week.observed_s) == (n_lately, 7 * 24 * HOUR)
    # Thirty jobs came at once in the last week, and 970 one by one before it.
    old_s = np.arange(970) * 500.0
    changed = replace(speech, arrivals_s=np.append(old_s, [12 * 24 * HOUR] * 30), today=None)
    found = whatif.study(Question([5], [1], [0]), changed.arrivals_s, changed, changed.pools, 60)
    assert found.policies["is_cheapest"].to_list() == [True]
    assert any("misses the aim" in doubt and "--period 7d" in doubt for doubt in found.doubts)


def test_a_winner_that_lengthens_the_median_wait_says_so(coldstart, traffic):
    text = asked(
        coldstart, traffic, "--endpoint=chat", "--p95-under=500", "--max-workers=1", "--min-workers=0"
    )
    assert "But the median wait rises from 0.0 s" in text.stdout
