import json
import re
from datetime import UTC, datetime
from itertools import pairwise

import pytest

from bronze.errors import ColdstartError, MisuseError
from bronze.ledger import MixedDataError
from bronze.observation import Kind
from pipelines.account import endpoint_id_among
from pipelines.campaign import queue_job
from pipelines.campaign.attempt import waited_too_long
from pipelines.campaign.connection import AlreadyRunningError
from pipelines.campaign.journal import read_history
from pipelines.campaign.runner import run_campaign, run_due, run_slot
from pipelines.campaign.single_probe import probe_endpoint
from pipelines.campaign.standing import campaign_slots
from tests.openapi import OpenApi
from tests.pipelines.campaign.rig import (
    ORIGIN,
    OWNERS_SECRET,
    Fuse,
    Killed,
    all_landed_text,
    landed,
    run_fused,
)


def kill_while_booting(rig, plan):
    class WhileBooting(Fuse):
        def step(self, name):
            if (rig.truth.jobs and "/status/" in name) or self.steps:
                self.steps.append(name)
                raise Killed

    with pytest.raises(Killed):
        run_fused(rig, WhileBooting(), lambda lake, account: run_campaign(plan, lake, account))


def test_a_probe_lands_true_timings_with_its_logs_in_one_commit_and_no_text(rig):
    rig.run(rig.campaign(job={"input": {"prompt": "{nonce} private words", "max_tokens": 1}}))
    cold, warm = rig.requests()
    assert [job.start_kind for job in rig.truth.jobs] == ["boot", "warm"]
    for row, job in zip((cold, warm), rig.truth.jobs, strict=True):
        assert row["delay_s"] == pytest.approx(job.delay_s, abs=0.001)
        assert datetime.fromisoformat(row["submitted_at"]).timestamp() == pytest.approx(
            job.submitted_at, abs=0.01
        )
        assert row["ttft_s"] == pytest.approx(job.finished_at - job.submitted_at, abs=0.002)
        assert (row["gpu"], row["usd_per_hour"]) == ("NVIDIA A40", 1.22)
    assert (cold["cold_method"], warm["intent"], "engine_ready_at" in cold) == ("forced", "warm", True)
    [kinds] = [
        k for e in rig.lake.ledger.entries() if Kind.REQUESTS in (k := {o.kind for o in e.observations})
    ]
    assert kinds >= {Kind.RUNPOD_LOGS, Kind.RUNPOD_POLL, Kind.CAMPAIGN_JOURNAL}
    text = all_landed_text(rig.lake)
    assert "private words" not in text and "choices" not in text
    assert "metrics/cold-starts" in {
        reply["route"] for reply in landed(rig.lake, Kind.RUNPOD_POLL) if "body" in reply
    }


def test_every_management_call_is_valid_by_runpods_own_specification(rig, shared):
    rig.run(
        rig.campaign("borrowed", variants={"near": {"data_centers": ["EU-RO-1"], "network_volume": "v1"}})
    )
    rig.run(rig.campaign(name="second"))
    rig.run(rig.campaign(name="third", endpoint={"type": "load_balancer", "ports": "8000/http"}))
    newer_than_it = re.compile("/metrics/|/billing/balance|/account/limits")
    calls = [
        call for call in rig.truth.calls if call.service == "api" and not newer_than_it.search(call.path)
    ]
    assert {call.method for call in calls} == {"GET", "POST", "PATCH", "DELETE"}
    spec = OpenApi(shared)
    for call in calls:
        spec.check_request(call.method, f"{call.path}?{call.query}", json.loads(call.body or "null"))


def test_a_ladder_idles_for_each_gap_without_pausing(rig):
    rig.run(rig.campaign(cold_starts_per_cell=0, idle_ladder={"gaps_s": [8, 1000]}))
    prime, *rungs = rig.requests()
    assert prime["cold_method"] == "forced" and {row["cold_method"] for row in rungs} == {"idled"}
    jobs = rig.truth.jobs
    true_gaps = [after.submitted_at - before.finished_at for before, after in pairwise(jobs)]
    assert [row["idle_gap_s"] for row in rungs] == pytest.approx(true_gaps, abs=0.01)
    assert {round(gap): job.start_kind for gap, job in zip(true_gaps, jobs[1:], strict=True)} == {
        8: "resume",
        1000: "boot",
    }


def test_a_load_balancer_is_timed_from_the_client(rig):
    rig.run(plan := rig.campaign(endpoint={"type": "load_balancer"}))
    cold, warm = rig.requests()
    [container] = [container for container in rig.truth.containers if not container.is_spare]
    assert cold["delay_s"] == pytest.approx(container.serving_at - rig.truth.jobs[0].submitted_at, abs=2)
    assert (cold["worker_id"], warm["status"]) == (container.worker_id, "COMPLETED")
    assert cold["ttft_s"] - cold["delay_s"] > warm["ttft_s"] - warm["delay_s"] > 0
    assert rig.emulator.running_workers() == [] and rig.truth.bill_usd() < plan.budget_usd


def test_no_variant_inherits_from_another_across_slots(rig):
    variants = {"plain": {}, "remedy": {"env": {"ENFORCE_EAGER": True}, "data_centers": ["US-KS-2"]}}
    plan = rig.campaign(variants=variants, cold_starts_per_cell=2, schedule={"slots_per_day": 4})
    rig.run(plan)
    sent = [
        json.loads(call.body) for call in rig.truth.calls if call.method == "PATCH" and b"env" in call.body
    ]
    wanted = {"plain": (None, []), "remedy": ("true", ["US-KS-2"])}
    assert [(body["env"].get("ENFORCE_EAGER"), body["dataCenterIds"]) for body in sent] == [
        wanted[row["variant"]] for row in rig.requests() if row["intent"] == "cold"
    ]


def test_no_probe_starts_whose_worst_case_would_pass_the_budget(rig):
    # 90 s to unpause, 900 + 60 and 60 + 60 for the jobs, 5 idle and 90 to stop, at $1.22 an hour: $0.43.
    outcome = rig.run(rig.campaign(budget_usd=0.42))
    assert outcome.is_out_of_budget and {call.method for call in rig.truth.calls} == {"GET"}
    outcome = rig.run(plan := rig.campaign(budget_usd=0.44, cold_starts_per_cell=3))
    assert (outcome.n_finished, outcome.is_out_of_budget) == (1, True)
    rig.assert_safe(plan)
    assert rig.run(rig.campaign(budget_usd=5, cold_starts_per_cell=3)).n_run == 2


def test_a_missed_slot_is_made_up_at_its_own_hours(rig):
    plan = rig.campaign(cold_starts_per_cell=2, schedule={"slots_per_day": 2, "start": "2026-10-19"})
    rig.emulator.clock.sleep(13 * 3600)
    first, again = rig.run(plan, run_due), rig.run(plan, run_due)
    assert (first.n_run, again.n_run, again.next_at) == (1, 0, datetime(2026, 10, 20, tzinfo=UTC))
    assert rig.emulator.running_workers() == []
    rig.run(plan)
    assert [row["submitted_at"][:13] for row in rig.requests()[::2]] == ["2026-10-19T13", "2026-10-20T00"]
    rig.assert_safe(plan)


def test_a_given_slot_runs_at_once_and_settles_the_schedule(rig):
    plan = rig.campaign("borrowed", cold_starts_per_cell=4, schedule={"slots_per_day": 4})
    assert rig.run(plan, run_slot, 3).n_run == 1
    rig.stop()
    rig.assert_safe(plan)
    assert [slot.starts_at for slot in campaign_slots(plan, rig.lake)] == [
        datetime(2026, 10, 19, hour, tzinfo=UTC) for hour in (0, 6, 12, 18)
    ]
    with pytest.raises(MisuseError, match="slots 1 to 4"):
        rig.run(plan, run_slot, 5)


def test_a_changed_plan_is_refused_but_only_after_cleaning_up(rig):
    kill_while_booting(rig, rig.campaign("borrowed"))
    with pytest.raises(MisuseError, match="gpus changed"):
        rig.run(rig.campaign("borrowed", gpus=["L4"]))
    rig.assert_left_as_found()


def test_two_runs_cannot_overlap(rig):
    def second_run(_):
        with pytest.raises(AlreadyRunningError, match="campaign trial"):
            rig.run(plan)
        refusals.append(True)

    plan, refusals = rig.campaign(), []
    rig.run(plan, on_progress=second_run)
    assert refusals


def test_an_endpoint_that_another_campaign_has_not_restored_is_left_alone(rig):
    kill_while_booting(rig, rig.campaign("borrowed"))
    with pytest.raises(ColdstartError, match="campaign trial has not let go"):
        rig.run(rig.campaign("borrowed", name="second"))


def test_a_secret_rotated_while_the_runner_was_dead_survives_the_restoring(rig, monkeypatch):
    monkeypatch.setenv("MINE", mine := "-".join(["our", "own", "phrase"]))
    kill_while_booting(rig, rig.campaign("borrowed", secrets={"HF_TOKEN": "MINE"}))
    env = rig.emulator.endpoints()[rig.owned]["env"]
    assert env["HF_TOKEN"] == mine
    rig.emulator.update_endpoint(rig.owned, env=env | {"DB_PASSWORD": "rotated"})
    rig.stop()
    assert rig.emulator.endpoints()[rig.owned]["env"] == {"MODEL_NAME": "theirs-1b", "DB_PASSWORD": "rotated"}
    assert mine not in all_landed_text(rig.lake)


def test_a_secret_that_the_worker_prints_is_not_stored(rig, monkeypatch):
    monkeypatch.setenv("MINE", mine := "-".join(["our", "own", "phrase"]))
    # The engine logs its model's name.
    rig.run(rig.campaign(secrets={"HF_TOKEN": "MINE"}, env={"MODEL_NAME": mine}))
    text = all_landed_text(rig.lake)
    assert "starting the engine for [REDACTED]" in text and mine not in text


def test_an_endpoints_own_secret_is_never_overwritten(rig, monkeypatch):
    monkeypatch.setenv("MINE", "another phrase")
    with pytest.raises(MisuseError, match="its DB_PASSWORD is a secret") as refusal:
        rig.run(rig.campaign("borrowed", secrets={"DB_PASSWORD": "MINE"}))
    assert OWNERS_SECRET not in str(refusal.value)
    assert {call.method for call in rig.truth.calls} == {"GET"}


def test_an_endpoint_in_use_is_not_borrowed(rig):
    rig.emulator.add_traffic(rig.owned, at_s=[0])
    rig.emulator.clock.sleep(1)
    with pytest.raises(ColdstartError, match="it has jobs"):
        rig.run(rig.campaign("borrowed"))
    assert {call.method for call in rig.truth.calls} == {"GET"}


def test_a_lake_of_real_data_is_refused_before_any_change(rig):
    rig.lake.commit([], is_simulated=False)
    with pytest.raises(MixedDataError):
        rig.run(rig.campaign())
    assert {call.method for call in rig.truth.calls} == {"GET"}


@pytest.mark.parametrize(("force_cold", "method"), [(False, None), (True, "forced")])
def test_a_single_probe_changes_settings_only_to_force_cold(rig, force_cold, method):
    with rig.account() as account:
        probed = probe_endpoint(rig.lake, account, rig.owned, budget_usd=1, force_cold=force_cold)
    assert [(row["intent"], row.get("cold_method")) for row in rig.requests()] == [
        ("cold", method),
        ("warm", None),
    ]
    assert any(call.method == "PATCH" for call in rig.truth.calls) == force_cold
    rig.emulator.clock.sleep(31)
    assert rig.truth.bill_usd() <= probed.spent_usd
    rig.assert_left_as_found()


def test_an_abandoned_warm_job_is_not_told_as_a_failed_cold_start(rig, monkeypatch):
    run_job = queue_job.run_job

    def losing_the_worker(connection, attempt):
        if attempt.row["intent"] == "warm":
            raise waited_too_long(attempt.wait_s)
        run_job(connection, attempt)

    monkeypatch.setattr(queue_job, "run_job", losing_the_worker)
    said = []
    rig.run(rig.campaign(), on_progress=lambda progress: said.append(progress.message))
    expected = "the cold start succeeded, but not the warm job after it: no worker took the job within 60 s"
    assert any(expected in message for message in said)


@pytest.mark.parametrize("key", ["id", "copy_of"])
def test_a_campaign_takes_an_endpoints_name_and_records_its_id(rig, key):
    variants = {"plain": {}, "other": {"env": {"OTHER": "1"}}}
    assert rig.run(rig.campaign(endpoint={key: "owned"}, variants=variants)).n_finished == 2
    assert read_history(rig.lake, ORIGIN).plan["original_id"] == rig.owned
    assert ({row["endpoint_id"] for row in rig.requests()} == {rig.owned}) == (key == "id")
    rig.assert_left_as_found()


def test_a_name_is_found_under_a_campaigns_mark():
    listed = [{"id": "e1", "name": "chat [reserved by coldstart trial 0123abcd]"}, {"id": "e2", "name": None}]
    assert endpoint_id_among(listed, "chat") == "e1"
